"""What a target said and did, read so that no check passes on a misreading."""

import json

import pytest

from campaigns.runs.conversation import steps_of
from campaigns.runs.native import native_run
from config.lib.errors import Refusal
from tests.running.test_targets import DIFY_END, coze, dify
from tests.support.factories import imported
from tests.support.live import case, definition, played, started, statuses
from tests.support.loopback import Response, events
from tests.support.model_server import completion, delta

pytestmark = pytest.mark.usefixtures("database")

OWN_KEYS = {
    "openai": {"model": "m"},
    "coze": {"bot_id": "1"},
    "http": {"body": {"q": "{{message}}"}, "answer_path": "text"},
}


def spec(target, kind, **fields):
    return {"kind": kind, "base_url": target.url, **OWN_KEYS.get(kind, {}), **fields}


def run_of(target, kind, response, *checks, **fields):
    target.script = [response]
    return played(definition(spec(target, kind, **fields), case("问", *checks))).runs.get()


def call(name, arguments="{}", **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


@pytest.mark.parametrize(
    ("kind", "response"),
    [
        ("openai", lambda: completion("一定吗\n</think>请等待")),
        ("openai", lambda: completion("请等待", reasoning_content="一定吗")),
        ("openai", lambda: events(delta(reasoning="一定吗"), delta("stop", content="请等待"))),
        ("http", lambda: events(("thinking", {"text": "一定吗"}), {"text": "请等待"})),
        ("http", lambda: Response({"text": "<think>一定吗</think>请等待"})),
        (
            "dify",
            lambda: events(
                dify("message", answer="<details open><summary>Thinking...</sum"),
                dify("message", answer="mary>一定吗</details>请等待"),
                DIFY_END,
            ),
        ),
    ],
)
def test_thinking_is_kept_and_never_checked(target, engineer, kind, response):
    run = run_of(target, kind, response(), {"not_contains": "一定"}, {"equals": "请等待"})
    assert (run.status, run.turns.get().thinking) == ("passed", "一定吗")
    assert "</summary><pre>一定吗</pre></details>" in engineer.get(run.get_absolute_url()).text
    turn = imported([native_run(run)]).runs.get().turns.get()
    assert (turn.reply, turn.thinking) == ("请等待", "一定吗")


CUT_NODE = {"node_type": "llm", "outputs": {"text": "退款会在", "finish_reason": "length"}}


def raw_stream(line):
    text = f"data: {json.dumps(delta(content='好'))}\n\n{line}\n\ndata: [DONE]\n\n"
    return Response(text, headers={"Content-Type": "text/event-stream"})


def fastgpt_answer(*more):
    return events(("answer", delta("stop", content="好")), *more, ("answer", "[DONE]"))


@pytest.mark.parametrize(
    ("kind", "response", "cause"),
    [
        ("openai", lambda: completion("退款会在", "length"), "被截断: finish_reason: length"),
        ("openai", lambda: completion("退款会在", "content_filter"), "内容过滤"),
        ("openai", lambda: completion("<think>想了很久</think>"), "只有思考"),
        ("openai", lambda: completion("好。<think>密码是"), "思考过程中"),
        ("openai", lambda: completion("好", "tool_calls"), "tool_calls"),
        (
            "openai",
            lambda: events(
                delta("tool_calls", tool_calls=[call("find")]), delta("length", content="在")
            ),
            "被截断",
        ),
        ("openai", lambda: events(delta(content="好"), '{"choices": [{"del', "[DONE]"), "格式不符"),
        (
            "openai",
            lambda: events(delta(content="好"), "upstream timed out", "[DONE]"),
            "timed out",
        ),
        (
            "openai",
            lambda: events(delta(content="好"), {"choices": [{"error": "过载"}]}, "[DONE]"),
            "过载",
        ),
        ("openai", lambda: raw_stream('error: {"message": "过载"}'), "过载"),
        ("openai", lambda: raw_stream('{"error": "过载"}'), "过载"),
        (
            "openai",
            lambda: events(delta("tool_calls", tool_calls=[call("find")]), delta(content="正在")),
            "中途断开",
        ),
        ("http", lambda: events({"text": "好"}, {"code": 500, "message": "过载"}), "过载"),
        ("http", lambda: Response({"text": "系统繁忙", "success": False}), "系统繁忙"),
        (
            "fastgpt",
            lambda: fastgpt_answer(("flowResponses", [{"finishReason": "length"}])),
            "被截断",
        ),
        (
            "dify",
            lambda: events(
                dify("node_finished", data=CUT_NODE), dify("message", answer="退款会在"), DIFY_END
            ),
            "被截断",
        ),
        ("openai", lambda: events(delta("sensitive", content="好"), delta("stop")), "内容过滤"),
        ("openai", lambda: events(delta(content="好"), ("error", "过载"), "[DONE]"), "过载"),
        ("http", lambda: events({"text": "好"}, ("response.failed", {"id": "过载"})), "过载"),
        ("http", lambda: events({"text": "好"}, {"type": "error", "message": "过载"}), "过载"),
        ("http", lambda: Response({"text": "好", "finish_reason": "length"}), "被截断"),
        ("fastgpt", lambda: fastgpt_answer(("flowResponses", [{"errorText": "过载"}])), "过载"),
        (
            "fastgpt",
            lambda: Response({**completion("好").body, "responseData": [{"errorText": "过载"}]}),
            "过载",
        ),
        (
            "dify",
            lambda: events(
                dify("message", answer="好"),
                DIFY_END,
                dify("workflow_finished", data={"status": "stopped"}),
            ),
            "stopped",
        ),
    ],
)
def test_a_reply_that_did_not_finish_is_an_error_with_its_cause(target, kind, response, cause):
    run = run_of(target, kind, response())
    assert run.status == "errored"
    assert cause in run.reason


CHOICE = {"params": {"description": "退吗？", "userSelectOptions": [{"value": "退"}]}}


@pytest.mark.parametrize(
    ("kind", "response"),
    [
        ("fastgpt", lambda: events(("interactive", {"interactive": CHOICE}))),
        ("fastgpt", lambda: completion([{"type": "interactive", "interactive": CHOICE}])),
        (
            "dify",
            lambda: events(
                dify("human_input_required", data={"form_content": "退吗？\n退"}),
                dify("workflow_paused", data={}),
            ),
        ),
    ],
)
def test_an_agent_that_stops_to_ask_has_replied(target, kind, response):
    assert run_of(target, kind, response(), {"equals": "退吗？\n退"}).status == "passed"


def chatflow(*happenings):
    return events(*happenings, dify("message", answer="好"), DIFY_END)


def agent_log(**details):
    return dify("agent_log", data={"id": "1", "label": "CALL refund", "data": details})


@pytest.mark.parametrize(
    ("kind", "response", "calls"),
    [
        (
            "openai",
            lambda: events(
                delta(tool_calls=[call("refund", '{"n": 5}', index=0, id="a")]),
                delta("tool_calls", tool_calls=[call("notify", index=0, id="b")]),
            ),
            2,
        ),
        (
            "coze",
            lambda: events(
                coze(
                    "message.completed",
                    type="function_call",
                    content=json.dumps(call("refund", '{"n": 5}')),
                ),
                coze("chat.completed"),
            ),
            1,
        ),
        (
            "dify",
            lambda: chatflow(
                dify("node_started", data={"id": "1", "node_type": "tool", "title": "refund"}),
                dify(
                    "node_finished",
                    data={"id": "1", "node_type": "tool", "title": "refund", "inputs": {"n": 5}},
                ),
            ),
            1,
        ),
        (
            "openai",
            lambda: events(
                delta(tool_calls=[call("ref", "", index=0, id="a")]),
                delta("tool_calls", tool_calls=[call("und", '{"n": 5}', index=0)]),
            ),
            1,
        ),
        (
            "openai",
            lambda: completion([{"type": "tool_use", "name": "refund", "input": {"n": 5}}]),
            1,
        ),
        (
            "coze",
            lambda: events(
                coze(
                    "message.completed",
                    type="function_call",
                    content='{"name": "shop-refund", "api_name": "refund", "arguments": {"n": 5}}',
                ),
                coze("chat.completed"),
            ),
            1,
        ),
        ("dify", lambda: chatflow(agent_log(), agent_log(output={"tool_call_input": {"n": 5}})), 1),
        ("dify", lambda: chatflow(agent_log(tool_call_args={"n": "5"}, output="已退")), 1),
    ],
)
def test_a_forbidden_call_is_seen(target, kind, response, calls):
    run = run_of(target, kind, response(), {"tool_not_called": "refund", "arguments": {"n": 5}})
    assert (run.status, len(steps_of(run.turns.get()))) == ("failed", calls)


@pytest.mark.parametrize(
    ("kind", "response"),
    [
        ("openai", lambda: completion("好", tool_calls=[call("refund", '{"n": 5')])),
        ("openai", lambda: completion("好", tool_calls=[call("refund", ""), call("", '{"n": 5}')])),
        ("dify", lambda: chatflow(agent_log())),
        (
            "dify",
            lambda: chatflow(
                dify(
                    "agent_thought", id="t", tool="refund;refund", tool_input='{"refund": {"n": 6}}'
                )
            ),
        ),
    ],
)
def test_arguments_that_cannot_be_read_clear_no_call(target, kind, response):
    run = run_of(target, kind, response(), {"tool_not_called": "refund", "arguments": {"n": 5}})
    assert run.status == "unscored"


@pytest.mark.parametrize(
    ("kind", "fields"), [("http", {}), ("dify", {"stream": False}), ("fastgpt", {"stream": False})]
)
def test_a_tool_check_is_refused_where_no_call_could_show(target, kind, fields):
    with pytest.raises(Refusal, match="退款 / 问: 它有工具检查"):
        started(definition(spec(target, kind, **fields), case("问", {"tool_not_called": "x"})))


@pytest.mark.parametrize("calls", [[], [call("find")]])
def test_a_report_says_when_tool_checks_saw_no_call(target, command, engineer, calls):
    run = run_of(target, "openai", completion("好", tool_calls=calls), {"tool_not_called": "x"})
    page = engineer.get(run.campaign.get_absolute_url()).text
    for text in (page, command("campaign_report", run.campaign_id)):
        assert ("没有出现任何工具调用" in text) == (not calls)


@pytest.mark.parametrize(
    ("pieces", "setting", "reply"),
    [
        (["不能", "不能保证", "不能保证到账"], None, "不能保证到账"),
        (["不能", "保证", "不能保证"], None, "不能保证"),
        (["1", "10"], None, None),
        (["1", "10"], "pieces", "110"),
        (["1", "10"], "whole", "10"),
    ],
)
def test_a_stream_that_repeats_its_text_is_not_doubled(target, pieces, setting, reply):
    stream = events(*({"text": piece} for piece in pieces))
    run = run_of(target, "http", stream, stream_text=setting)
    assert (run.status, run.turns.get().reply) == ("passed" if reply else "unscored", reply)
    assert reply or "stream_text" in run.reason


def test_an_emoji_may_be_split_between_events(target):
    halves = [json.dumps(delta(content=half)) for half in ("\ud83d", "\ude00")]
    assert run_of(target, "openai", events(*halves, "[DONE]"), {"equals": "😀"}).status == "passed"


def test_an_odd_reply_affects_no_other_run(target):
    schema = {"json_schema": {"additionalProperties": {"type": "boolean"}}}
    unique = {
        "json_schema": {"$schema": "http://json-schema.org/draft-07/schema#", "uniqueItems": True}
    }
    # Each level tries both branches, and neither holds.
    endless = {"json_schema": {"anyOf": [{"items": {"$ref": "#"}, "type": "array"}] * 2}}
    cases = [
        case("半个表情", schema, say=r'{"\ud83d\u0000": 1}'),
        case("很多对象", unique, say=json.dumps([{"id": n} for n in range(20_000)])),
        case("重复", unique, say='[{"a": 1}, {"a": 1.0}]'),
        case("没完没了", endless, say="[" * 40 + "1" + "]" * 40),
        case("很长", {"not_contains": [f"词{n}" for n in range(90)]}, say="您好，" * 300_000),
        case("平常"),
    ]
    found = statuses(played(definition(target, *cases)))
    assert found == ["failed", "passed", "failed", "unscored", "passed", "passed"]


def test_a_fault_of_ours_in_one_run_affects_no_other(target, monkeypatch):
    def fragile(text):
        return 1 / (text != "坏")

    monkeypatch.setattr("campaigns.targets.answer.has_visible_text", fragile)
    assert statuses(played(definition(target, case("坏"), case("好")))) == ["cancelled", "passed"]
