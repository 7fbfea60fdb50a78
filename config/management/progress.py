"""A progress bar on a terminal, and an occasional line anywhere else."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.utils import translation

from config.db.outages import poll
from config.lib.text import printable

LOGGED_STEPS = 10


class Progress(NamedTuple):
    text: str
    done: int
    total: int


@contextmanager
def showing_progress(read: Callable[[], Progress]) -> Iterator[None]:
    finished, language = threading.Event(), translation.get_language()

    def follow(show: Callable[[Progress], None]) -> None:
        with translation.override(language):
            poll(lambda: show(read()), every=0.2, until=finished)

    with _bar() if sys.stderr.isatty() else _lines() as show:
        show(read())
        follower = threading.Thread(target=follow, args=[show], daemon=True)
        follower.start()
        try:
            yield
        finally:
            finished.set()
            follower.join()
        show(read())


@contextmanager
def _bar() -> Iterator[Callable[[Progress], None]]:
    from rich import console, progress

    text = progress.TextColumn("{task.description}", markup=False)
    columns = (progress.BarColumn(), text, progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("")
        yield lambda now: bar.update(
            task, description=printable(now.text), completed=now.done, total=now.total
        )


@contextmanager
def _lines() -> Iterator[Callable[[Progress], None]]:
    shown = set()

    def show(now: Progress) -> None:
        if (step := now.done * LOGGED_STEPS // max(now.total, 1)) not in shown:
            shown.add(step)
            print(printable(now.text), file=sys.stderr, flush=True)

    yield show
