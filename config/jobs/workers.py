"""The threads that run jobs, and the sweep that finds the jobs that nobody was woken for."""

import logging
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import connection
from django.utils import timezone

from config.db.dialects import is_postgres
from config.jobs import queue
from config.jobs.dispatch import KINDS, JobKind
from config.jobs.lease import hand_back_leases
from config.jobs.signals import workers_started, workers_stopped
from config.models import Job
from config.security.shared_secret import require_shared_secret

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.02
SWEEP_SECONDS = 0.5
# For each job in hand, up to this many, a process gives the others one more poll's head start.
MAX_HEAD_STARTS = 3


def sweep() -> None:
    """Wake a worker for each job that is due and that nobody holds."""
    if queue.waiting():
        return
    due = Job.objects.filter(free_at__lte=timezone.now(), kind__in=KINDS).order_by("free_at")
    woken: Counter[str] = Counter()
    for name, subject_id in due.values_list("kind", "subject_id"):
        woken[name] += 1
        if woken[name] <= KINDS[name].threads:
            KINDS[name].wake(subject_id)


class _Workers:
    """Threads start with their jobs, so that a high limit costs nothing while idle."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self._running: list[threading.Thread] = []

    def start_woken(self) -> None:
        if not queue.waiting():
            return
        require_shared_secret()  # It may have been replaced since this process started.
        self._running = [thread for thread in self._running if thread.is_alive()]
        load = len(self._running)
        if is_postgres():
            self.stop.wait(min(load, MAX_HEAD_STARTS) * POLL_SECONDS * 1.25)
        for _count in range(1 + load // MAX_HEAD_STARTS):
            if self.stop.is_set() or (wake_up := queue.take()) is None:
                return
            if wake_up.is_for_another:
                queue.put(wake_up)
                self.stop.wait(MAX_HEAD_STARTS * POLL_SECONDS * 2)
            elif kind := KINDS.get(wake_up.kind):
                self._start(kind, wake_up.subject_id)

    def _start(self, kind: JobKind, subject_id: int) -> None:
        def work() -> None:
            try:
                kind.run_once(subject_id)
            except Exception as error:
                logger.warning("%s %s is left for later: %s", kind.name, subject_id, error)
            finally:
                connection.close()

        # With none free the wake-up is dropped, and the next sweep sends another.
        if sum(thread.name == kind.name for thread in self._running) < kind.threads:
            self._running.append(threading.Thread(target=work, name=kind.name, daemon=True))
            self._running[-1].start()

    def repeat(self, step: Callable[[], None], pause: float) -> None:
        last_failure = ""
        while not self.stop.is_set():
            try:
                step()
                last_failure = ""
            except Exception as error:
                if repr(error) != last_failure:  # An outage is said once, not twice a second.
                    logger.warning("Workers cannot take jobs: %r", error)
                last_failure = repr(error)
                connection.close()
                self.stop.wait(SWEEP_SECONDS)
            self.stop.wait(pause)
        connection.close()


@contextmanager
def running_workers() -> Iterator[None]:
    # A reply that arrives during an import waits its turn at the interpreter, and that wait would
    # be recorded as the target's latency.
    sys.setswitchinterval(0.0005)
    workers = _Workers()
    threads = [
        threading.Thread(target=workers.repeat, args=loop, daemon=True)
        for loop in [(workers.start_woken, POLL_SECONDS), (sweep, SWEEP_SECONDS)]
    ]
    for thread in threads:
        thread.start()
    workers_started.send(None, stop=workers.stop)
    try:
        yield
    finally:
        workers.stop.set()
        for thread in threads:
            thread.join(timeout=0.2)
        try:
            hand_back_leases()
        finally:
            workers_stopped.send(None)
