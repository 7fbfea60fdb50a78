"""Keeping an outside runner from the data folder, and knowing where that cannot be done."""

import json
import sys
import tempfile
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils.translation import gettext as _

from analysis.workspace.models import RunnerConfig
from analysis.workspace.runners.outside import landlock
from config.db.dialects import is_postgres

_DEVICES = [f"/dev/{name}" for name in ("null", "zero", "random", "urandom", "shm")]


def gap(runner: RunnerConfig) -> str:
    """Why the runner could reach Yanpan's data, or nothing."""
    if runner.url:
        return _("Yanpan does not start this runner, so it cannot confine it.")
    if not landlock.version():
        return _("This system has no Landlock, so the runner could read the data folder.")
    if is_postgres() and not _database_needs_our_password():
        return _("The database needs no password from its URL, so the runner could connect to it.")
    return ""


def _database_needs_our_password() -> bool:
    connection.ensure_connection()
    return bool(connection.settings_dict["PASSWORD"] and connection.connection.pgconn.used_password)


def confined(command: list[str], *own_folders: Path) -> list[str]:
    if not landlock.version():
        return command
    # Either file may be a link that leads out of the data folder.
    key, database = ((settings.HOME / n).resolve() for n in ("secret_key", "yanpan.sqlite3"))
    # What the server runs. To change it would be to leave the confinement.
    code: list[Path | str] = [settings.PACKAGE.parent, sys.prefix, sys.base_prefix]
    rules: dict[str, list[Path | str]] = {
        "read": ["/", *code],
        "write": [*own_folders, tempfile.gettempdir(), "/tmp", *_DEVICES],
        # A disk's device holds the data folder too.
        "hidden": [settings.HOME, key, database, f"{database}-wal", "/dev"],
        "fixed": code,
    }
    real = {name: [str(Path(path).resolve()) for path in paths] for name, paths in rules.items()}
    return [sys.executable, "-I", "-S", landlock.__file__, json.dumps(real), *command]
