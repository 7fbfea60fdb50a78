"""What particular providers and networks ask of the gateway, and of targets."""

import asyncio
import json
from contextlib import aclosing

import pytest
from openai.types import responses
from pydantic import TypeAdapter

from modelconfigs.gateway.client import Gateway
from modelconfigs.gateway.failures import Kind
from modelconfigs.gateway.usage import Usage
from tests.modelconfigs.test_gateway import GOOD, ask, failure
from tests.support.analyst import says
from tests.support.factories import KEY, ModelConfigFactory
from tests.support.live import definition, echo, played, statuses
from tests.support.loopback import Loopback, Response, events
from tests.support.model_server import completion, delta, refusal
from tests.support.network import private_ca, socks_proxy

CALL = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
HISTORY = [
    {"role": "system", "content": "规则"},
    {"role": "assistant", "content": "早先的回答"},
    {"role": "user", "content": "查 a@x.cn"},
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "找到了"},
]
USE_RESPONSES = "To use function tools, use /v1/responses or set reasoning_effort to 'none'."


def converse(server, usage=None):
    """The completion, and the text that was shown on the way."""
    shown = []

    async def call():
        async with aclosing(Gateway(ModelConfigFactory.build(base_url=server.url))) as gateway:
            return await gateway.converse(
                HISTORY,
                tools=[{"name": "find", "parameters": {}}],
                usage=usage or Usage(),
                on_delta=lambda kind, text: shown.append(text),
            )

    return asyncio.run(call()), "".join(shown)


def response(*output, status="completed", **fields):
    """Checked against the SDK's own type."""
    body = {"id": "r", "object": "response", "created_at": 1, "model": "m", "tools": []}
    body |= {"tool_choice": "auto", "parallel_tool_calls": True, "output": list(output)}
    return responses.Response(**body, status=status, **fields).to_dict()


def message(text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": content,
    }


def test_a_thinking_model_gets_reasoning_content_on_every_earlier_answer(server):
    def respond(request):
        answers = [m for m in request.body["messages"] if m["role"] == "assistant"]
        is_whole = all("reasoning_content" in answer for answer in answers)
        return (
            says("好") if is_whole else refusal(400, "The `reasoning_content` must be passed back")
        )

    server.respond = respond
    assert converse(server)[0].text == "好"


def test_a_placeholder_is_restored_even_when_it_is_streamed_in_pieces(server):
    pieces = [json.dumps(delta(content=p)) for p in ("写给 [EMA", "IL_1] \ud83d", "\ude00 [")]
    server.script = [events(*pieces, delta("stop"))]
    answer, shown = converse(server)
    assert answer.text == shown == "写给 a@x.cn 😀 ["


def test_a_model_that_has_only_the_responses_api_is_asked_there(server):
    server.script = [
        refusal(404, "This model is only supported in v1/responses."),
        Response(response(message(GOOD))),
    ]
    assert ask(server, extra_body={"max_tokens": 99}) == "好"
    path, body = server.requests[1].path, server.requests[1].body
    assert (path, body["max_output_tokens"], body["store"]) == ("/v1/responses", 99, False)
    assert body.keys() <= responses.ResponseCreateParams.__args__[0].__annotations__.keys()
    TypeAdapter(responses.ResponseTextConfig).validate_python(body["text"])


def test_tools_go_through_the_responses_api(server):
    call = {"type": "function_call", "call_id": "c2", "name": "find", "arguments": '"[EMAIL_1]"'}
    server.script = [
        refusal(400, USE_RESPONSES),
        events(
            {"type": "response.output_text.delta", "delta": "再查"},
            {"type": "response.completed", "response": response(message("再查"), call)},
        ),
    ]
    answer, shown = converse(server)
    assert (answer.text, shown) == ("再查", "再查")
    assert [(c.id, c.arguments) for c in answer.tool_calls] == [("c2", '"a@x.cn"')]
    body = server.requests[1].body
    responses.FunctionTool(**body["tools"][0])
    assert responses.ResponseFunctionToolCall(**body["input"][-2]).call_id == "c1"
    assert body["input"][-1] == {
        "type": "function_call_output",
        "call_id": "c1",
        "output": "找到了",
    }


def test_a_relay_without_the_responses_api_gets_tools_with_reasoning_off(server):
    server.script = [refusal(400, USE_RESPONSES), refusal(404, "no such path"), says("好")]
    assert converse(server)[0].text == "好"
    assert server.requests[2].body["reasoning_effort"] == "none"


def test_a_response_that_failed_or_was_cut_is_no_answer(server):
    cut = response(
        message(GOOD), status="incomplete", incomplete_details={"reason": "max_output_tokens"}
    )
    failed = {"type": "response.failed", "response": {"error": {"message": "content_filter"}}}
    server.script = [Response(cut), events(failed)]
    kinds = [failure(server, base_url=f"{server.url}/responses").kind for _ in range(2)]
    assert kinds == [Kind.TRUNCATED, Kind.FILTERED]


def test_an_azure_address_keeps_its_version_and_gets_its_own_header(database, server, target):
    tail = "/deployments/d/chat/completions?api-version=2025-04-01-preview"
    ModelConfigFactory.build(base_url=server.url + tail).full_clean()
    server.script = [completion(GOOD)]
    ask(server, base_url=server.url + tail)
    played(definition({"base_url": target.url + tail, "model": "m", "api_key": KEY}))
    for request in (server.requests[0], target.requests[0]):
        assert (request.path, request.headers["api-key"]) == (f"/v1{tail}", KEY)


def test_public_hosts_are_reached_through_a_socks_proxy(database, server, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    server.respond, address = lambda request: completion(GOOD), "http://service.example/v1"
    with socks_proxy(server.port) as (proxy, hosts):
        monkeypatch.setenv("all_proxy", proxy)
        # Only the proxy may look this name up.
        for module in ("modelconfigs.gateway.transport", "campaigns.targets.caller"):
            monkeypatch.setattr(f"{module}.resolves_to_forbidden", lambda _: asyncio.sleep(0))
        assert ask(server, base_url=address) == "好"
        assert statuses(played(definition({"base_url": address, "model": "m"}))) == ["passed"]
        assert hosts == ["service.example"] * 2
    assert statuses(played(definition({"base_url": address, "model": "m"}))) == ["cancelled"]


@pytest.mark.parametrize("trusted", [True, False])
def test_a_private_ca_is_trusted_once_it_is_named(database, server, tmp_path, monkeypatch, trusted):
    context, file = private_ca(tmp_path)
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(file))
    with Loopback(echo, tls=context) as service:
        run = played(definition(service)).runs.get()
        service.respond = lambda request: completion(GOOD)
        if trusted:
            assert (run.status, ask(service)) == ("passed", "好")
        else:
            assert "SSL_CERT_FILE" in run.reason
            assert failure(service).kind == Kind.UNREACHABLE
