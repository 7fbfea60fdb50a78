"""Each conversation holds a socket, and macOS lets a process open only 256 files unless it asks."""

import sys
from contextlib import suppress

# In turn. macOS reports no hard limit, and refuses more than its own maximum.
_WANTED = (65_536, 10_240, 4096, 1024)


def raise_open_file_limit() -> int | None:
    """As far as is allowed. Returns the limit then in force, or None where there is none."""
    if sys.platform == "win32":
        return None
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return None
    for wanted in _WANTED:
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if limit > soft:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
                return limit
    return soft
