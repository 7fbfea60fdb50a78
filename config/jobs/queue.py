"""The huey queue. A message only names a job, so one that is lost or dropped does no harm."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import huey
from django.conf import settings
from django.db import connection
from huey.storage import PostgresStorage, SqliteStorage

from config.db.dialects import alone_in_database, is_postgres, postgres_address
from config.jobs.lease import THIS_PROCESS, jobs_in_hand
from config.security.shared_secret import require_shared_secret

logger = logging.getLogger(__name__)

# Change it when the task's name or arguments change, so that older messages are never read.
NAME = "work"
POLL_SECONDS = 0.02
RETRY_SECONDS = 0.5
# For each job in hand, up to three, a process gives the others this much of a start.
HEAD_START_SECONDS = 0.015
MAX_HEAD_STARTS = 3
# How long a message waits for the process that it prefers, which may be dead.
PREFERENCE_SECONDS = 0.3
# After putting such a message back: time for that process to take it, however busy it is.
HANDING_ON_SECONDS = POLL_SECONDS + MAX_HEAD_STARTS * HEAD_START_SECONDS + 0.03


class Trouble:
    """For a step that is repeated for ever. An outage is said once, not twice a second."""

    _last = ""

    @contextmanager
    def noted(self, stop: threading.Event) -> Iterator[None]:
        try:
            yield
            self._last = ""
        except Exception as error:
            if repr(error) != self._last:
                logger.warning("Workers cannot take jobs: %r", error)
            self._last = repr(error)
            connection.close()
            stop.wait(RETRY_SECONDS)


class JobQueue(huey.Huey):  # type: ignore[misc]
    """Idle threads take turns at the queue, so that a hundred cost no more than one."""

    def __init__(self) -> None:
        if is_postgres():
            options = {"storage_class": PostgresStorage, "blocking": False, **postgres_address()}
        else:
            file = str(settings.HOME / "queue.sqlite3")
            options = {"storage_class": SqliteStorage, "filename": file, "fsync": False}
        with alone_in_database(), connection.wrap_database_errors:  # It creates its tables.
            super().__init__(NAME, results=False, **options)
        self.stop = threading.Event()
        self._turn = threading.Lock()
        self._trouble = Trouble()

    def dequeue(self) -> Any:
        """Waits for a task that this process should run. None once `stop` is set."""
        stop = self.stop
        with self._turn:
            while not stop.is_set():
                with self._trouble.noted(stop):
                    if (waiting := self.pending_count()) and (task := self._take(waiting, stop)):
                        return task
                stop.wait(POLL_SECONDS)
        return None

    def _take(self, waiting: int, stop: threading.Event) -> Any:
        if is_postgres():
            # Shorter when many wait, or a burst would be held up once for each of its jobs.
            stop.wait(min(jobs_in_hand(), MAX_HEAD_STARTS) * HEAD_START_SECONDS / waiting)
            require_shared_secret()  # It may have been replaced since this process started.
        task = None if stop.is_set() else super().dequeue()
        if task and not _is_for_another(**task.kwargs):
            return task
        connection.close()
        if task:
            self.enqueue(task)
            stop.wait(HANDING_ON_SECONDS)
        return None


def _is_for_another(*, preferred_process: str, sent_at: float) -> bool:
    is_fresh = abs(time.time() - sent_at) < PREFERENCE_SECONDS
    return preferred_process not in ("", THIS_PROCESS) and is_fresh
