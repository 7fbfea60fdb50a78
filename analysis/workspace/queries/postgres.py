"""PostgreSQL's own check: a read-only transaction, a timeout, and the tables in its plan."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg
from django.conf import settings

from analysis.workspace.queries.guard import PLACEHOLDER
from analysis.workspace.queries.sources import DataSource

Error = psycopg.Error


@contextmanager
def cursor_for(
    source: DataSource, sql: str, parameters: dict[str, Any], should_end: Callable[[], bool]
) -> Iterator[Any]:
    if parameters:
        sql = PLACEHOLDER.sub(lambda m: f"%({m[1]})s" if m[1] else m[0], sql.replace("%", "%%"))
    with (
        closing(psycopg.connect(**{"connect_timeout": 5, **source.address})) as database,
        _cancelled_when(should_end, database),
    ):
        for name, definition in source.views.items():
            database.execute(f"CREATE TEMP VIEW {name} AS {definition}")
        database.execute("SET TRANSACTION READ ONLY")
        session = {
            "statement_timeout": f"{settings.QUERY_SECONDS + 1}s",
            "timezone": settings.TIME_ZONE,
            "standard_conforming_strings": "on",
            "jit": "off",
        }
        if database.info.parameter_status("is_superuser") == "on":
            session["role"] = "pg_read_all_data"  # Which cannot read the server's files.
        for setting in session.items():
            database.execute("SELECT set_config(%s, %s, true)", setting)

        # Both go by the extended protocol, which takes no second statement.
        plan = database.execute(f"EXPLAIN (FORMAT JSON) {sql}", parameters or None, prepare=True)
        _check_plan(plan.fetchall()[0][0][0]["Plan"], _readable(database, source))
        with database.cursor("result") as cursor:
            yield cursor.execute(sql, parameters or None)


def _readable(database: psycopg.Connection[Any], source: DataSource) -> set[str]:
    """A team's table may be a view or have partitions, and a plan names what lies beneath."""
    names = set(source.stored_tables)

    def beneath(node: dict[str, Any]) -> None:
        names.add(node.get("Relation Name", ""))
        for child in node.get("Plans", ()):
            beneath(child)

    for table in () if source.views else source.stored_tables:
        name = psycopg.sql.Identifier(*table.split("."))
        query = psycopg.sql.SQL("EXPLAIN (FORMAT JSON) SELECT * FROM {}").format(name)
        beneath(database.execute(query).fetchall()[0][0][0]["Plan"])
    return names


def _check_plan(node: dict[str, Any], readable: set[str]) -> None:
    if "Relation Name" in node and node["Relation Name"] not in readable:
        raise psycopg.ProgrammingError(f"access to {node['Relation Name']} is prohibited")
    if node["Node Type"] == "Function Scan":
        raise psycopg.ProgrammingError("a function cannot be read as a table")
    for child in node.get("Plans", ()):
        _check_plan(child, readable)


@contextmanager
def _cancelled_when(
    should_end: Callable[[], bool], database: psycopg.Connection[Any]
) -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            if should_end():
                with suppress(Error):
                    database.cancel_safe()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
