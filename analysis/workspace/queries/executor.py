"""The one way in for SQL, whether a person, a model or a catalogue wrote it."""

import json
import math
import time
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from importlib import import_module
from typing import Any, TypedDict

from django.conf import settings
from django.utils.translation import gettext as _

from analysis.workspace.queries import guard
from analysis.workspace.queries.sources import DataSource, note_patterns
from config.lib.errors import Refusal
from config.lib.text import one_line, shorten, storable

MAX_ROWS = 10_000
MAX_CHARACTERS = 5_000_000


class Result(TypedDict):
    columns: list[str]
    rows: list[list[Any]]
    truncated: bool


def execute(
    source: DataSource,
    sql: str,
    parameters: dict[str, Any] | None = None,
    *,
    stopped: Callable[[], bool] = lambda: False,
) -> Result:
    sql = storable(sql)
    guard.check(sql, dialect=source.dialect, tables=source.tables)
    if source.views and "pattern" in sql.lower():
        note_patterns()
    return execute_unparsed(source, sql, parameters or {}, stopped)


def execute_unparsed(
    source: DataSource, sql: str, parameters: dict[str, Any], stopped: Callable[[], bool]
) -> Result:
    """With only the database's own defences."""
    try:
        driver = import_module(f"analysis.workspace.queries.{source.dialect}")
    except ImportError:
        raise Refusal(
            _("PostgreSQL needs the postgres extra: pip install 'yanpan[postgres]'")
        ) from None
    deadline = time.monotonic() + settings.QUERY_SECONDS

    def should_end() -> bool:
        return stopped() or time.monotonic() > deadline

    try:
        with driver.cursor_for(source, sql, parameters, should_end) as cursor:
            return _fetched(cursor)
    except (driver.Error, OverflowError) as error:
        if time.monotonic() > deadline:
            message = _("The query took more than %g s, and was stopped. Narrow it down.")
            raise Refusal(message % settings.QUERY_SECONDS) from None
        cause = shorten(one_line(str(error).partition("\n")[0]), 300)
        raise Refusal(_("The database refused the query: %s") % cause) from None


def _fetched(cursor: Any) -> Result:
    columns = [column[0] for column in cursor.description or ()]
    rows: list[list[Any]] = []
    size = 0
    for row in cursor:
        cells = [_plain(cell) for cell in row]
        size += sum(len(cell) if isinstance(cell, str) else 8 for cell in cells)
        if len(rows) == MAX_ROWS or size > MAX_CHARACTERS:
            return {"columns": columns, "rows": rows, "truncated": True}
        rows.append(cells)
    return {"columns": columns, "rows": rows, "truncated": False}


def _plain(cell: Any) -> Any:
    if isinstance(cell, Decimal):
        cell = int(cell) if cell.as_tuple().exponent == 0 else float(cell)
    if isinstance(cell, dict | list):  # PostgreSQL's JSON, which SQLite gives as text.
        return json.dumps(cell, ensure_ascii=False, separators=(",", ":"), default=str)
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None
    if cell is None or isinstance(cell, int):
        return cell
    return cell.isoformat() if isinstance(cell, date) else storable(str(cell))
