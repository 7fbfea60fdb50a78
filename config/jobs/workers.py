"""huey's consumer, in threads of this process, and the sweep for jobs that no message names."""

import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection
from django.utils import timezone
from huey.consumer import Consumer, Scheduler

from config.jobs.dispatch import KINDS, job_task
from config.jobs.lease import hand_back_leases
from config.jobs.queue import Trouble
from config.jobs.signals import workers_started, workers_stopped
from config.models import Job

SWEEP_SECONDS = 0.5


class Sweep(Scheduler):  # type: ignore[misc]
    """Stands in for huey's scheduler: the time when a job is due is in its row."""

    def initialize(self) -> None:
        self._trouble = Trouble()

    def loop(self) -> None:
        with self._trouble.noted(self.stop_flag):
            if not self.huey.pending_count():
                self._wake_due_jobs()
        self.stop_flag.wait(SWEEP_SECONDS)

    def _wake_due_jobs(self) -> None:
        due = Job.objects.filter(free_at__lte=timezone.now(), kind__in=KINDS).order_by("free_at")
        woken: Counter[str] = Counter()
        for name, subject_id in due.values_list("kind", "subject_id"):
            woken[name] += 1
            if woken[name] <= KINDS[name].threads:
                KINDS[name].wake(subject_id)

    def shutdown(self) -> None:
        connection.close()


class EmbeddedConsumer(Consumer):  # type: ignore[misc]
    scheduler_class = Sweep

    def _set_signal_handlers(self) -> None:
        """The command has its own, which hand the leases back and do not wait for jobs."""


@contextmanager
def running_workers() -> Iterator[Consumer]:
    # A reply that arrives during an import waits its turn at the interpreter, and that wait would
    # be recorded as the target's latency.
    sys.setswitchinterval(0.0005)
    queue = job_task().huey
    # One more than the kinds can fill, so that the queue is always read.
    consumer = EmbeddedConsumer(queue, workers=sum(kind.threads for kind in KINDS.values()) + 1)
    queue.stop = consumer.stop_flag
    supervisor = threading.Thread(target=consumer.run, name="consumer", daemon=True)
    supervisor.start()
    workers_started.send(None, stop=consumer.stop_flag)
    try:
        yield consumer
    finally:
        consumer.stop()
        supervisor.join(timeout=0.2)
        try:
            hand_back_leases()
        finally:
            workers_stopped.send(None)
