"""The outside programs that this process has running, so that none outlives it."""

from typing import Protocol


class Program(Protocol):
    def kill(self) -> None: ...


live_programs: set[Program] = set()


def kill_all(**kwargs: object) -> None:
    for program in list(live_programs):
        program.kill()
