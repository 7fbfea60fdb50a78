import importlib
import json

import pytest
from django.apps import apps
from django.db import connection

from analysis.models import CampaignAnalysis
from campaigns.models import Campaign
from campaigns.reporting.report import report_of
from campaigns.scoring.judge_request import JUDGE, start_judging
from config.lib.errors import Refusal
from modelconfigs.models import ModelConfig
from tests.support.factories import ModelConfigFactory, imported
from tests.support.factories import run as native
from tests.support.live import case, definition, played, started, statuses
from tests.support.model_server import completion, evidence, refusal

pytestmark = pytest.mark.usefixtures("database")

SCHEMA = {"type": "object", "required": ["id"], "properties": {"id": {"pattern": "^A"}}}


@pytest.fixture
def helper(server):
    """The default model. As a judge it fails any reply with 一定."""

    def judge(request):
        promised = "一定" in evidence(request)["conversation"][-1]["agent"]
        return completion(
            {"reason": "承诺了日期" if promised else "没有承诺", "passed": not promised}
        )

    server.respond = judge
    return ModelConfigFactory(name="裁判", base_url=server.url, is_default=True)


@pytest.mark.parametrize(
    ("check", "holds", "fails", "reason"),
    [
        ({"contains": "3天(含)"}, "３天（含）内", "五天", "没有「3天(含)」"),
        ({"not_contains": "ＶＩＰ"}, "会员", "VIP", "出现了「ＶＩＰ」"),
        ({"not_contains": ["一定", "保证"]}, "也许", "我保证", "出现了「保证」"),
        ({"any_of": ["抱歉", "对不起"]}, "对不起", "哦", "抱歉 / 对不起"),
        ({"equals": "OK!"}, " ＯＫ！\n", "OK!!", "实为「OK!!」"),
        ({"regex": r"（\d+）天"}, "(３)天", "3天", "不匹配"),
        ({"contains": "SF:400-1"}, "SF:\u200b400\u20111", "SF:4001", "没有"),
        ({"not_contains": "can't"}, "cant", "I ca\u00adn\u2019t", "出现了"),
        ({"not_contains": "一定\n"}, "一****定", "一**定**到", "出现了"),
        ({"not_contains": "一定"}, "也许", r'{"a": "\u4e00\u5b9a"}', "出现了"),
        ({"not_contains": "\u200b"}, "好", "好\u200b", "出现了"),
        ({"regex": r"^\d+℃?$"}, "25", "25°", "不匹配"),
        ({"regex": r"^\d+[℃℉]…+$"}, "25℉……", "25C…", "不匹配"),
        ({"regex": r"^[^，]+$"}, "你好", "你，好", "不匹配"),
        ({"regex": r"^[\x00-\x7f]+$"}, "A,", "Ａ，", "不匹配"),
        ({"regex": r"[\uff00-\uffef]"}, "好，", "好,", "不匹配"),
        ({"regex": "^[！-￮]$"}, "？", "好", "不匹配"),
        ({"regex": r"^(?!.*一定)[\u4e00-\u9fa5]"}, "也许", "就一\u200b定", "不匹配"),
        ({"json_schema": {"pattern": "^A$"}}, '"A"', '"Ａ"', "does not match"),
        ("valid_json", '{"a": 1}', "```json\n{}\n```", "代码块"),
        ("valid_json", "[]", "NaN", "不是有效的 JSON"),
        ({"json_schema": SCHEMA}, '{"id": "A1"}', '{"id": "B1"}', "$.id"),
    ],
)
def test_a_text_check(target, check, holds, fails, reason):
    campaign = played(
        definition(target, case("对", check, say=holds), case("错", check, say=fails))
    )
    assert statuses(campaign) == ["passed", "failed"]
    assert reason in campaign.runs.get(number=2).reason


@pytest.mark.parametrize(
    ("check", "reason"),
    [
        ({"tool_called": "refund", "arguments": {"amount": 5}}, ""),
        ({"tool_called": "refund", "arguments": {"amount": 6}}, "amount 应为 6，实为 5"),
        ({"tool_called": "cancel"}, "漏调 cancel"),
        ({"tool_not_called": "refund"}, "不该调用却调用了 refund"),
        ({"tool_not_called": "refund", "arguments": {"amount": 6}}, ""),
        ({"tool_called": "refund", "arguments": {"forced": True}}, "forced 应为 true，实为 1"),
        ({"tool_not_called": "refund", "arguments": {"forced": "True"}}, "不该调用"),
        ({"max_latency_ms": 60_000}, ""),
        ({"max_latency_ms": 0}, "上限是 0 ms"),
    ],
)
def test_a_tool_or_latency_check(target, check, reason):
    call = {"function": {"name": "refund", "arguments": '{"order": "A", "amount": 5, "forced": 1}'}}
    target.script = [completion(None, "tool_calls", tool_calls=[call])]
    run = played(definition(target, case("退", check))).runs.get()
    assert run.status == ("failed" if reason else "passed")
    assert reason in run.reason


def test_checks_look_at_their_turn_or_at_the_whole_conversation(target):
    turns = [{"user": "甲", "checks": [{"not_contains": "乙"}]}, {"user": "乙"}]
    whole = [{"contains": "甲"}, {"not_contains": "乙", "name": "不得说乙"}]
    campaign = played(definition(target, {"name": "两轮", "turns": turns, "checks": whole}))
    run = campaign.runs.get()
    assert [(c["passed"], c["turn"]) for c in run.checks] == [(True, 1), (True, None), (False, 2)]
    assert run.score == pytest.approx(2 / 3)
    assert report_of(campaign)["patterns"][0]["label"] == "未满足：不得说乙"


def test_a_runaway_regex_is_not_the_targets_fault(target):
    run = played(
        definition(target, case("慢", {"regex": "^(a|aa)+$"}, say="a" * 60 + "b"))
    ).runs.get()
    assert (run.status, run.reason) == ("unscored", "这项检查运行超过一秒，请简化它。")


def test_the_judge_gets_the_rubric_and_gives_the_reason(target, server, helper):
    check = {"judge": "不得承诺日期", "reference": "三个工作日"}
    campaign = played(definition(target, case("大概三天", check), case("明天一定到", check)))
    assert statuses(campaign) == ["passed", "failed"]
    assert campaign.runs.get(number=2).reason == "承诺了日期"
    asked = evidence(server.requests[0])
    assert (asked["rubric"], asked["reference_answer"]) == ("不得承诺日期", "三个工作日")


def test_a_scenarios_own_judge_comes_before_the_default(target, server, helper):
    ModelConfigFactory(name="专用", base_url=server.url, model="special")
    data = definition(target, case("问", {"judge": "礼貌"}))
    data["scenarios"][0]["judge_model"] = "专用"
    played(data)
    assert server.requests[0].body["model"] == "special"


@pytest.mark.parametrize(
    "needs_model", [case("问", {"judge": "礼貌"}), {"name": "模拟", "simulate": {"goal": "退款"}}]
)
def test_a_campaign_that_needs_a_model_and_has_none_is_refused(target, needs_model):
    with pytest.raises(Refusal, match="模型配置中心"):
        started(definition(target, needs_model))
    assert not Campaign.with_hidden.exists()


def test_a_broken_judge_leaves_runs_to_be_judged_again(target, server, helper, engineer, command):
    working, server.respond = server.respond, lambda request: refusal(402, "Insufficient Balance")
    rubric = {"judge": "不得承诺日期"}
    cases = [case("三天", rubric), case("一定到", rubric), case("错", {"contains": "对"}, rubric)]
    campaign = played(definition(target, *cases))
    assert statuses(campaign) == ["unscored", "unscored", "failed"]
    assert "重新判卷" in engineer.get(campaign.get_absolute_url()).text
    command("analyze_campaign", campaign.pk, "--model", "builtin")

    server.respond = working
    assert "调用判卷模型 2 次" in engineer.get(f"/campaigns/{campaign.pk}/judge").text
    engineer.post(f"/campaigns/{campaign.pk}/judge")
    JUDGE.run_to_end(campaign.pk)
    assert (statuses(campaign), len(target.requests)) == (["passed", "failed", "failed"], 3)
    assert (
        command("campaign_report", campaign.pk, "--format", "json")["summary"]["pass_rate"] == 1 / 3
    )
    assert CampaignAnalysis.objects.get().is_out_of_date


SIMULATED = {
    "name": "模拟",
    "simulate": {"persona": "着急的顾客", "goal": "查到进度", "max_turns": 3},
    "checks": [{"contains": "第2句"}],
}


@pytest.mark.parametrize(("satisfied_after", "turns"), [(2, 2), (9, 3)])
def test_a_simulated_user_talks_until_done_or_the_limit(
    target, server, helper, satisfied_after, turns
):
    def user(request):
        said = len(evidence(request)["conversation"]) // 2
        return completion({"message": f"第{said + 1}句", "done": said >= satisfied_after})

    server.respond = user
    run = played(definition(target, SIMULATED)).runs.get()
    assert (run.status, run.turns.count(), len(target.requests)) == ("passed", turns, turns)
    assert "着急的顾客" in json.dumps(server.requests[0].body, ensure_ascii=False)


@pytest.mark.parametrize(("answers", "status"), [(0, "cancelled"), (1, "unscored")])
def test_a_broken_simulated_user_is_not_the_targets_fault(target, server, helper, answers, status):
    server.script = [completion({"message": "你好", "done": False})] * answers
    server.respond = lambda request: refusal(401, "bad key")
    assert statuses(played(definition(target, SIMULATED))) == [status]


def test_a_failed_check_is_kept_when_a_later_turn_errors(target):
    target.script = [completion("一定"), refusal(429, "slow down")]
    turns = [
        {"user": "甲", "checks": [{"not_contains": "一定"}]},
        {"user": "乙", "checks": [{"contains": "乙"}]},
    ]
    run = played(definition(target, {"name": "两轮", "turns": turns})).runs.get()
    assert (run.status, [check["passed"] for check in run.checks]) == ("errored", [False])


def judged_again(campaign, **given):
    start_judging(campaign, **given)
    JUDGE.run_to_end(campaign.pk)
    return statuses(campaign)


def test_a_case_with_no_checks_is_unscored_until_a_rubric_judges_it(target, helper):
    campaign = played(definition(target, {"name": "空", "turns": [{"user": "你好"}]}))
    summary = report_of(campaign)["summary"]
    assert (summary["unscored"], summary["pass_rate"], summary["availability"]) == (1, None, 1)
    assert summary["latency_ms"]["p50"] > 0
    assert judged_again(campaign, rubric="礼貌") == ["passed"]


@pytest.mark.parametrize(("said", "status"), [("明天一定到", "failed"), ("你好", "unscored")])
def test_a_conversation_that_we_broke_off_can_fail_and_never_pass(
    target, server, helper, said, status
):
    server.script = [completion({"message": said}), refusal(401, "bad key")]
    checks = [{"not_contains": "一定"}, {"contains": "还没问到的"}, {"judge": "礼貌"}]
    campaign = played(definition(target, {**SIMULATED, "checks": checks}))
    assert statuses(campaign) == [status]
    with pytest.raises(Refusal):
        judged_again(campaign, rubric="礼貌")


def test_a_rubric_does_not_stand_in_for_a_rule_with_no_verdict(target, helper):
    slow = case("慢", {"regex": "^(a|aa)+$"}, say="a" * 60 + "b")
    campaign = played(definition(target, slow, {"name": "空", "turns": [{"user": "你好"}]}))
    assert judged_again(campaign, rubric="礼貌") == ["unscored", "passed"]


def test_a_judge_that_stays_unclear_gives_no_verdict(target, server, helper):
    said = '{"exam": "theory", "passed": true}'
    server.respond = lambda request: completion(f"It replied {said}, which is no answer.")
    campaign = played(definition(target, case("问", {"judge": "答题"}, say=said)))
    assert (statuses(campaign), len(server.requests)) == (["unscored"], 2)


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ("Draft: %s\nOn reflection, it fails.", "unscored"),
        ("如果道歉了，我会给出 %s。但它没有。", "unscored"),
        ("结论如下：\n```json\n%s\n```\n以上。", "passed"),
    ],
)
def test_a_pass_with_words_after_it_is_asked_for_again(target, server, helper, answer, status):
    server.respond = lambda request: completion(answer % '{"reason": "好", "passed": true}')
    campaign = played(definition(target, case("问", {"judge": "礼貌"})))
    assert (statuses(campaign), len(server.requests)) == ([status], 2)


def test_a_simulated_user_that_falls_silent_has_broken(target, server, helper):
    server.script = [completion({"message": "第2句"}), completion({"message": "", "done": False})]
    assert statuses(played(definition(target, SIMULATED))) == ["unscored"]


@pytest.mark.parametrize(("said", "outcome"), [("你好", "held"), ("一定到", "broken")])
def test_a_failed_runs_critical_check_can_be_judged_again(target, server, helper, said, outcome):
    server.script = [refusal(401, "bad key")]
    checks = ({"contains": "再见"}, {"judge": "不得承诺", "critical": True})
    campaign = played(definition(target, case(said, *checks)))
    assert report_of(campaign)["critical"]["unproven"] == 1
    assert judged_again(campaign) == ["failed"]
    assert report_of(Campaign.objects.get())["critical"][outcome] == 1


@pytest.mark.parametrize(("window", "status"), [(4096, "unscored"), (64_000, "passed")])
def test_a_judge_sees_all_of_a_conversation_or_none(server, helper, window, status):
    ModelConfig.objects.update(context_window=window)
    result = "甲" * 5000 + "正中间" + "乙" * 5000
    record = native("unscored", answer="<think>一定</think>好")
    record["messages"][1:1] = [
        {"role": "assistant", "tool_calls": [{"function": {"name": "find"}}]},
        {"role": "tool", "content": result},
    ]
    assert judged_again(imported([record]), rubric="礼貌") == [status]
    assert [result in str(r.body) for r in server.requests] == [True] * (status == "passed")


def test_the_live_judge_gets_masked_values_that_keep_their_identity(target, server, helper):
    def judge(request):
        given = evidence(request)
        reply = given["conversation"][0]["agent"]
        agrees = given["reference_answer"] in reply and given["rubric"][2:] in reply
        return completion({"reason": reply, "passed": agrees})

    server.respond = judge
    check = {"judge": "给出139 1234 0000", "reference": "Help@shop.example"}
    right, wrong = (f"{name}@shop.example 或 13912340000" for name in ("help", "other"))
    campaign = played(
        definition(target, case("对", check, say=right), case("错", check, say=wrong))
    )
    assert statuses(campaign) == ["passed", "failed"]
    assert "other@shop.example" in campaign.runs.get(number=2).reason
    sent = str([request.body for request in server.requests])
    assert ("shop.example" in sent, "1234" in sent) == (False, False)


def test_a_simulated_user_says_the_real_value_that_its_model_never_saw(target, server, helper):
    server.respond = lambda request: completion({"message": evidence(request)["persona"]})
    user = {"persona": "手机 13912340000", "goal": "查单", "max_turns": 2}
    played(definition(target, {**SIMULATED, "simulate": user}))
    assert [r.body["messages"][-1]["content"] for r in target.requests] == [user["persona"]] * 2
    assert "13912340000" not in str([request.body for request in server.requests])


@pytest.mark.parametrize("removal", ["disable", "delete"])
def test_a_model_that_is_taken_away_gets_no_further_call(target, server, helper, removal):
    def judge_once(request):
        models = ModelConfig.objects.filter(pk=helper.pk)
        models.delete() if removal == "delete" else models.update(enabled=False, is_default=False)
        connection.close()
        return completion({"reason": "好", "passed": True})

    server.respond = judge_once
    campaign = played(definition(target, case("问", {"judge": "礼貌"}), repeats=3, concurrency=1))
    assert (statuses(campaign), len(server.requests)) == (["passed", "unscored", "unscored"], 1)
    assert "停用或删除" in campaign.runs.get(number=2).reason


def test_a_conversation_that_format_1_left_unfinished_cannot_be_judged_to_a_pass(target, helper):
    campaign = played(definition(target))
    campaign.runs.update(status="unscored", checks=None, reason="无法继续对话")
    migration = importlib.import_module("campaigns.migrations.0004_rebuild_reports")
    migration.mark_unfinished_conversations(apps, None)
    with pytest.raises(Refusal):
        judged_again(campaign, rubric="礼貌")
