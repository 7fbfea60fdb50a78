import asyncio
import json
import socket
from contextlib import aclosing

import pytest
from pydantic import BaseModel

from modelconfigs.gateway.client import Gateway
from modelconfigs.gateway.failures import Kind, ModelFailure
from modelconfigs.gateway.usage import Usage
from tests.support.factories import KEY, ModelConfigFactory
from tests.support.loopback import Loopback, Response, dripping, events
from tests.support.model_server import completion, delta, refusal

GOOD = '{"verdict": "好"}'


class Verdict(BaseModel):
    verdict: str


def ask(server, usage=None, **settings):
    config = ModelConfigFactory.build(**{"base_url": server.url, **settings})
    messages = [{"role": "system", "content": "JSON"}, {"role": "user", "content": "?"}]

    async def call():
        async with aclosing(Gateway(config)) as gateway:
            return await gateway.ask_json(
                messages, shape=Verdict, schema={"type": "object"}, usage=usage or Usage()
            )

    return asyncio.run(call()).verdict


def failure(server, **settings):
    with pytest.raises(ModelFailure) as raised:
        ask(server, **settings)
    return raised.value


def json_modes(server):
    return [r.body.get("response_format", {}).get("type") for r in server.requests]


@pytest.mark.parametrize(
    "content",
    [
        f"```json\n{GOOD}\n```",
        f"好的，结果如下：\n{GOOD}\n希望有帮助 {{笑}}",
        f'<think>也许是 {{"verdict": "一个长得多的草稿"}}</think>\n{GOOD}',
        f'也许是 {{"verdict": "一个长得多的草稿"}}\n</think>\n\n```\n{GOOD}\n```',
        '{"verdict": "好", "unknown": "有\n换行"}',
        '{"note": "它说了 </think>", "verdict": "好"}',
        [{"type": "thinking", "thinking": "…"}, {"type": "text", "text": GOOD}],
    ],
)
def test_the_answer_is_found_among_fences_and_thinking(server, content):
    server.script = [completion(content)]
    assert ask(server) == "好"
    assert len(server.requests) == 1


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_thinking_in_its_own_field_is_not_the_answer(server, field):
    server.script = [completion(GOOD, **{field: '{"verdict": "草稿草稿"}'})]
    assert ask(server) == "好"


def test_sizes_are_descriptive_and_nothing_is_sent_unasked(server):
    server.script = [completion(GOOD)]
    ask(server, context_window=64000, max_output=4000)
    assert set(server.requests[0].body) == {"model", "messages", "response_format"}


def test_the_extra_body_is_sent_without_its_nulls(server):
    server.script = [completion(GOOD)]
    ask(server, extra_body={"max_tokens": 9, "temperature": None})
    assert server.requests[0].body["max_tokens"] == 9
    assert "temperature" not in server.requests[0].body


@pytest.mark.parametrize(
    ("provider", "mode"), [("deepseek", "json_object"), ("minimax", None), ("vllm", "json_schema")]
)
def test_a_preset_starts_with_the_json_mode_that_it_takes(server, provider, mode):
    server.script = [completion(GOOD)]
    ask(server, provider=provider)
    assert json_modes(server) == [mode]


def test_refused_json_modes_are_stepped_down(server):
    server.script = [
        refusal(400, "This response_format type is unavailable now"),
        refusal(400, "Json mode response is not supported when enable_thinking is true"),
        completion(GOOD),
    ]
    assert ask(server) == "好"
    assert json_modes(server) == ["json_schema", "json_object", None]


def test_blank_content_in_json_mode_is_asked_again_without_it(server):
    server.script = [completion(" \n"), completion(GOOD)]
    assert ask(server, provider="deepseek") == "好"
    assert json_modes(server) == ["json_object", None]


def test_a_model_that_only_streams_is_streamed(server):
    server.script = [
        refusal(400, "parameter.enable_thinking must be set to false for non-streaming calls"),
        events(
            delta(reasoning_content="想一想"),
            delta(content=GOOD[:5]),
            delta(content=GOOD[5:], finish="stop"),
            {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}},
            "[DONE]",
        ),
    ]
    usage = Usage()
    assert ask(server, usage) == "好"
    assert server.requests[1].body["stream"] is True
    assert usage == Usage(calls=1, prompt_tokens=7, completion_tokens=3)


def test_a_stream_that_is_cut_off_is_no_answer(server):
    server.respond = lambda request: events(delta(content=GOOD))
    assert failure(server, stream=True).kind == Kind.BROKEN_OFF


def test_an_error_inside_a_stream_keeps_its_kind(server):
    server.script = [events(delta(content="{"), {"error": {"code": "data_inspection_failed"}})]
    assert failure(server, stream=True).kind == Kind.FILTERED


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (refusal(401, "Incorrect API key"), Kind.BAD_KEY),
        (refusal(402, "Insufficient Balance"), Kind.NO_BALANCE),
        (refusal(429, "请充值", "1113"), Kind.NO_BALANCE),
        (refusal(429, "See platform.openai.com", "insufficient_quota"), Kind.NO_BALANCE),
        (refusal(429, "account is suspended", "exceeded_current_quota_error"), Kind.NO_BALANCE),
        (refusal(400, "Access denied", "Arrearage"), Kind.NO_BALANCE),
        (refusal(400, "Content Exists Risk"), Kind.FILTERED),
        (refusal(400, "inappropriate", "DataInspectionFailed"), Kind.FILTERED),
        (refusal(400, "This model's maximum context length is 8192"), Kind.OVERFLOW),
        (refusal(400, "request exceeds the available context size"), Kind.OVERFLOW),
        (refusal(400, "Total tokens of image and text exceed max message tokens"), Kind.OVERFLOW),
        (refusal(404, "no such model"), Kind.NOT_FOUND),
        (refusal(200, "quota", "insufficient_user_quota"), Kind.NO_BALANCE),
        (
            Response({"base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}}),
            Kind.NO_BALANCE,
        ),
        (completion(GOOD, "sensitive"), Kind.FILTERED),
        (completion(GOOD, "content_filter"), Kind.FILTERED),
        (completion(None, refusal="I cannot"), Kind.FILTERED),
        (completion(GOOD, "model_context_window_exceeded"), Kind.OVERFLOW),
        (completion(GOOD, "length"), Kind.TRUNCATED),
        (completion(GOOD, "tool_calls"), Kind.UNFINISHED),
        (Response("<html>New API</html>", headers={"Content-Type": "text/html"}), Kind.NOT_AN_API),
        (Response({"choices": None}), Kind.NOT_AN_API),
    ],
)
def test_a_failure_that_no_retry_helps_is_named_after_one_request(server, response, kind):
    server.respond = lambda request: response
    assert failure(server).kind == kind
    assert len(server.requests) == 1


@pytest.mark.parametrize("content", ["", None, "<think>never finished"])
def test_an_answer_that_stays_blank_is_named(server, content):
    server.respond = lambda request: completion(content)
    assert failure(server).kind == Kind.BLANK


def test_passing_failures_are_retried(server):
    server.script = [
        refusal(429, "slow down"),
        Response("<html>Bad Gateway</html>", 502),
        completion("", "network_error"),
        completion(GOOD),
    ]
    assert ask(server) == "好"


@pytest.mark.parametrize("code", ["limit_requests", "insufficient_quota"])
def test_a_rate_limit_is_waited_out_for_more_than_a_minute(server, code):
    server.script = [refusal(429, "You exceeded your current quota", code)] * 9 + [completion(GOOD)]
    assert ask(server) == "好"


def test_once_a_whole_rate_window_has_passed_in_vain_no_call_waits_again(server):
    server.respond = lambda request: refusal(429, "No quota", "insufficient_quota")

    async def call_thrice():
        async with aclosing(Gateway(ModelConfigFactory.build(base_url=server.url))) as gateway:
            for _ in range(3):
                with pytest.raises(ModelFailure, match="余额"):
                    await gateway.chat([{"role": "user", "content": "?"}], usage=Usage())

    asyncio.run(call_thrice())
    assert len(server.requests) == 12


def test_a_retry_after_beyond_the_deadline_is_not_waited_for(server):
    server.respond = lambda request: refusal(429, "slow down", **{"Retry-After": "600"})
    assert failure(server).kind == Kind.RATE_LIMIT
    assert len(server.requests) == 1


def test_a_dripping_reply_meets_the_overall_deadline(server):
    server.script = [dripping()]
    assert failure(server, timeout_s=1).kind == Kind.TIMEOUT


def test_blank_lines_before_the_answer_are_harmless(server):
    server.script = [Response(iter(["\n", "\n", json.dumps(completion(GOOD).body)]))]
    assert ask(server) == "好"


@pytest.mark.parametrize("status", [200, 500])
def test_an_endless_reply_is_cut(server, status):
    server.script = [Response(iter([" " * 2**20] * 40), status)]
    assert failure(server).kind == Kind.TOO_LARGE


def test_a_redirect_is_not_followed(server):
    with Loopback() as elsewhere:
        server.script = [Response("", 307, {"Location": f"{elsewhere.url}/chat/completions"})]
        assert failure(server).kind == Kind.REDIRECT
        assert elsewhere.requests == []


def test_a_closed_port_is_named(server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        assert failure(server, base_url=url).kind == Kind.UNREACHABLE


@pytest.mark.parametrize("key", [KEY, ""])
def test_nothing_from_the_environment_reaches_the_request(server, monkeypatch, key):
    with Loopback() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("NO_PROXY", "")
        for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_API_KEY", "OPENAI_ADMIN_KEY"):
            monkeypatch.setenv(name, "ambient")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient\nAuthorization: ambient")
        server.script = [completion(GOOD)]
        ask(server, api_key=key)
    headers = server.requests[0].headers
    assert "ambient" not in str(headers)
    assert headers.get("authorization") == (f"Bearer {key}" if key else None)


def test_an_echoed_key_is_masked(server):
    server.script = [refusal(401, f"{'x' * 280} {KEY}"), completion({"verdict": KEY})]
    assert "sk-plant" not in str(failure(server))
    assert ask(server) == "***"


def test_an_invalid_answer_gets_one_repair_request(server):
    server.script = [completion('{"wrong": 1}'), completion(GOOD)]
    assert ask(server) == "好"
    repair = server.requests[1].body["messages"]
    assert [message["role"] for message in repair] == ["system", "user", "assistant", "user"]
    assert "verdict: Field required" in repair[-1]["content"]


def test_a_second_invalid_answer_is_final(server):
    server.respond = lambda request: completion("我觉得挺好")
    assert failure(server).kind == Kind.INVALID
    assert len(server.requests) == 2
