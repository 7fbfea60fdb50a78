"""The right to work on a job: claimed by a conditional update, and kept by a heartbeat."""

import logging
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Self

from django.db import Error, connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from config.db.outages import is_outage
from config.models import Job

logger = logging.getLogger(__name__)

LEASE_TIME = timedelta(seconds=12)
HEARTBEAT_SECONDS = 2
THIS_PROCESS = uuid.uuid4().hex

_held: set["Lease"] = set()


class LeaseLost(Exception):
    """The job was cancelled or taken over. Its former holder must stop, and write nothing."""


class Lease:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.subject_id = job.subject_id
        self._lost = threading.Event()
        self._is_finished = False

    @classmethod
    def claim(cls, kind: str, subject_id: int) -> Self | None:
        now, holder = timezone.now(), uuid.uuid4().hex
        job = Job.objects.filter(kind=kind, subject_id=subject_id)
        with transaction.atomic():
            # A row that is locked is being written to, and no thread should queue up behind it.
            free = job.filter(free_at__lte=now).select_for_update(skip_locked=True)
            won = free.exists() and free.update(
                holder=holder, free_at=now + LEASE_TIME, attempts=F("attempts") + 1
            )
            return cls(job.get()) if won else None

    @contextmanager
    def write(self) -> Iterator[None]:
        """A transaction that opens only for the holder, and keeps rivals out until it ends."""
        with transaction.atomic():
            self._renew()
            yield

    @contextmanager
    def finish(self) -> Iterator[None]:
        """The last write. The job ends together with it, or not at all."""
        with self.write():
            self._row().delete()
            yield
        self._is_finished = True

    @contextmanager
    def _blaming_loss(self) -> Iterator[None]:
        """Whoever cancels a job may also delete the rows that it reads."""
        try:
            yield
        except Exception as error:
            if is_outage(error) or self._is_finished or self.is_held():
                raise
            raise LeaseLost from error

    def release(
        self, *, after: timedelta = timedelta(0), blameless: bool = False, outage: str = ""
    ) -> None:
        attempts = self.job.attempts - 1 if blameless else self.job.attempts
        free_at = timezone.now() + after
        self._row().update(holder="", free_at=free_at, attempts=attempts, outage=outage)
        self._lost.set()

    def note_progress(self) -> None:
        """For long jobs: only crashes with no progress between them add up to giving up."""
        if self.job.attempts > 1 or self.job.outage:
            self.job.attempts, self.job.outage = 1, ""
            self._row().update(attempts=1, outage="")

    def why_given_up(self) -> str:
        return self.job.outage_text or _(
            "The worker stopped several times in a row. Check its log."
        )

    def is_held(self) -> bool:
        return self._row().exists()

    def raise_if_lost(self) -> None:
        if self._lost.is_set():
            raise LeaseLost

    @contextmanager
    def kept_alive(self) -> Iterator[None]:
        done = threading.Event()
        threading.Thread(target=self._beat, args=[done], name="heartbeat", daemon=True).start()
        _held.add(self)
        try:
            with self._blaming_loss():
                yield
        finally:
            _held.discard(self)
            done.set()

    def _beat(self, done: threading.Event) -> None:
        while not done.wait(HEARTBEAT_SECONDS):
            try:
                self._renew()
            except LeaseLost:
                break
            except Error as error:
                logger.warning("No heartbeat for %s: %s", self.job, error)
            finally:
                connection.close()  # PostgreSQL has few to give, and most of this is waiting.

    def _renew(self) -> None:
        if not self._row().update(free_at=timezone.now() + LEASE_TIME):
            self._lost.set()
            raise LeaseLost

    def _row(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, holder=self.job.holder)


def jobs_in_hand() -> int:
    return len(_held)


def hand_back_leases() -> None:
    """On shutdown, so that the next process need not wait for them to run out."""
    for lease in list(_held):
        lease.release(blameless=True)
