"""What runs for each of this app's jobs, and for each signal that it hears."""

from analysis.workspace.jobs import TURN
from analysis.workspace.runners.live_programs import kill_all
from analysis.workspace.turn_job import stop_all, take_turn
from config.backup.signals import restored
from config.jobs.signals import workers_stopped


def connect() -> None:
    TURN.connect(work=take_turn, give_up=take_turn)
    restored.connect(stop_all)
    workers_stopped.connect(kill_all)
