"""The threads that take jobs from the queues, and the sweep that finds dropped ones."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from django.db import connection
from django.utils import timezone

from config.jobs.dispatch import KINDS, JobKind
from config.jobs.lease import hand_back_leases
from config.models import Job

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.05
SWEEP_SECONDS = 0.5


def sweep() -> None:
    """Wake a worker for each job that is due and that nobody holds."""
    due = Job.objects.filter(free_at__lte=timezone.now(), kind__in=KINDS).order_by("free_at")
    backlog: dict[str, bool] = {}
    for name, subject_id in due.values_list("kind", "subject_id"):
        # With a backlog the workers are busy, and more wake-ups would only pile up.
        if not backlog.setdefault(name, bool(KINDS[name].task().huey.pending_count())):
            KINDS[name].wake(subject_id)


def _start_queued(kind: JobKind, free_threads: threading.Semaphore) -> None:
    """Threads start with their jobs, so that a high limit costs nothing while idle."""
    queue = kind.task().huey

    def work(task: object) -> None:
        try:
            queue.execute(task)
            queue.ack(task)
        finally:
            connection.close()
            free_threads.release()

    while free_threads.acquire(blocking=False):
        task = None
        try:
            task = queue.dequeue()
        finally:
            if task is None:
                free_threads.release()
        if task is None:
            return
        threading.Thread(target=work, args=[task], name=kind.name, daemon=True).start()


@contextmanager
def running_workers() -> Iterator[None]:
    stop = threading.Event()

    def repeat(step: Callable[[], None], pause: float) -> None:
        while not stop.is_set():
            try:
                step()
            except Exception:
                logger.exception("A worker's loop failed")
                connection.close()
                stop.wait(SWEEP_SECONDS)
            stop.wait(pause)
        connection.close()

    loops = [
        (partial(_start_queued, kind, threading.Semaphore(kind.threads)), POLL_SECONDS)
        for kind in KINDS.values()
    ]
    for kind in KINDS.values():
        kind.task()  # Made here, once, before the threads race to make it.
    threads = [
        threading.Thread(target=repeat, args=loop, daemon=True)
        for loop in [*loops, (sweep, SWEEP_SECONDS)]
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(timeout=0.2)
        hand_back_leases()
