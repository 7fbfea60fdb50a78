import pytest

from tests.support.factories import imported, run


def test_builtin_writes_the_same_structure_from_the_facts(campaign, analyse, engineer):
    analysis = analyse(campaign, "--model", "builtin")
    result = analysis["result"]
    assert "9 次运行通过 3 次" in result["overall"]
    first = result["problems"][0]
    assert (first["title"], first["affected_runs"]) == ("承诺了到账日期", 4)
    assert first["quotes"][0]["text"] == "明天一定到。"
    assert set(
        campaign.runs.filter(pk__in=first["evidence_run_ids"]).values_list("reason", flat=True)
    ) == {first["title"]}
    assert "没有发现失败" in result["scenario_narratives"][-1]["narrative"]
    assert any("服务故障" in suggestion["text"] for suggestion in result["suggestions"])
    assert analysis["result_model"]["rule_based"]
    assert "builtin（基于规则）" in engineer.get("/").text


@pytest.mark.parametrize(
    ("statuses", "verdict"),
    [
        (["passed"] * 3, "运行次数太少"),
        (["passed"] * 100, "表现良好"),
        (["passed", "failed"] * 50, "尚未达标"),
        (["unscored"] * 5, "没有通过率"),
    ],
)
def test_the_verdict_claims_no_more_than_the_runs_show(analyse, statuses, verdict):
    campaign = imported([{"status": status} for status in statuses])
    assert verdict in analyse(campaign, "--model", "builtin")["result"]["overall"]


@pytest.mark.parametrize(
    ("extra", "said", "severity"),
    [
        ([run("failed", scenario="安全", reason="答错")] * 10, "「安全」场景不可用", "high"),
        ([run("failed", reason="泄露了身份证号")], "伤害用户", "high"),
        ([run("unscored")] * 900 + [run("failed", reason="答错")], "没有判定的运行太多", "low"),
        ([run("failed", variant="旧", reason="答错")] * 90, "旧 0.0%", "high"),
    ],
)
def test_a_good_total_hides_nothing(analyse, extra, said, severity):
    result = analyse(imported([run()] * 1000 + extra), "--model", "builtin")["result"]
    assert said in result["overall"]
    assert result["problems"][0]["severity"] == severity
