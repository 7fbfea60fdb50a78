"""Ending a server or a worker promptly."""

import os
import signal
import sys
import threading
from typing import NoReturn

# A request or a database that hangs must not keep the process past five seconds.
LAST_SECONDS = 3.5
# The last is Ctrl-Break on Windows.
STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGBREAK", signal.SIGINT)}


def stop_signal() -> threading.Event:
    """Set by SIGTERM or Ctrl-C. The process then has LAST_SECONDS left, whatever it is doing."""
    stop = threading.Event()

    def on_signal(*_args: object) -> None:
        deadline = threading.Timer(LAST_SECONDS, os._exit, [0])
        deadline.daemon = True
        deadline.start()
        stop.set()

    for number in STOP_SIGNALS:
        signal.signal(number, on_signal)
    return stop


def wait_for(stop: threading.Event) -> None:
    """On Windows, no signal handler runs during a wait that has no timeout."""
    while not stop.wait(0.2):
        pass


def leave() -> NoReturn:
    """Call it once the leases are handed back.

    Python's own shutdown aborts the process if it ends a job's thread inside a compiled library.
    """
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
