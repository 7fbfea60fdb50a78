import sqlite3
from contextlib import closing

import psycopg
import pytest

from analysis.workspace.queries.executor import execute, execute_unparsed
from analysis.workspace.queries.sources import own_source, team_source
from campaigns.models import Campaign
from config.lib.errors import Refusal
from tests.support.factories import imported, json_lines, run, support_runs
from tests.support.postgres import new_database

pytestmark = pytest.mark.usefixtures("database")

TABLES = """CREATE TABLE sales (n integer); INSERT INTO sales VALUES (1), (2);
    CREATE TABLE secrets (word text); INSERT INTO secrets VALUES ('x');"""
ENDLESS = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT {} FROM c"


@pytest.fixture(scope="module")
def team_postgres(postgres):
    with new_database(postgres.url) as url:
        with psycopg.connect(url) as database:
            database.execute(TABLES)
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def source(request, tmp_path):
    if request.param == "postgres":
        return team_source(request.getfixturevalue("team_postgres"), ["sales"])
    with closing(sqlite3.connect(tmp_path / "team.db")) as database:
        database.executescript(TABLES)
    return team_source(str(tmp_path / "team.db"), ["sales"])


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("DELETE FROM sales", "只读"),
        ("WITH gone AS (DELETE FROM sales RETURNING n) SELECT * FROM gone", "只读"),
        ("SELECT * INTO copy FROM sales", "只读"),
        ("SELECT * FROM sales FOR UPDATE", "只读"),
        ("SELECT 1; COMMIT; DELETE FROM sales", "一条"),
        ("VACUUM INTO '{file}'", "只读"),
        ("ATTACH '{file}' AS other", "只读|解析"),
        ("COPY sales TO '{file}'", "只读"),
        ("SELECT * FROM secrets", "secrets"),
        ("SELECT (SELECT count(*) FROM secrets) FROM sales", "secrets"),
        ("SELECT * FROM secrets, (WITH secrets AS (SELECT 1) SELECT * FROM secrets) x", "secrets"),
        ("SELECT * FROM sqlite_master", "sqlite_master"),
        ("SELECT * FROM pg_catalog.pg_authid", "pg_authid"),
        ("SELECT * FROM pragma_table_list()", "pragma_table_list"),
        ("SELECT load_extension('{file}')", "load_extension"),
        ("SELECT pg_read_file('PG_VERSION')", "pg_read_file"),
        ("SELECT \"pg_read_file\" /**/ ('PG_VERSION')", "pg_read_file"),
        ("WITH pg_read_file(n) AS (SELECT 1) SELECT pg_read_file('PG_VERSION')", "pg_read_file"),
        ("SELECT (CAST('PG_VERSION' AS text)).pg_read_file", "pg_read_file"),
    ],
)
def test_the_parser_and_the_database_each_refuse(source, tmp_path, sql, cause):
    sql = sql.format(file=tmp_path / "copy")
    with pytest.raises(Refusal, match=cause):
        execute(source, sql)
    with pytest.raises(Refusal, match="数据库拒绝"):
        execute_unparsed(source, sql, {}, lambda: False)
    assert execute(source, "SELECT count(*) FROM sales")["rows"] == [[2]]
    assert not (tmp_path / "copy").exists()


def test_time_and_rows_are_limited(source, settings):
    settings.QUERY_SECONDS = 0.5
    with pytest.raises(Refusal, match=r"超过 0\.5 秒"):
        execute(source, ENDLESS.format("count(*)"))
    settings.QUERY_SECONDS = 10
    result = execute(source, ENDLESS.format("n"))
    assert (len(result["rows"]), result["truncated"]) == (10_000, True)
    wide = execute(source, ENDLESS.format(f"'{'x' * 10_000}'"))
    assert (len(wide["rows"]), wide["truncated"]) == (500, True)


def test_an_ordinary_query_runs_with_its_values_bound(source):
    sql = """WITH s(k) AS (SELECT n FROM sales WHERE n IN (1, 2) AND (n % 2 = 0 OR 'a:b' LIKE 'a%'))
        SELECT :text || '', round(avg(k), 1), count(*) FILTER (WHERE k > 1) FROM s; -- done"""
    assert execute(source, sql, {"text": "'; DROP"})["rows"] == [["'; DROP", 1.5, 1]]


@pytest.mark.parametrize(
    "table",
    [
        "auth_user",
        "config_apitoken",
        "modelconfigs_modelconfig",
        "workspace_exchange",
        "django_session",
    ],
)
def test_yanpans_other_tables_are_out_of_reach(table):
    for sql in (
        "SELECT * FROM {}",
        "SELECT count(*) FROM {}",
        "WITH runs AS (SELECT * FROM {}) SELECT * FROM runs",
    ):
        with pytest.raises(Refusal, match=table):
            execute(own_source(), sql.format(table))
        with pytest.raises(Refusal, match=f"{table}|not authorized"):
            execute_unparsed(own_source(), sql.format(table), {}, lambda: False)


def test_the_command_shows_visible_campaigns_in_local_time(command):
    imported([run(started_at="2026-11-03T06:20:05Z")])
    Campaign.objects.filter(pk=imported([run()]).pk).update(hidden=True)
    assert command("query_data", "SELECT started_at, local_time FROM runs", "--format", "json") == {
        "columns": ["started_at", "local_time"],
        "rows": [["2026-11-03T14:20:05+08:00", "2026-11-03 14:20:05"]],
        "truncated": False,
    }
    for table in ("campaigns", "scenarios", "runs", "turns", "RUNS JOIN Turns ON run_id = Runs.id"):
        assert command("query_data", f"SELECT count(*) AS n FROM {table}") == "n\n1\n"


def test_commands_answer_and_hide_the_users(product, tmp_path):
    (tmp_path / "runs").write_bytes(json_lines([*support_runs(), run("failed", reason="甲\0乙")]))
    summary = product.json("import_results", tmp_path / "runs")["summary"]
    assert (
        f"通过 {summary['passed']} · 计分 {summary['scored']}"
        in product.run("ask", "通过率").stdout
    )
    assert "甲\ufffd乙" in product.run("query_data", "SELECT reason FROM runs").stdout
    assert product.run("query_data", "SELECT * FROM auth_user").returncode == 1
