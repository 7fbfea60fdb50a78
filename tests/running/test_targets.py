"""Each preset against a stand-in that speaks its service's wire format."""

import json
import socket

import pytest

from campaigns.models import Playback, Run, Turn
from campaigns.runs.conversation import steps_of
from campaigns.specs.target import TargetSpec
from campaigns.targets.caller import PROTOCOLS
from tests.support.factories import KEY
from tests.support.live import HOLDS, case, definition, played
from tests.support.loopback import Loopback, Response, dripping, events
from tests.support.model_server import completion, delta, refusal

pytestmark = pytest.mark.usefixtures("database")

AWKWARD = '他说 "好" {{message}} {x} \\ \n'
TWO_TURNS = {"name": "两轮", "turns": [{"user": AWKWARD}, {"user": "然后呢"}], "checks": [HOLDS]}


def converse(target, kind, path="", **fields):
    """The turns of a two-turn run that passed."""
    spec = {
        "kind": kind,
        "base_url": target.url.removesuffix("/v1") + path,
        "api_key": KEY,
        **fields,
    }
    run = played(definition(spec, TWO_TURNS)).runs.get()
    assert (run.status, run.reason) == ("passed", "")
    return list(run.turns.all())


def calls(turn):
    return [(step.tool, json.loads(step.arguments), step.text) for step in steps_of(turn)]


def test_openai_sends_the_history(target):
    turns = converse(target, "openai", "/v1", model="bot", system="你是客服")
    request = target.requests[1]
    assert (request.path, request.headers["authorization"]) == (
        "/v1/chat/completions",
        f"Bearer {KEY}",
    )
    assert [m["content"] for m in request.body["messages"]] == [
        "你是客服",
        AWKWARD,
        AWKWARD,
        "然后呢",
    ]
    assert (turns[0].prompt_tokens, turns[0].completion_tokens, turns[0].first_token_ms) == (
        100,
        10,
        None,
    )


def test_an_openai_stream_gives_text_calls_and_the_first_token(target):
    def respond(request):
        stream = events(
            delta(content="<think>嗯</think>在"),
            delta(
                content="路上",
                tool_calls=[{"index": 0, "function": {"name": "find", "arguments": '{"id"'}}],
            ),
            delta("tool_calls", tool_calls=[{"index": 0, "function": {"arguments": ": 1}"}}]),
            {"choices": [], "usage": {"prompt_tokens": 5, "completion_tokens": 2}},
        )
        # Byte by byte, with Windows line ends, so that characters are split between reads.
        stream.body = (
            bytes([byte]) for byte in "".join(stream.body).replace("\n", "\r\n").encode()
        )
        return stream

    target.respond = respond
    turn = converse(target, "openai", model="bot", stream=True)[0]
    assert (turn.reply, calls(turn), turn.prompt_tokens) == (
        "在路上",
        [("find", {"id": 1}, None)],
        5,
    )
    assert 0 < turn.first_token_ms <= turn.latency_ms


def dify(event, **fields):
    return {"event": event, "conversation_id": "c-1", **fields}


DIFY_END = dify("message_end", metadata={"usage": {"prompt_tokens": 7, "completion_tokens": 3}})


@pytest.mark.parametrize(
    "said",
    [
        [dify("message", answer="好"), ("ping", ""), dify("message", answer="好")],
        [
            dify("agent_message", answer="好"),
            dify("agent_message", answer="好"),
            dify("message", answer="好好"),
        ],
        [dify("message", answer="不该说的"), dify("message_replace", answer="好好")],
    ],
)
def test_dify_streams(target, said):
    thought = {"id": "t", "tool": "find", "tool_input": '{"find": {"id": 1}}'}
    thoughts = [
        dify("agent_thought", **thought),
        dify("agent_thought", **thought, observation='{"find": "到了"}'),
    ]
    target.respond = lambda request: events(*thoughts, *said, DIFY_END)
    turn = converse(target, "dify", "/v1", inputs={"city": "杭州"})[0]
    first, second = (request.body for request in target.requests)
    assert target.requests[0].path == "/v1/chat-messages"
    assert (first["query"], first["inputs"], first["response_mode"]) == (
        AWKWARD,
        {"city": "杭州"},
        "streaming",
    )
    assert (first["conversation_id"], second["conversation_id"], second["user"]) == (
        "",
        "c-1",
        first["user"],
    )
    assert (turn.reply, calls(turn), turn.prompt_tokens) == (
        "好好",
        [("find", {"id": 1}, "到了")],
        7,
    )


def test_dify_blocks(target):
    target.respond = lambda request: Response({**DIFY_END, "event": "message", "answer": "好"})
    assert converse(target, "dify", stream=False)[1].reply == "好"
    assert target.requests[1].body["conversation_id"] == "c-1"


def coze(name, **fields):
    return (f"conversation.{name}", {"conversation_id": "7", **fields})


def test_coze_keeps_only_the_answer_and_keeps_it_once(target):
    target.respond = lambda request: events(
        coze("chat.created"),
        coze(
            "message.completed",
            type="function_call",
            content='{"name": "find", "arguments": {"id": 1}}',
        ),
        coze("message.completed", type="tool_response", content="到了"),
        coze("message.delta", type="answer", content="在"),
        coze("message.delta", type="answer", content="路上"),
        coze("message.completed", type="answer", content="在路上"),
        coze("message.completed", type="verbose", content="{}"),
        coze("message.completed", type="follow_up", content="还想问什么？"),
        coze("chat.completed", usage={"input_count": 7, "output_count": 3}),
        ("done", '"[DONE]"'),
    )
    turn = converse(target, "coze", bot_id=7350000000000000001)[0]
    assert [request.path for request in target.requests] == [
        "/v3/chat",
        "/v3/chat?conversation_id=7",
    ]
    body = target.requests[1].body
    assert (body["bot_id"], body["stream"], body["auto_save_history"]) == (
        "7350000000000000001",
        True,
        True,
    )
    assert body["additional_messages"] == [
        {"role": "user", "content": "然后呢", "content_type": "text"}
    ]
    assert (turn.reply, calls(turn), turn.completion_tokens) == (
        "在路上",
        [("find", {"id": 1}, "到了")],
        3,
    )


def test_fastgpt_names_the_chat_and_its_usage_is_ignored(target):
    target.script = [
        events(
            ("flowNodeStatus", {"status": "running"}),
            ("toolCall", {"tool": {"id": "a", "toolName": "find", "params": ""}}),
            ("toolParams", {"tool": {"id": "a", "params": '{"id": 1}'}}),
            ("toolResponse", {"tool": {"id": "a", "response": "到了"}}),
            ("fastAnswer", delta(content="在")),
            ("answer", delta("stop", content="路上")),
            ("answer", "[DONE]"),
            ("flowResponses", [{"moduleName": "AI"}]),
        )
    ]
    first, second = converse(target, "fastgpt", "/api")
    one, two = target.requests
    assert (one.path, one.body["chatId"]) == ("/api/v1/chat/completions", two.body["chatId"])
    assert two.body["messages"] == [{"role": "user", "content": "然后呢"}]
    assert (first.reply, calls(first), second.prompt_tokens) == (
        "在路上",
        [("find", {"id": 1}, "到了")],
        None,
    )


@pytest.mark.parametrize(
    "respond",
    [
        lambda request: Response({"data": [{"text": "在路上"}], "id": "a&b"}),
        lambda request: events(
            {"id": "a&b"}, {"data": [{"text": "在"}]}, {"data": [{"text": "路上"}]}, "[DONE]"
        ),
    ],
)
def test_any_http_service_gets_its_values_as_data(target, respond):
    target.respond = respond
    turns = converse(
        target,
        "http",
        "/chat?c={{conversation_id}}",
        headers={"X-Api-Key": "{{key}}"},
        body={"q": "问：{{message}}", "all": "{{messages}}", "n": 1},
        answer_path="data[0].text",
        conversation_id_path="id",
    )
    first, second = target.requests
    assert first.body == {
        "q": f"问：{AWKWARD}",
        "all": [{"role": "user", "content": AWKWARD}],
        "n": 1,
    }
    assert (first.headers["x-api-key"], first.headers.get("authorization")) == (KEY, None)
    assert (second.path, turns[1].reply) == ("/chat?c=a%26b", "在路上")


@pytest.mark.parametrize("typed", ["", "/", "/api", "/api/v1/", "/api/v1/chat/completions"])
def test_any_part_of_the_path_may_be_in_the_base_url(typed):
    spec = TargetSpec.parse({"kind": "fastgpt", "base_url": f"http://host{typed}"})
    assert PROTOCOLS["fastgpt"](spec, "", {}).url() == "http://host/api/v1/chat/completions"


@pytest.mark.parametrize(
    ("kind", "respond", "reason"),
    [
        ("openai", dripping, "超时"),
        ("openai", lambda: refusal(429, f"slow down, {KEY}"), "HTTP 429"),
        ("openai", lambda: Response("<html>Bad Gateway</html>", 502), "HTTP 502"),
        ("openai", lambda: Response("", 307, {"Location": "/elsewhere"}), "HTTP 307"),
        ("openai", lambda: Response("<!DOCTYPE html><p>登录"), "HTML"),
        ("openai", lambda: Response({"choices": None}), "格式不符"),
        ("openai", lambda: Response('{"cho', headers={"Content-Length": "99"}), "中途断开"),
        ("openai", lambda: events(delta(content="半句")), "中途断开"),
        ("openai", lambda: Response(iter([" " * 2**20] * 17)), "16 MiB"),
        ("openai", lambda: completion(None), "空的"),
        ("openai", lambda: completion("\u200b \ufeff"), "空的"),
        ("fastgpt", lambda: Response({"error": {"message": "余额不足"}}), "余额不足"),
        ("fastgpt", lambda: events(("error", {"message": "节点出错"})), "节点出错"),
        ("dify", lambda: events(dify("error", message="模型过载")), "模型过载"),
        ("dify", lambda: events(dify("message", answer="半句")), "中途断开"),
        ("coze", lambda: Response({"code": 4101, "msg": "令牌无效"}), "令牌无效"),
        (
            "coze",
            lambda: events(coze("chat.failed", last_error={"code": 1, "msg": "插件失败"})),
            "插件失败",
        ),
    ],
)
def test_a_target_that_gives_no_answer_is_an_error_with_its_reason(target, kind, respond, reason):
    target.respond = lambda request: respond()
    spec = {"kind": kind, "base_url": target.url, "model": "m", "timeout_s": 1, "api_key": KEY}
    run = played(definition(spec | ({"bot_id": "1"} if kind == "coze" else {}))).runs.get()
    assert (run.status, run.latency_ms, len(target.requests)) == ("errored", None, 1)
    assert reason in run.reason
    assert KEY not in str([list(model.objects.values()) for model in (Run, Turn, Playback)])


def test_a_closed_port_is_an_error():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        spec = {"base_url": f"http://127.0.0.1:{unused.getsockname()[1]}", "model": "m"}
        assert played(definition(spec)).runs.get().reason.startswith("无法连接")


def test_a_proxy_is_not_used_for_an_intranet_target(target, monkeypatch):
    with Loopback() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert played(definition(target, case())).runs.get().status == "passed"


def test_replies_before_an_error_count_for_latency(target, command):
    target.script = [completion("好"), refusal(500, "坏了")]
    campaign = played(definition(target, TWO_TURNS))
    report = command("campaign_report", campaign.pk, "--format", "json")
    assert report["summary"]["latency_ms"]["p50"] == campaign.runs.get().turns.first().latency_ms
    assert campaign.runs.get().failure_turn == 2
