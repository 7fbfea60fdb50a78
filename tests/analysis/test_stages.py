import json
import threading
import time

import pytest

from analysis.models import CampaignAnalysis
from modelconfigs.models import ModelConfig
from tests.support.factories import KEY, imported, run
from tests.support.model_server import completion, evidence, is_stage_one, refusal

pytestmark = pytest.mark.usefixtures("model")


@pytest.fixture
def analyse(analyse):
    """The two stages alone."""
    return lambda campaign, *options: analyse(campaign, "--quick", *options)


def asked_about(server, name):
    return [evidence(r) for r in server.requests if evidence(r).get("name") == name]


def fail_in(server, name, response):
    server.respond = lambda r: response if evidence(r).get("name") == name else server.honest(r)


def test_it_takes_a_call_a_scenario_and_one_more(campaign, server, analyse):
    ModelConfig.objects.update(input_price=2, output_price=8)
    analysis = analyse(campaign)
    assert [is_stage_one(request) for request in server.requests] == [True, True, True, False]
    assert (analysis["status"], analysis["triggered_by"]) == ("completed", "manual")
    result = analysis["result"]
    assert [n["narrative"] for n in result["scenario_narratives"]] == [
        "退款的叙述",
        "物流的叙述",
        "发票的叙述",
    ]
    assert [s["text"] for s in result["suggestions"]] == ["先改提示词", "再查网关"]
    assert analysis["usage"]["prompt_tokens"] == 400
    assert analysis["usage"]["cost"] == pytest.approx((400 * 2 + 40 * 8) / 1e6)
    assert analysis["result_model"]["model"] == "chat-1"
    assert KEY not in str(list(CampaignAnalysis.objects.values()))


def test_stage_one_runs_eight_at_a_time(server, analyse):
    together, lock, busy, most = threading.Barrier(8, timeout=10), threading.Lock(), set(), []

    def respond(request):
        if is_stage_one(request):
            with lock:
                busy.add(id(request))
                most.append(len(busy))
            together.wait()
            time.sleep(0.05)
            busy.remove(id(request))
        return server.honest(request)

    server.respond = respond
    assert analyse(imported([run(scenario=f"s{n}") for n in range(16)]))["status"] == "completed"
    assert max(most) == 8


def test_a_scenario_gets_its_figures_and_patterns_and_one_failure_of_each_first(server, analyse):
    counts = {"甲": 9, "乙": 3, "丙": 2, "丁": 1}
    analyse(
        imported([run("failed", reason=r) for r, n in counts.items() for _ in range(n)] + [run()])
    )
    [given] = asked_about(server, "退款")
    assert given["figures"]["pass_rate"] == 0.062
    assert {p["label"]: p["count"] for p in given["patterns"]} == counts
    assert [c["reason"] for c in given["failed_conversations"]] == list("甲乙丙丁甲乙丙甲乙")
    roles = [message["role"] for message in server.requests[0].body["messages"]]
    assert roles == ["system", "user"]


def test_a_long_conversation_is_shortened_around_the_failing_turn(server, analyse):
    messages = [
        {"role": r, "content": f"{n}" + "话" * 3000}
        for n in range(1, 201)
        for r in ("user", "assistant")
    ]
    failure = {"kind": "wrong_answer", "label": "答错", "turn": 120}
    analyse(imported([run("failed", messages=messages, failure=failure)]))
    [conversation] = asked_about(server, "退款")[0]["failed_conversations"]
    shown = [turn["turn"] for turn in conversation["turns"]]
    assert {1, 119, 120} <= set(shown)
    assert conversation["turns_left_out"] == 200 - len(shown) > 190


def test_a_larger_context_window_gets_more_whole_runs_after_one_system_prompt(server, analyse):
    system = {"role": "system", "content": "你是客服。"}
    messages = [system, *run(answer="话" * 5000)["messages"]]
    campaign = imported([run("failed", reason=r, messages=messages) for r in "甲乙丙丁戊己"])
    analyse(campaign)
    ModelConfig.objects.update(context_window=128_000)
    analyse(campaign)
    for given, count in zip(asked_about(server, "退款"), (3, 6), strict=True):
        assert next(iter(given.items())) == ("system_prompt", "你是客服。")
        assert [len(c["turns"][0]["agent"]) for c in given["failed_conversations"]] == [
            5000
        ] * count


def test_hundreds_of_scenarios_fit_and_the_report_says_what_was_left_out(server, analyse, command):
    ModelConfig.objects.update(context_window=8192)
    runs = [run("failed", scenario=f"场景{n}", answer="话" * 5000) for n in range(200)]
    campaign = imported([*runs, *[run("failed", scenario="场景150")] * 3])
    analysis = analyse(campaign)

    assert len(server.requests) == 201
    assert (
        max(
            len(json.dumps(r.body["messages"], ensure_ascii=False).encode())
            for r in server.requests
        )
        < 5120 * 3
    )
    shown, left_out = (
        evidence(server.requests[-1])["scenarios"],
        analysis["notes"]["left_out_scenario_ids"],
    )
    assert shown[0]["name"] == "场景150"
    assert len(shown) + len(left_out) == len(analysis["result"]["scenario_narratives"]) == 200
    assert f"未纳入失败最少的 {len(left_out)} 个场景" in command("campaign_report", campaign.pk)


def test_an_answer_that_stays_invalid_is_a_model_fault(campaign, server, analyse):
    fail_in(server, "物流", completion("不是 JSON"))
    analysis = analyse(campaign)
    assert (analysis["status"], analysis["fault"], analysis["result"]) == ("failed", "model", None)
    assert analysis["error"].startswith("模型故障")
    assert "物流" in analysis["error"]
    assert len(asked_about(server, "物流")) == 2


@pytest.mark.parametrize("message", ["Content Exists Risk", "maximum context length exceeded"])
def test_a_filter_or_overflow_is_retried_once_with_less(server, analyse, message):
    campaign = imported([run("failed", answer="很长的回答" * 100)])
    server.script = [refusal(400, message)]
    analysis = analyse(campaign)
    first, second = (str(given) for given in asked_about(server, "退款"))
    assert first.count("很长的回答") > 3 * second.count("很长的回答")
    assert len(analysis["notes"]["shortened_scenario_ids"]) == 1

    server.requests.clear()
    fail_in(server, "退款", refusal(400, message))
    analysis = analyse(campaign)
    assert (analysis["fault"], analysis["error"][:4], len(server.requests)) == (
        "data",
        "数据问题",
        2,
    )


def test_a_bad_key_stops_further_calls(server, analyse):
    server.respond = lambda request: refusal(401, f"wrong key {KEY}")
    analysis = analyse(imported([run(scenario=f"s{n}") for n in range(50)]))
    assert analysis["error_kind"] == "bad_key"
    assert KEY not in str(analysis)
    assert len(server.requests) <= 8


def test_a_retry_pays_only_for_what_is_missing(campaign, server, analyse):
    fail_in(server, "物流", refusal(402, "Insufficient Balance"))
    analyse(campaign)
    server.respond = server.honest
    server.requests.clear()
    assert analyse(campaign)["usage"]["calls"] == 4
    assert [evidence(request).get("name") for request in server.requests] == ["物流", None]

    analyse(campaign)  # After a success, regenerating asks afresh.
    assert len(server.requests) == 2 + 4


def test_answers_of_another_model_are_not_reused(campaign, server, analyse):
    fail_in(server, "物流", refusal(402, "Insufficient Balance"))
    analyse(campaign)
    ModelConfig.objects.filter(name="analyst").update(model="chat-2")
    server.respond = server.honest
    server.requests.clear()
    analyse(campaign)
    assert len(server.requests) == 4


def test_a_failed_regeneration_keeps_the_last_good_report(
    campaign, server, analyse, command, engineer
):
    good = analyse(campaign, "--model", "builtin")
    server.respond = lambda request: refusal(402, "Insufficient Balance")
    analysis = analyse(campaign)
    assert (analysis["status"], analysis["result"]) == ("failed", good["result"])
    assert (analysis["model"]["name"], analysis["result_model"]["name"]) == ("analyst", "builtin")
    page = engineer.get(campaign.get_absolute_url()).text
    assert page.index("余额") < page.index("由 builtin（基于规则） 生成") < page.index("总体结论")
    markdown = command("campaign_report", campaign.pk)
    assert all(line in markdown for line in good["result"]["overall"].splitlines())
    assert "builtin（基于规则）" in markdown


def test_a_dry_run_sizes_up_the_calls_and_makes_none(campaign, server, command, api):
    size = command("analyze_campaign", campaign.pk, "--quick", "--dry-run", "--format", "json")
    assert (size["calls"], server.requests) == (4, [])
    assert api.get(f"/api/campaigns/{campaign.pk}/analysis").json()["status"] == "none"
    command("analyze_campaign", campaign.pk, "--quick")
    sent = sum(len(m["content"]) for request in server.requests for m in request.body["messages"])
    assert 0.9 * sent < size["prompt_characters"] <= sent


def test_one_setting_changes_the_analysis_language(campaign, server, analyse, settings):
    analyse(campaign)
    assert "简体中文" in server.requests[-1].body["messages"][0]["content"]
    settings.ANALYSIS_LANGUAGE = "en"
    analyse(campaign)
    assert "in English" in server.requests[-1].body["messages"][0]["content"]
    assert "3 of 9 runs passed" in analyse(campaign, "--model", "builtin")["result"]["overall"]


def test_a_critical_failure_comes_first_and_every_other_pattern_gets_a_line(server, analyse):
    common = ["回复太慢", "语气生硬", "金额算错", "编造政策", "没转人工"]
    analyse(
        imported(
            [run("failed", reason=r, answer="话" * 5000) for r in common * 8]
            + [run("failed", reason="泄露了手机号", critical=True)]
        )
    )
    [given] = asked_about(server, "退款")
    assert given["failed_conversations"][0]["reason"] == "泄露了手机号"
    shown = given["failed_conversations"] + given["further_examples"]
    assert 1 < len(given["failed_conversations"]) < len({line["pattern_id"] for line in shown}) == 6


def test_failures_with_no_reason_are_shown_in_their_variety(server, analyse):
    answers = ["明天一定到账"] * 28 + ["I do not know", "请拨打客服热线"]
    analyse(imported([run("failed", answer=answer) for answer in answers]))
    [given] = asked_about(server, "退款")
    assert given["patterns"][0]["label"] == "未记录原因"
    assert {c["turns"][0]["agent"] for c in given["failed_conversations"]} == set(answers)
