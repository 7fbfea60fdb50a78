import shutil
from pathlib import Path

import pytest
import yaml
from django.core.management import CommandError
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.workspace.knowledge.installation import add_example
from analysis.workspace.knowledge.library import SHIPPED, Library
from analysis.workspace.knowledge.parameters import bind
from analysis.workspace.models import KnowledgeBase
from analysis.workspace.queries.executor import execute
from analysis.workspace.queries.sources import own_source
from campaigns.reporting.report import report_of
from config.lib.errors import Refusal
from tests.support.factories import imported, run, shared_file

pytestmark = pytest.mark.usefixtures("database")

QUESTIONS = yaml.safe_load(Path(__file__).with_name("questions.yaml").read_text("utf-8"))


def metric(key, **given):
    spec = Library().entry(f"yanpan/metric/{key}").spec
    values = {name: bound.value for name, bound in bind(spec, own_source(), given).items()}
    result = execute(own_source(), spec.sql, values)
    return [dict(zip(result["columns"], row, strict=True)) for row in result["rows"]]


def answer(events):
    return next(event["text"] for event in events if event["type"] == "final")


RUNS = st.lists(
    st.fixed_dictionaries(
        {
            "status": st.sampled_from(["passed", "failed", "errored", "unscored", "cancelled"]),
            "scenario": st.sampled_from(["退款", "物流"]),
            "case": st.sampled_from(["a", "a", "a", "b", ""]),
            "reason": st.sampled_from(["政策答错", "timeout"]),
            "input": st.just("问"),
        },
        optional={
            "variant": st.just("v2"),
            "score": st.sampled_from([0.25, 3]),
            "latency_ms": st.integers(0, 9999),
            "timings": st.lists(
                st.fixed_dictionaries({"latency_ms": st.integers(0, 9999)}), max_size=1
            ),
        },
    ),
    min_size=1,
    max_size=25,
)


@settings(max_examples=15)
@given(RUNS)
def test_the_catalogues_figures_equal_the_reports(runs):
    report = report_of(imported(runs))
    for figures, scope in [
        (report["summary"], {}),
        *((s, {"scenario": s["name"]}) for s in report["scenarios"]),
    ]:
        for key in ("pass_rate", "availability"):
            assert metric(key, **scope)[0][key] == pytest.approx(figures[key])
        assert (metric("mean_score", **scope) or [{}])[0].get("mean_score") == pytest.approx(
            figures["mean_score"]
        )
        failing = metric("failure_rate", **scope)[0]
        assert failing["failures"] == figures["scored"] - figures["passed"]
        assert failing["not_counted"] == figures["runs"] - figures["scored"]
        latency = (metric("latency", **scope) or [{}])[0]
        assert {p: latency.get(p) for p in figures["latency_ms"]} == pytest.approx(
            figures["latency_ms"], abs=1e-3
        )
        assert {str(r["k"]): r["pass_k"] for r in metric("pass_k", **scope)} == pytest.approx(
            figures["pass_k"]
        )
    assert sorted((r["pattern"], r["failures"]) for r in metric("patterns")) == sorted(
        (p["label"], p["count"]) for p in report["patterns"]
    )
    assert len(metric("flaky_cases")) == report["stability"]["flaky"]["count"]


def test_time_and_tokens():
    used = [{"prompt_tokens": 400_000, "completion_tokens": 100_000}]
    imported(
        [
            run(started_at="2026-11-03 09:59:59", timings=used),
            run("failed", started_at="2026-11-03 14:00:00", timings=used),
        ]
    )
    assert [(r["part"], r["pass_rate"]) for r in metric("trend")] == [
        ("2026-11-03 09:00", 1),
        ("2026-11-03 14:00", 0),
    ]
    assert metric("pass_rate", hours="2")[0]["pass_rate"] == 0
    assert metric("pass_rate", until="2026-11-03T10:00")[0]["pass_rate"] == 1
    [tokens] = metric("token_cost", input_price="2", output_price="8")
    assert (tokens["tokens"], tokens["cost"]) == (1_000_000, pytest.approx(3.2))


@pytest.mark.parametrize(
    "given", [{"limit": "1"}, {"by": "1; DROP"}, {"since": "昨天"}, {"campaign": "0"}]
)
def test_only_declared_parameters_and_fitting_values_are_taken(given):
    imported([run()])
    with pytest.raises(Refusal, match=r"没有参数|不能是"):
        metric("pass_rate", **given)


def test_search_puts_the_right_metric_first():
    library = Library()
    asked = [(key, question) for key, questions in QUESTIONS.items() for question in questions]
    missed = [q for key, q in asked if [e.key for e in library.search(q, "metric")[:1]] != [key]]
    assert len(asked) == 40
    assert len(missed) <= 6, missed


def test_the_latest_campaigns_pass_rate_comes_with_its_sql_and_definition(ask, command):
    imported([run()])
    command("import_results", shared_file("tau-bench/gpt-4o-airline.json"))
    printed = command("ask", "最近一个活动的通过率是多少？")
    for part in ("通过率 42%", "SUM(is_passed)", "未评分和已取消的不计入"):
        assert part in printed


@pytest.mark.parametrize(
    "question",
    ["用户留存率是多少", "审核通过率是多少", "What is the acquisition cost?", "转化率呢"],
)
def test_an_unknown_metric_gets_no_figure(ask, question):
    imported([run()])
    events = ask(question)
    assert "不给出数字" in answer(events)
    assert "artifact" not in {event["type"] for event in events}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED / "example", tmp_path / "team")


def edit(file, old, new):
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")


def test_the_check_names_the_file_and_line_of_each_fault(command, folder):
    assert "没有发现" in command("check_knowledge", folder)
    edit(folder / "metrics/conversion.yaml", ":since", ":from")
    (folder / "terms/x.yaml").write_text("name: 甲\ndefinitoin: 乙\n", "utf-8")
    with pytest.raises(
        CommandError,
        match=r"terms/x.yaml: 第 2 行.*definition.*\nmetrics/conversion.yaml: 第 11 行",
    ):
        command("check_knowledge", folder)


def test_a_teams_index_follows_its_files_and_survives_a_bad_edit(signed_in, folder):
    add_example()
    admin, source = signed_in("administrator"), Library().base("example").address
    url, fields = "/admin/workspace/knowledgebase/add/", {"key": "team", "folder": folder}
    assert "unable to open" in admin.post(url, {**fields, "address": f"{source}x"}).text
    admin.post(url, {**fields, "address": source})
    assert source not in KnowledgeBase.objects.get(key="team").sealed_source

    edit(folder / "metrics/conversion.yaml", "CVR", "成交率")
    assert "/team/metric/conversion" in admin.get("/workspace/knowledge", {"q": "成交"}).text
    edit(folder / "metrics/conversion.yaml", "daily_visits", "users")
    assert "metrics/conversion.yaml: 第 11 行" in admin.get("/workspace/status").text
    assert "daily_visits" in admin.get("/workspace/knowledge/team/metric/conversion").text
