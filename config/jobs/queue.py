"""The huey queue. It only wakes workers, so a message that is lost or dropped does no harm."""

import threading
import time
import uuid
from functools import cache
from typing import Any, NamedTuple

from django.conf import settings

from config.db.dialects import alone_in_database, is_postgres, postgres_address

THIS_PROCESS = uuid.uuid4().hex
# How long a wake-up waits for the process that it prefers, which may be dead.
PREFERENCE_SECONDS = 0.3

_making = threading.Lock()


class WakeUp(NamedTuple):
    kind: str
    subject_id: int
    preferred_process: str = ""
    sent_at: float = 0

    @property
    def is_for_another(self) -> bool:
        is_fresh = abs(time.time() - self.sent_at) < PREFERENCE_SECONDS
        return self.preferred_process not in ("", THIS_PROCESS) and is_fresh


def put(wake_up: WakeUp) -> None:
    _task()(*wake_up)


def take() -> WakeUp | None:
    task = _task().huey.dequeue()
    return WakeUp(*task.args) if task else None


def waiting() -> int:
    return int(_task().huey.pending_count())


def _task() -> Any:
    with _making:
        return _make_task()


@cache
def _make_task() -> Any:
    import huey

    if is_postgres():
        with alone_in_database():  # It creates its tables.
            queue = huey.PostgresHuey("jobs", results=False, blocking=False, **postgres_address())
    else:
        filename = str(settings.HOME / "queue.sqlite3")
        queue = huey.SqliteHuey("jobs", filename=filename, results=False, fsync=False)

    def wake_up(*fields: Any) -> None:
        """Workers read its arguments, and start the job in a thread of its kind."""

    return queue.task()(wake_up)
