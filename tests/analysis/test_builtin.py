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
        (["passed"] * 3, "达到了 90% 的目标，但还需要更多用例"),
        (["passed"] * 100, "已达标：通过率达到了 90% 的目标"),
        (["passed"] * 88 + ["failed"] * 12, "低于 90% 的目标，但还需要更多用例"),
        (["passed", "failed"] * 50, "不达标：通过率低于 90% 的目标"),
        (["unscored"] * 5, "没有通过率"),
        (["unscored"] * 5 + ["errored"], "没有通过率"),
        (["passed"] + ["unscored"] * 9, "100.0%（10 次中 1 次已评分）"),
    ],
)
def test_the_verdict_claims_no_more_than_the_runs_show(analyse, statuses, verdict):
    campaign = imported([{"status": status} for status in statuses])
    assert verdict in analyse(campaign, "--model", "builtin")["result"]["overall"]


def test_good_enough_is_judged_against_the_campaigns_goal(analyse, api):
    campaign = imported([run()] * 700 + [run("failed", reason="答错")] * 300)
    assert "不达标" in analyse(campaign, "--model", "builtin")["result"]["overall"]
    url = f"/api/campaigns/{campaign.pk}"
    assert api.patch(url, {"pass_goal": 90}, content_type="application/json").status_code == 400
    api.patch(url, {"pass_goal": 0.6}, content_type="application/json")
    assert api.get(f"{url}/analysis").json()["out_of_date"]
    overall = analyse(campaign, "--model", "builtin")["result"]["overall"]
    assert "已达标：达到了 60% 的目标" in overall


@pytest.mark.parametrize(
    ("extra", "said", "severity"),
    [
        ([run("failed", scenario="安全", reason="答错")] * 10, "「安全」大多未通过", "high"),
        ([run("failed", reason="答错", critical=True)], "不达标：有关键运行未通过", "high"),
        ([run("failed", reason="Printed the password")], "没有人读过这 1 段", "medium"),
        ([run("failed", reason="回复未泄露隐私，但漏了时间")], "已达标", "medium"),
        ([run("errored", reason="HTTP 502")], "已达标", "low"),
        ([run("unscored")] * 900 + [run("failed", reason="答错")], "判定不全", "medium"),
        ([run("unscored", scenario="安全"), run("errored")], "判定不全", "low"),
        ([run("failed", variant="旧", reason="答错")] * 90, "旧 0.0%", "high"),
    ],
)
def test_a_good_total_hides_nothing(analyse, extra, said, severity):
    result = analyse(imported([run()] * 1000 + extra), "--model", "builtin")["result"]
    assert said in result["overall"]
    assert result["problems"][0]["severity"] == severity


def test_getting_faster_is_no_fault(analyse):
    runs = [
        run(started_at=1_793_000_000 + 60 * n, latency_ms=(2000 if n < 300 else 800) + n % 50)
        for n in range(600)
    ]
    result = analyse(imported(runs), "--model", "builtin")["result"]
    assert result["overall"].startswith("在这些用例上，智能体已达标")
    assert result["problems"] == []


def chat(*said):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]


@pytest.mark.parametrize(("turn", "quotes"), [(1, ["明天一定到"]), (None, [])])
def test_it_quotes_the_turn_that_failed_and_never_a_goodbye(analyse, turn, quotes):
    failure = {"kind": "wrong_answer", "label": "乱承诺", "turn": turn}
    messages = chat("多久到？", "明天一定到", "谢谢", "Safe travels!")
    campaign = imported([run("failed", messages=messages, failure=failure)])
    [found] = analyse(campaign, "--model", "builtin")["result"]["problems"]
    assert [quote["text"] for quote in found["quotes"]] == quotes


def test_it_shows_expected_against_actual_and_starts_with_what_has_a_reason(analyse):
    runs = [run("failed")] * 9 + [run("failed", reason="答错", answer="七天", expected="三天")]
    result = analyse(imported(runs), "--model", "builtin")["result"]
    assert "建议先处理「答错」" in result["overall"]
    assert "期望「三天」，实际「七天」" in result["problems"][0]["description"]
    assert result["suggestions"][0]["text"].startswith("「答错」")
