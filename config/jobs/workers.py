"""The threads that take jobs from the queues, and the sweep that finds dropped ones."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection
from django.utils import timezone
from huey.consumer import Worker

from config.jobs.dispatch import KINDS
from config.jobs.lease import hand_back_leases
from config.models import Job

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.08
SWEEP_SECONDS = 1


def sweep() -> None:
    """Wake a worker for each job that is due and that nobody holds."""
    for kind in KINDS.values():
        # With a backlog the workers are busy, and more wake-ups would only pile up.
        if not kind.task().huey.pending_count():
            due = Job.objects.filter(kind=kind.name, free_at__lte=timezone.now())
            for subject_id in due.order_by("free_at").values_list("subject_id", flat=True):
                kind.wake(subject_id)


@contextmanager
def running_workers() -> Iterator[None]:
    stop = threading.Event()

    def keep_working(worker: Worker) -> None:
        while not stop.is_set():
            worker.loop()

    def keep_sweeping() -> None:
        while not stop.is_set():
            try:
                sweep()
            except Exception:
                logger.exception("The sweep failed")
                connection.close()
            stop.wait(SWEEP_SECONDS)
        connection.close()

    for kind in KINDS.values():
        for _ in range(kind.threads):
            worker = Worker(kind.task().huey, stop, POLL_SECONDS, POLL_SECONDS, backoff=1)
            threading.Thread(target=keep_working, args=[worker], daemon=True).start()
    sweeper = threading.Thread(target=keep_sweeping, name="sweep", daemon=True)
    sweeper.start()
    try:
        yield
    finally:
        stop.set()
        hand_back_leases()
        sweeper.join(timeout=1)
