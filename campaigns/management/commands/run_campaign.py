import signal
import threading
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from django.db import connection
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from campaigns.execution import control
from campaigns.execution.activity import Activity
from campaigns.execution.blueprint import plan_campaign
from campaigns.jobs import PLAY, PLAY_AT_TERMINAL
from campaigns.library.campaign_file import Tell, read_campaign_file
from campaigns.management.arguments import rate
from campaigns.models import Campaign, CampaignStatus
from campaigns.reporting.gates import gate_faults
from campaigns.reporting.report import report_of, summary_text
from campaigns.signals import campaign_awaited
from config.jobs.shutdown import STOP_SIGNALS
from config.lib.errors import Refusal
from config.management.base import Error, ProductCommand, failed_gate
from config.management.progress import Progress, showing_progress
from config.security.outgoing import clean_key, key_from_environment


class Command(ProductCommand):
    help = "Run a campaign file against its target, to the end."
    reads_keys = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("file", nargs="?", type=Path)
        what.add_argument("--resume", metavar="ID", help="go on with a paused or crashed campaign")
        parser.add_argument(
            "--api-key-env", metavar="VAR", help="with --resume: a new key for the target"
        )
        parser.add_argument("--format", choices=["text", "json"], default="text")
        parser.add_argument(
            "--fail-under",
            type=rate,
            metavar="RATE",
            help="exit 3 below this pass rate, if a critical run did not pass, or if a scenario "
            "is less than 90%% scored",
        )

    def handle(
        self,
        *,
        file: Path | None,
        resume: str,
        api_key_env: str,
        format: str,
        fail_under: float | None,
        **_kw: Any,
    ) -> None:
        if file and api_key_env:
            raise Error(_("With a file, write api_key_env in its target."), returncode=2)
        if file:
            campaign = _start(file, self.tell)
        else:
            campaign = Campaign.objects.with_id(resume)
            key = clean_key(key_from_environment(api_key_env)) if api_key_env else ""
            with suppress(control.AlreadyEnded):  # Only its report is left to print.
                control.resume(campaign, key=key, is_terminal=True)

        with _pausing_on_signal(campaign), showing_progress(lambda: _progress(campaign)):
            for job in (PLAY_AT_TERMINAL, PLAY):
                job.run_to_end(campaign.pk)
        campaign = Campaign.objects.with_id(str(campaign.pk))
        if campaign.status == CampaignStatus.PAUSED:
            raise Refusal(
                _("The campaign is paused. Go on with: yanpan run_campaign --resume %s")
                % campaign.pk
            )
        campaign_awaited.send(Campaign, campaign=campaign, tell=self.tell)

        report = report_of(campaign)
        if format == "json":
            self.print_json(report)
        else:
            self.stdout.write(summary_text(campaign))
        if campaign.status != CampaignStatus.COMPLETED:
            raise Refusal(campaign.playback.error or _("The campaign was cancelled."))
        if fail_under is not None and (faults := gate_faults(report, fail_under)):
            raise failed_gate(faults)


def _start(file: Path, tell: Tell) -> Campaign:
    """In a function, so that a large file's data is freed before the campaign plays."""
    with read_campaign_file(file, tell) as data:
        blueprint = plan_campaign(data, may_read_environment=True, folder=file.resolve().parent)
    return blueprint.start()


def _progress(campaign: Campaign) -> Progress:
    current = Campaign.objects.select_related("playback").filter(pk=campaign.pk).first()
    if current is None or (playback := Activity.of(current).playback) is None:
        return Progress("", 0, 1)
    counts = {"id": campaign.pk, "done": playback.stored_runs, "total": playback.planned_runs}
    text = (
        ngettext(
            "Campaign %(id)s: %(done)d of %(total)d run.",
            "Campaign %(id)s: %(done)d of %(total)d runs.",
            playback.planned_runs,
        )
        % counts
    )
    return Progress(
        f"{text} {Activity.of(current).lag_text}".strip(),
        playback.stored_runs,
        playback.planned_runs,
    )


@contextmanager
def _pausing_on_signal(campaign: Campaign) -> Iterator[None]:
    """Ctrl-C is the same as the Pause button, so nothing is torn in mid-write."""

    def pause() -> None:
        with suppress(Refusal):
            control.pause(Campaign(pk=campaign.pk))
        connection.close()

    def on_signal(*_args: object) -> None:
        # In a thread: this one may be inside a transaction.
        threading.Thread(target=pause).start()

    before = {number: signal.signal(number, on_signal) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
