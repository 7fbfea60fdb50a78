"""SQLite's own check: a read-only file, an authorizer, and a handler that ends long queries."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from django.utils import timezone

from analysis.workspace.queries.guard import FUNCTIONS
from analysis.workspace.queries.sources import DataSource

Error = sqlite3.Error
# Together they bound a row, which is in memory before its size can be counted.
MAX_VALUE_BYTES, MAX_COLUMNS = 2 * 1024**2, 200


@contextmanager
def cursor_for(
    source: DataSource, sql: str, parameters: dict[str, Any], should_end: Callable[[], bool]
) -> Iterator[Any]:
    address = f"{Path(source.address).resolve().as_uri()}?mode=ro"
    with (
        closing(sqlite3.connect(address, uri=True)) as database,
        closing(sqlite3.connect(":memory:")) as plain,
    ):
        for arrow in ("->", "->>") if source.views else ():
            database.create_function(arrow, 2, partial(_by_name, plain, arrow), deterministic=True)
        database.create_function("iso_time", 1, _iso_time, deterministic=True)
        for name, definition in source.views.items():
            database.execute(f"CREATE TEMP VIEW {name} AS {definition}")
        stored = {row[0].lower() for row in database.execute("SELECT name FROM sqlite_master")}
        in_views = set() if source.views else _done_by_views(database, source.stored_tables)
        beneath = {first.lower() for act, first, *_rest in in_views if act == sqlite3.SQLITE_READ}
        forbidden = stored - set(source.stored_tables) - beneath

        def authorize(action: int, first: Any, second: Any, _schema: Any, via: Any) -> int:
            if (action, first, second, str(via).lower()) in in_views:
                allowed = True
            elif action == sqlite3.SQLITE_READ:
                table = first.lower()
                # A count reads no column, and is reported for CTEs too, and with no view.
                counts = not second and not table.startswith(("sqlite_", "pragma_"))
                through_view = str(via).lower() in source.views or not source.views
                allowed = (
                    table in source.views
                    or (table in source.stored_tables and through_view)
                    or (counts and table not in forbidden)
                )
            elif action == sqlite3.SQLITE_FUNCTION:
                allowed = second.lower() in FUNCTIONS or second == "iso_time"
            else:
                allowed = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE)
            return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

        database.set_authorizer(authorize)
        database.set_progress_handler(should_end, 20_000)
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        database.setlimit(sqlite3.SQLITE_LIMIT_COLUMN, MAX_COLUMNS)
        yield database.execute(sql, parameters)


def _done_by_views(database: sqlite3.Connection, tables: tuple[str, ...]) -> set[tuple[Any, ...]]:
    """What the listed views read and call. A query may do the same, but only inside them."""
    done = set()

    def note(action: int, first: Any, second: Any, _schema: Any, via: Any) -> int:
        if via:
            done.add((action, first, second, via.lower()))
        return sqlite3.SQLITE_OK

    views = database.execute("SELECT name FROM sqlite_master WHERE type = 'view'").fetchall()
    database.set_authorizer(note)
    for quoted in (name.replace('"', '""') for (name,) in views if name.lower() in tables):
        with suppress(Error):  # A broken view must not take the other tables with it.
            database.execute(f'EXPLAIN SELECT * FROM "{quoted}"').close()
    return done


def _by_name(plain: sqlite3.Connection, arrow: str, document: Any, key: Any) -> Any:
    """As on PostgreSQL, a key is one name. SQLite would read “v1.2” or “2026” as a path."""
    if document is None:
        return None
    path = f'$."{key}"' if isinstance(key, str) and not key.startswith("$") else key
    return plain.execute(f"SELECT ? {arrow} ?", (document, path)).fetchone()[0]


def _iso_time(stored: str | None) -> str | None:
    if stored is None:
        return None
    minute, offset = _local_minute(stored[:16])
    return f"{minute}{stored[16:19]}{offset}"


@lru_cache(maxsize=4096)
def _local_minute(utc: str) -> tuple[str, str]:
    local = datetime.fromisoformat(f"{utc}Z").astimezone(timezone.get_default_timezone())
    return local.isoformat()[:16], local.isoformat()[19:]
