import json

import pytest

from campaigns.reporting.report import report_of
from config.lib.errors import Refusal
from tests.support.factories import imported, json_lines, runs_in

pytestmark = pytest.mark.usefixtures("database")

KEY = "sk-0123456789abcdefghij"


def result(question, outcome, provider="甲", topic="退款"):
    grading = {"pass": outcome == "pass", "reason": "没提到账时间", "componentResults": []}
    return {
        "provider": {"id": provider, "config": {"apiKey": KEY}},
        "prompt": {"raw": question, "label": "{{q}}"},
        "vars": {"q": question},
        "testCase": {"vars": {"q": question}, "metadata": {"topic": topic, "team": "一组"}},
        "success": outcome == "pass",
        "latencyMs": 120,
        "response": {"error": "502"} if outcome == "error" else {"output": "三天"},
        "gradingResult": None if outcome == "error" else grading,
        "error": {"pass": None, "fail": "没提到账时间", "error": f"502 for {KEY}"}[outcome],
        "failureReason": {"pass": 0, "fail": 1, "error": 2}[outcome],
    }


RESULTS = [result("多久", "pass"), result("怎么退", "fail"), result("在哪", "error", topic="物流")]
OLD = [{k: v for k, v in r.items() if k not in ("failureReason", "testCase")} for r in RESULTS]


@pytest.mark.parametrize(
    "content",
    [
        {"version": 1, "results": OLD},
        {"results": {"version": 2, "results": OLD}, "config": {}},
        {"results": {"version": 3, "results": RESULTS}, "config": {"env": {"KEY": KEY}}},
        json_lines(RESULTS),
    ],
    ids=["1", "2", "3", "lines"],
)
def test_errors_stay_apart_from_wrong_answers_and_no_key_is_stored(command, content):
    runs = runs_in(content)
    assert [(run.status, run.reason) for run in runs] == [
        ("passed", ""),
        ("failed", "没提到账时间"),
        ("errored", "502 for ***"),
    ]
    assert (runs[0].turns.get().user, runs[0].turns.get().reply) == ("多久", "三天")
    assert KEY not in command("campaign_report", runs[0].campaign_id, "--format", "jsonl")


def test_scenarios_come_from_metadata_or_from_the_chosen_field():
    def scenarios(**options):
        return [run.scenario.name for run in runs_in(json_lines(RESULTS), **options)]

    assert scenarios() == ["退款", "退款", "物流"]
    assert scenarios(mapping={"scenario": "metadata.team"}) == ["一组"] * 3
    with pytest.raises(Refusal, match=r"metadata\.topic"):
        scenarios(mapping={"scenario": "area"})


def test_providers_are_variants_that_pass_k_keeps_apart():
    results = [result("多久", "pass", "甲"), result("多久", "fail", "乙")] * 2
    report = report_of(imported(json_lines(results)))
    assert {v["name"]: v["pass_rate"] for v in report["variants"]} == {"甲": 1, "乙": 0}
    assert report["summary"]["pass_k"] == {"1": 0.5, "2": 0.5}


def test_a_broken_grader_is_not_the_agents_fault():
    broken = result("多久", "fail")
    part = {"pass": False, "reason": "401", "metadata": {"graderError": True}}
    broken["gradingResult"]["componentResults"] = [part]
    assert [run.status for run in runs_in({"results": [broken]})] == ["unscored"]


def test_the_csv_has_a_run_for_each_provider_in_a_row():
    group = "Status,Score,Named Scores,Grader Reason,Comment"
    text = (
        f"q,[甲] 问：{{{{q}}}},{group},[乙] 问：{{{{q}}}},{group}\n"
        "多久,三天,PASS,1.00,,,,不知道,FAIL,0.00,,没提到账时间,\n"
        "在哪,超时了,ERROR,0.00,,,,上海,PASS,1.00,,,\n"
    )
    runs = runs_in(text.encode())
    assert [(run.variant, run.status, run.reason) for run in runs] == [
        ("甲", "passed", ""),
        ("乙", "failed", "没提到账时间"),
        ("甲", "errored", "超时了"),
        ("乙", "passed", ""),
    ]
    assert runs[0].turns.get().user == "问：多久"


def test_a_cut_off_file_is_refused():
    with pytest.raises(Refusal, match="截断"):
        imported(json.dumps({"results": RESULTS}, indent=2).encode()[:-200])
