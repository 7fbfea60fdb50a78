"""Starts a program under Linux's Landlock: `python -I -S landlock.py RULES PROGRAM ARGUMENT...`.

It needs no Django. If any step fails, the program is not started.
"""

import ctypes
import json
import os
import signal
import stat
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_NO_NEW_PRIVILEGES, _CAPABILITIES_V3 = 38, 0x20080522
_READING = 0b1101  # Run a file, read a file, list a folder.
_FOR_FILES = 0b1_1100_0000_0000_0111
# How many rights over files each version of Landlock knows.
_RIGHTS_SINCE = {1: 13, 2: 14, 3: 15, 5: 16, 9: 17}
# From version 6: no signal or abstract socket reaches a process outside.
_SCOPES = 0b11


def _call(function: str, *arguments: int | bytes | None) -> int:
    passed = (ctypes.c_long(one) if isinstance(one, int) else one for one in arguments)
    if (result := getattr(ctypes.CDLL(None, use_errno=True), function)(*passed)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(result)


def version() -> int:
    """0 where there is no Landlock."""
    with suppress(OSError):
        return _call("syscall", _CREATE_RULESET, None, 0, 1) if sys.platform == "linux" else 0
    return 0


def _without(path: str, excluded: list[str]) -> Iterator[str]:
    """Landlock can only allow. So a folder is left out by allowing all that stands beside it."""
    if path in excluded:
        return
    inside = path.rstrip("/") + "/"
    names = {one.removeprefix(inside).split("/")[0] for one in excluded if one.startswith(inside)}
    if not names:
        yield path
        return
    with suppress(OSError):  # A folder such as /home may be entered and not listed.
        names |= {child.name for child in os.scandir(path)}
    for name in names:
        yield from _without(inside + name, excluded)


def _allow(ruleset: int, path: str, rights: int) -> None:
    try:
        # A link is not followed, since it may lead to what is hidden.
        opened = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:
        return
    rights &= -1 if stat.S_ISDIR(os.fstat(opened).st_mode) else _FOR_FILES
    _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, opened), 0)
    os.close(opened)


def _confine(*, read: list[str], write: list[str], hidden: list[str], fixed: list[str]) -> None:
    known = version()
    everything = 2 ** max(n for since, n in _RIGHTS_SINCE.items() if since <= known) - 1
    handled = struct.pack("=QQQ", everything, 0, _SCOPES if known >= 6 else 0)
    ruleset = _call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for roots, excluded, rights in ((read, hidden, _READING), (write, hidden + fixed, everything)):
        for root in roots:
            for path in _without(root, excluded):
                _allow(ruleset, path, rights)
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
    # With its capabilities, root could still read the server's environment in /proc.
    _call("capset", struct.pack("=Ii", _CAPABILITIES_V3, 0), bytes(24))


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that is inherited.
    try:
        _confine(**json.loads(sys.argv[1]))
        os.execvp(sys.argv[2], sys.argv[2:])
    except OSError as error:
        sys.exit(f"{sys.argv[2]}: {error.strerror}")
