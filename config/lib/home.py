"""The data folder. Used by the settings, so it needs no configured Django."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from django.core.exceptions import ImproperlyConfigured
from django.core.files import locks


@contextmanager
def locked_private_file(path: Path) -> Iterator[TextIO]:
    """Open an owner-only file, and keep other processes out until the block ends."""
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+", encoding="ascii") as file:
        locks.lock(file, locks.LOCK_EX)
        yield file


def create_home(home: Path) -> None:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # The folder may be one that others can read; SQLite's side files copy this mode.
        if not (database := home / "yanpan.sqlite3").exists():
            database.touch(mode=0o600)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot use {home} as the data folder: {error.strerror}. Set YANPAN_HOME to another."
        ) from error


def stored_secret_key(home: Path) -> str:
    with locked_private_file(home / "secret_key") as file:
        key = file.read().strip()
        if not key:
            key = secrets.token_urlsafe(48)
            file.write(key)
            file.flush()
            os.fsync(file.fileno())
    return key
