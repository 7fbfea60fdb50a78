"""Telling a database that is out of service from a fault in our code, and waiting for it."""

import errno
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from django.db import DatabaseError, Error, InterfaceError, OperationalError, connection
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from config.lib.text import one_line, shorten

Result = TypeVar("Result")

# How long a command, or a worker that hands a job back, waits for the database to return.
PATIENCE_SECONDS = 90
_FULL = ("SQLITE_FULL", "53100")
# SQLSTATE classes: connection, deadlock, resources, shutdown, I/O; and an idle transaction's end.
_PASSING = (
    *("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR"),
    *("08", "40", "53", "57", "58", "25P03"),
)


def _code(error: BaseException | None) -> str:
    cause = error and error.__cause__
    return getattr(cause, "sqlite_errorname", "") or getattr(cause, "sqlstate", "") or ""


def is_full(error: BaseException | None) -> bool:
    return _code(error) in _FULL or getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT)


def is_outage(error: BaseException | None) -> bool:
    """Whether storage failed for a reason that may pass, and not through a fault in our code."""
    if code := _code(error):
        return isinstance(error, DatabaseError) and code.startswith(_PASSING)
    # A connection that broke has no code.
    return is_full(error) or isinstance(error, OperationalError | InterfaceError)


def outage_notice(error: BaseException) -> str:
    """For pages, and not yet translated. PostgreSQL's own words would name its host and user."""
    if is_full(error):
        return gettext_noop("The disk is full. Make room on it.")
    return gettext_noop("The database could not be used. The server's log has the cause.")


def cause_of(error: BaseException) -> str:
    """For the terminal and the log."""
    if is_full(error):
        return _(outage_notice(error))
    return _("The database failed: %s") % shorten(one_line(str(error)), 300)


def patiently(step: Callable[[], Result], *, even_if_full: bool = False) -> Result:
    """Repeat a step through an outage, such as a restart of PostgreSQL."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return step()
        except Exception as error:
            may_pass = is_outage(error) and (even_if_full or not is_full(error))
            if not may_pass or time.monotonic() > deadline:
                raise
            connection.close()
            time.sleep(0.25)


def poll(step: Callable[[], object], *, every: float, until: threading.Event) -> None:
    """For a thread that only looks on, and so has no need to report an outage."""
    while not until.wait(every):
        try:
            step()
        except Error:
            connection.close()
    connection.close()
