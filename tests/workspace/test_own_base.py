"""A team's own knowledge base, added as docs/knowledge.md says."""

import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from html import unescape
from pathlib import Path

import pytest

from analysis.workspace import turn_job
from analysis.workspace.knowledge.library import Library
from analysis.workspace.models import Exchange
from analysis.workspace.queries.executor import execute_unparsed
from config.lib.errors import Refusal

DOCS = Path(__file__).resolve().parents[2] / "docs"
GUIDE = (DOCS / "knowledge.md").read_text("utf-8")
SALES = """
    CREATE TABLE visits (day, channel, user_type, visitors, buyers, salary);
    INSERT INTO visits VALUES ('2026-08-01', '门店', '新用户', 200, 74, 1);
    CREATE VIEW plain AS SELECT day, printf('%s', channel) AS channel, user_type, visitors, buyers
        FROM visits;
    CREATE VIEW daily_visits AS WITH kept AS (SELECT * FROM plain) SELECT * FROM kept;
"""


def typed(command, start):
    """Runs the guide's command that starts so."""
    return command(*shlex.split(re.search(rf"^\s*yanpan ({start}.*)", GUIDE, re.MULTILINE)[1]))


@pytest.fixture
def admin(signed_in, command, tmp_path, monkeypatch):
    admin = signed_in("administrator")
    admin.post("/workspace/status/example")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DOCS / re.search(r"Copy \[its folder\]\((.*?)\)", GUIDE)[1], "FOLDER")
    with closing(sqlite3.connect("sales.sqlite3")) as database:
        database.executescript(SALES)
    assert "没有发现" in typed(command, "check_knowledge")
    fields = {"key": "sales", "folder": "FOLDER", "address": "sales.sqlite3"}
    assert admin.post("/admin/workspace/knowledgebase/add/", fields).status_code == 302
    monkeypatch.chdir("/")  # As a restart in another folder would.
    return admin


def page_after(client, url="/workspace", **fields):
    url = client.post(f"{url}/ask", fields).url
    turn_job.TURN.run_once(Exchange.objects.last().pk)
    return url, unescape(client.get(url).text)


def edit(file, old, new):
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")


def test_the_guide_leads_to_your_own_figures_beside_the_example(admin, command):
    entry = unescape(admin.get("/workspace/knowledge/sales/metric/conversion").text)
    page = page_after(admin, question=re.search(r'name="question" value="(.*?)"', entry)[1])[1]
    assert "下单转化率 37%" in page
    assert "(sales) · 执行器: catalogue" in page
    assert "下单转化率 37%" in typed(command, "ask")
    copied = [e.spec.definition.en for e in Library().entries.values() if e.base == "sales"]
    assert not [text for text in copied if "example/" in text]


def test_a_name_that_two_bases_share_gets_a_choice(admin, tmp_path):
    # Only the example now knows the question's other word, and that must not decide.
    edit(tmp_path / "FOLDER/base.yaml", "zh: 渠道,", "zh: 来源,")
    url, page = page_after(admin, question="按渠道的转化率")
    assert "%" not in Exchange.objects.last().answer
    assert re.findall(r'name="offered" value=".*?\((.*?)\)"', page) == [
        "example/metric/conversion",
        "sales/metric/conversion",
    ]
    assert "37%" in page_after(admin, url, offered="按来源的转化率 (sales/metric/conversion)")[1]


def test_a_view_is_a_table_and_what_lies_beneath_stays_closed(admin):
    source = Library().base("sales").source

    def rows(sql):
        return execute_unparsed(source, sql, {}, lambda: False)["rows"]

    assert rows("SELECT count(*) FROM daily_visits") == [[1]]
    assert rows("SELECT channel FROM Daily_Visits") == [["门店"]]
    for sql in (
        "SELECT buyers FROM visits",
        "SELECT printf('%s', day) FROM daily_visits",
        "WITH plain AS (SELECT salary FROM visits) SELECT * FROM plain",
    ):
        with pytest.raises(Refusal, match=r"prohibited|not authorized"):
            rows(sql)


@pytest.mark.parametrize(
    "declared",
    ["type: text", "type: lookup, options: 'SELECT DISTINCT channel FROM daily_visits'"],
)
def test_a_parameter_with_no_default_gets_the_form_and_is_still_checked(
    admin, command, tmp_path, declared
):
    metric = tmp_path / "FOLDER/metrics/conversion.yaml"
    edit(metric, "sql: |", f"parameters:\n  shop: {{label: 店铺, {declared}}}\nsql: |")
    edit(metric, "WHERE day", "WHERE channel = :shop AND day")
    page = page_after(admin, question="sales 的转化率")[1]
    assert ("「店铺」需要一个值" in page, 'name="p-shop"' in page, "37%" in page) == (
        True,
        True,
        False,
    )
    assert "--set shop= " in command("ask", "sales 的转化率").replace("\n", " ")
    assert "37%" in command("ask", "sales/metric/conversion", "--set", "shop=门店")

    assert "status failed" not in admin.get("/workspace/status").text
    edit(metric, "SUM(buyers) AS", "SUM(byers) AS")
    assert re.search(r"metrics/conversion.yaml: .*byers", admin.get("/workspace/status").text)
