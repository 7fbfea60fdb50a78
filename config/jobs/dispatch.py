"""Submitting and running jobs.

A job runs at least once, and again after a crash, up to MAX_ATTEMPTS. Only the holder of its
lease can write, so its results are stored at most once.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from config.jobs.lease import Lease, LeaseLost
from config.models import Job

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 4
RETRY_DELAY = timedelta(seconds=2)

KINDS: dict[str, "JobKind"] = {}


@dataclass(frozen=True)
class JobKind:
    """Each kind has a queue and threads of its own, so that no kind can starve another."""

    name: str
    work: Callable[[Lease], None]
    # Records the failure once the attempts are used up. It must finish or release the lease.
    give_up: Callable[[Lease], None]
    threads: int

    def __post_init__(self) -> None:
        KINDS[self.name] = self

    def submit(self, subject_id: int) -> None:
        """Call it in the transaction that makes the work necessary."""
        job, created = Job.objects.get_or_create(kind=self.name, subject_id=subject_id)
        if not created:  # It may be asleep until a later time.
            Job.objects.filter(pk=job.pk, holder="").update(free_at=timezone.now())
        # If the queue fails, the sweep still finds the row.
        transaction.on_commit(lambda: self.wake(subject_id), robust=True)

    def hold(self, subject_id: int) -> Lease:
        """Create the job already claimed: a worker gets it only if this process dies."""
        with transaction.atomic():
            Job.objects.create(kind=self.name, subject_id=subject_id)
            lease = Lease.claim(self.name, subject_id)
        assert lease is not None
        return lease

    def cancel(self, subject_id: int) -> None:
        Job.objects.filter(kind=self.name, subject_id=subject_id).delete()

    def wake(self, subject_id: int) -> None:
        self.task()(subject_id)

    def task(self) -> Any:
        return _task(self.name)

    def run_once(self, subject_id: int) -> bool:
        """Work on the job in this thread, unless it is done or someone else holds it."""
        lease = Lease.claim(self.name, subject_id)
        if lease is None:
            return False
        try:
            with lease.kept_alive():
                (self.work if lease.job.attempts <= MAX_ATTEMPTS else self.give_up)(lease)
        except LeaseLost:
            logger.info("%s was cancelled or taken over", lease.job)
        except Exception:
            logger.exception("%s broke, and will be tried again", lease.job)
            lease.release(after=RETRY_DELAY)
        return True

    def run_to_end(self, subject_id: int) -> None:
        """For commands: do the job here, or wait for the process that holds it."""
        while job := Job.objects.filter(kind=self.name, subject_id=subject_id).first():
            if job.free_at > timezone.now() or not self.run_once(subject_id):
                time.sleep(0.1)


@cache
def _task(kind: str) -> Any:
    import huey

    if settings.DATABASE_URL:
        queue = huey.PostgresHuey(kind, dsn=settings.DATABASE_URL, results=False)
    else:
        filename = str(settings.HOME / "queue.sqlite3")
        queue = huey.SqliteHuey(kind, filename=filename, results=False, fsync=False)

    def run(subject_id: int) -> None:
        KINDS[kind].run_once(subject_id)

    return queue.task()(run)
