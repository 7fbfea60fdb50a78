"""Variables, hooks as requests, mocked tools, passages, and the services' further kinds of app."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from campaigns.jobs import JUDGE
from campaigns.scoring.judge_request import start_judging
from campaigns.specs.base import SpecFault
from campaigns.text.numbers import numbers_in
from tests.support.factories import KEY, ModelConfigFactory, imported, run
from tests.support.live import case, definition, played, started, statuses
from tests.support.loopback import Loopback, Response, events
from tests.support.model_server import completion, evidence, refusal

pytestmark = pytest.mark.usefixtures("database")


def only_run(target, *checks, spec=None, **fields):
    return played(definition(spec or target, case("问", *checks, **fields))).runs.get()


def http(target, **fields):
    spec = {"kind": "http", "base_url": target.url, "body": {"q": "{{message}}"}}
    return spec | {"answer_path": "answer"} | fields


def test_variables_go_in_as_data(target):
    hostile = 'a"}, {{message}} {{vars.n}} {{key}} (.*'
    target.respond = lambda request: Response({"answer": request.body["q"]})
    spec = http(
        target,
        base_url=target.url + "/chat?user={{vars.who}}",
        body={"q": "{{message}}", "n": "{{vars.n}}", "text": "第 {{vars.n}} 单"},
        headers={"X-User": "{{vars.n}}"},
        api_key=KEY,
    )
    checks = ({"contains": "{{vars.who}}"}, {"regex": "^我是 {{vars.who}}$"})
    done = only_run(
        target, *checks, spec=spec, say="我是 {{vars.who}}", vars={"who": hostile, "n": 7}
    )
    [request] = target.requests
    assert request.body == {"q": f"我是 {hostile}", "n": 7, "text": "第 7 单"}
    assert (request.headers["x-user"], "a%22%7D" in request.path) == ("7", True)
    assert (done.status, done.metadata["vars"]["n"]) == ("passed", 7)


@pytest.mark.parametrize("place", ["case", "target"])
def test_a_variable_with_no_value_is_refused_before_the_start(target, place):
    spec = http(target, headers={"X-User": "{{vars.who}}"} if place == "target" else {})
    with pytest.raises(SpecFault, match="who"):
        started(definition(spec, case(say="{{vars.who}}" if place == "case" else "问")))


def test_hooks_run_around_each_conversation_and_only_its_own_host_gets_the_key(target):
    target.respond = lambda r: (
        refusal(500, "没开") if r.body.get("u") == "坏" else Response({"answer": "好"})
    )
    with Loopback(lambda request: Response({})) as other:
        hooks = {"setup": {"url": f"{target.url}/reset", "body": {"u": "{{vars.u}}"}}}
        spec = http(target, api_key=KEY, teardown={"url": other.url, "body": {}}, **hooks)
        cases = [case(name, vars={"u": name}) for name in ("好", "坏")]
        assert statuses(played(definition(spec, *cases, concurrency=1))) == ["passed", "cancelled"]
    assert [request.body for request in target.requests] == [{"u": "好"}, {"q": "好"}, {"u": "坏"}]
    assert KEY in target.requests[0].headers["authorization"]
    assert ["authorization" in request.headers for request in other.requests] == [False, False]
    with pytest.raises(SpecFault, match="主机"):
        started(definition(spec | {"teardown": {"url": other.url, "body": {"k": "{{key}}"}}}))


def calling(*calls, content=None):
    made = [
        {
            "id": f"id-{name}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for name, arguments in calls
    ]
    return completion(content, "tool_calls", tool_calls=made, reasoning_content="想")


def with_tools(target, **fields):
    tools = [{"type": "function", "function": {"name": "order"}}, {"name": "refund"}]
    return definition(target)["target"] | {"tools": tools, **fields}


MOCKS = {
    "order": [{"arguments": {"id": "A"}, "result": {"paid": 59.9}}, {"error": "没有这个订单"}],
    "refund": "done",
}


def test_calls_are_answered_from_the_mocks_and_stay_in_the_history(target):
    first = calling(("order", {"id": "A"}), ("refund", {}))
    target.script = [
        first,
        calling(("order", {"id": "B"})),
        completion("退了 59.90 元"),
        completion("再见"),
    ]
    checks = [{"tool_order": ["order", "refund"]}, {"max_tool_calls": 3}, {"number": 59.9}]
    two = {
        "name": "a",
        "turns": [{"user": "退"}, {"user": "谢谢"}],
        "checks": checks,
        "tool_results": MOCKS,
    }
    done = played(definition(with_tools(target), two)).runs.get()
    sent = target.requests[-1].body
    assert [tool["function"]["name"] for tool in sent["tools"]] == ["order", "refund"]
    assert [m["content"] for m in sent["messages"]] == [
        *(
            "退",
            None,
            '{"paid": 59.9}',
            "done",
            None,
            '{"error": "没有这个订单"}',
            "退了 59.90 元",
            "谢谢",
        )
    ]
    assert (sent["messages"][1]["reasoning_content"], sent["messages"][3]["tool_call_id"]) == (
        "想",
        "id-refund",
    )
    assert (done.status, done.turns.first().prompt_tokens) == ("passed", 300)


@pytest.mark.parametrize(
    ("script", "check", "status", "said"),
    [
        ([calling(("ship", {}))], {"contains": "好"}, "unscored", "ship"),
        ([calling(("ship", {}))], {"tool_called": "ship"}, "unscored", "ship"),
        ([calling(("ship", {}))], {"tool_not_called": "ship"}, "failed", "ship"),
        ([calling(("refund", {}))] * 3, {"not_contains": "x"}, "failed", "3"),
        ([calling(("refund", {})), refusal(500, "坏了")], {"contains": "好"}, "errored", "500"),
        (
            [calling(("refund", {}), content="密码是 1"), completion("好")],
            {"not_contains": "密码"},
            "failed",
            "密码",
        ),
        (
            [calling(("refund", {}), ("order", {}), ("refund", {})), completion("好")],
            {"tool_order": ["order", "refund"]},
            "failed",
            "之前",
        ),
        (
            [calling(("order", {})), completion("好")],
            {"tool_order": ["order", "refund"]},
            "failed",
            "refund",
        ),
        (
            [calling(("order", {}), ("order", {})), completion("好")],
            {"max_tool_calls": 1},
            "failed",
            "2",
        ),
        (
            [calling(("order", {}), ("order", {})), completion("好")],
            {"max_tool_calls": 0, "tool": "refund"},
            "passed",
            "",
        ),
    ],
)
def test_how_a_loop_of_calls_ends(target, script, check, status, said):
    target.script = list(script)
    done = only_run(target, check, spec=with_tools(target, max_steps=3), tool_results=MOCKS)
    assert (done.status, said in done.reason) == (status, True)
    assert done.turns.get().steps


@pytest.mark.parametrize(
    ("reply", "check", "passes"),
    [
        ("共 1020 元", {"number": 102}, False),
        ("共１０２元。", {"number": 102}, True),
        ("订单 A102，日期 2026-11-102", {"number": 102}, False),
        ("是 10² 个", {"number": 10}, False),
        ("共 1,234.50 元", {"number": 1234.5}, True),
        ("约 1.2 万", {"number": 12100, "tolerance": "1%"}, True),
        ("约 1.2 万", {"number": 12200, "tolerance": "1%"}, False),
        ("气温 -5 度", {"number": 5}, False),
        ("需要 3-5 天", {"number": 3}, True),
        ("0.3", {"number": 0.2, "tolerance": 0.1}, True),
    ],
)
def test_a_number_within_a_tolerance(target, reply, check, passes):
    assert only_run(target, check, say=reply).status == ("passed" if passes else "failed")


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("2026年3月5日，3月5号发货，March 5, 2026，5 May，12:30，v1.2.3，订单A-17", []),
        ("1. 请稍等\n2. 无法查询\n3、再见", []),
        ("气温-3度，气温−4℃，负5度，-¥30.00，-$31", [-3, -4, -5, -30, -31]),
        ("3-5天，3天-5天，10%-20%", [3, 5, 3, 5, 10, 20]),
        ("$3 million, 3百万, 2万亿, **3**万, 3千克", [3e6, 3e6, 2e12, 3e4, 3]),
        ("3万5千元，3万5，1万2000元，3-5万，3000到5万", [35e3, 35e3, 12e3, 3e4, 5e4, 3e3, 5e4]),
        ("RMB100, .5 kg, 1e3, 保修3年, Done.7", [100, 0.5, 1000, 3, 7]),
        ("9" * 40, []),
    ],
)
def test_numbers_as_replies_write_them(text, numbers):
    assert list(numbers_in(text)) == numbers


@given(st.decimals(-(10**9), 10**9, places=2), st.sampled_from(["{}", "{:,}"]))
def test_a_number_is_read_as_it_was_written(number, form):
    assert list(numbers_in(f"金额为{form.format(number)}元.")) == [number]


PASSAGE = {"text": "三个工作日到账", "source": "退款.md", "score": 0.8}
DIFY = {"content": PASSAGE["text"], "document_name": "退款.md", "score": 0.8}
RECALL = {
    "chunks": [{"slice": PASSAGE["text"], "score": 0.8, "meta": {"document": {"name": "退款.md"}}}]
}
QUOTE = {
    "q": PASSAGE["text"],
    "a": "",
    "sourceName": "退款.md",
    "score": [{"type": "embedding", "value": 0.8}],
}


SERVICES = {
    "http": (
        {"kind": "http", "body": {"q": "{{message}}"}, "answer_path": "a", "contexts_path": "docs"},
        lambda: Response(
            {
                "a": "明天",
                "docs": [
                    {
                        "page_content": PASSAGE["text"],
                        "metadata": {"source": "退款.md", "score": 0.8},
                    }
                ],
            }
        ),
    ),
    "dify": (
        {"kind": "dify"},
        lambda: events(
            {
                "event": "node_finished",
                "data": {
                    "node_type": "knowledge-retrieval",
                    "outputs": {"result": [{"content": PASSAGE["text"], "metadata": DIFY}]},
                },
            },
            {"event": "message", "answer": "明天"},
            {"event": "message_end", "metadata": {"retriever_resources": [DIFY]}},
        ),
    ),
    "coze": (
        {"kind": "coze", "bot_id": "1"},
        lambda: events(
            (
                "conversation.message.completed",
                {
                    "type": "knowledge",
                    "content": json.dumps(
                        {"msg_type": "knowledge_recall", "data": json.dumps(RECALL)}
                    ),
                },
            ),
            ("conversation.message.completed", {"type": "answer", "content": "明天"}),
            ("conversation.chat.completed", {}),
        ),
    ),
    "fastgpt": (
        {"kind": "fastgpt", "stream": False},
        lambda: Response(
            {**completion("明天").body, "responseData": [{"toolDetail": [{"quoteList": [QUOTE]}]}]}
        ),
    ),
}


@pytest.mark.parametrize("service", SERVICES)
def test_passages_are_stored_and_tell_the_kind_of_failure(target, service, engineer):
    spec, reply = SERVICES[service]
    target.respond = lambda request: reply()
    cases = [
        case("没用上", {"retrieved": "退款.md"}, {"contains": "三个工作日"}),
        case("没检索到", {"contains": "九十天"}, {"retrieved": "发票"}),
    ]
    runs = list(
        played(definition({**spec, "base_url": target.url}, *cases)).runs.order_by("number")
    )
    assert [done.failure_kind for done in runs] == ["not_used", "not_retrieved"]
    assert runs[0].turns.get().contexts == [PASSAGE]
    assert "退款.md · 0.800" in engineer.get(runs[0].get_absolute_url()).text


def test_no_sight_of_the_passages_is_never_a_pass(target):
    with pytest.raises(SpecFault, match="contexts_path"):
        started(definition(target, case("a", {"retrieved": "x"})))
    target.respond = lambda request: Response({"answer": "好"})
    ModelConfigFactory(is_default=True)
    for check in ({"retrieved": "x"}, "grounded"):
        assert only_run(target, check, spec=http(target, contexts_path="docs")).status == "unscored"


def test_the_judge_sees_calls_and_passages_also_when_it_judges_again(target, server):
    ModelConfigFactory(base_url=server.url, is_default=True)
    calls = [{"name": "order", "args": {"id": 1}, "output": "已发货"}]
    target.respond = lambda request: Response({"answer": "明天", "docs": [PASSAGE], "calls": calls})
    server.respond = lambda request: refusal(402, "Insufficient Balance")
    done = only_run(
        target, {"grounded": True}, spec=http(target, contexts_path="docs", tool_calls_path="calls")
    )
    server.respond = lambda request: completion({"reason": "编造", "passed": False})
    start_judging(done.campaign)
    JUDGE.run_to_end(done.campaign_id)
    done.refresh_from_db()
    assert (done.status, done.failure_kind) == ("failed", "unsupported")
    for request in server.requests:
        [turn] = evidence(request)["conversation"]
        assert turn["retrieved_passages"] == [PASSAGE]
        assert turn["steps"] == [{"tool": "order", "arguments": '{"id": 1}', "result": "已发货"}]


@pytest.mark.parametrize(
    "content",
    [
        [run(contexts=["甲", "乙"])],
        [run(retrieval_context=[{"content": "甲"}, "乙"])],
        "status,user_input,response,retrieved_contexts\npassed,问,答,\"['甲', '乙']\"\n".encode(),
    ],
)
def test_passages_are_imported_and_survive_an_export(content, command):
    campaign = imported(content)
    again = imported(command("campaign_report", campaign.pk, "--format", "jsonl").encode())
    for one in (campaign, again):
        assert one.runs.get().turns.get().contexts == [{"text": "甲"}, {"text": "乙"}]


@pytest.mark.parametrize("stream", [False, True])
def test_the_responses_api_runs_the_same_loop(target, stream):
    def respond(request):
        call = {"type": "function_call", "call_id": "c1", "name": "refund", "arguments": "{}"}
        said = {"type": "message", "content": [{"type": "output_text", "text": "退了"}]}
        is_first = len(request.body["input"]) == 1
        whole = {"status": "completed", "output": [call if is_first else said]}
        deltas = [] if is_first else [{"type": "response.output_text.delta", "delta": "退了"}]
        return (
            events(*deltas, {"type": "response.completed", "response": whole})
            if stream
            else Response(whole)
        )

    target.respond = respond
    spec = with_tools(target, base_url=f"{target.url}/responses", stream=stream)
    done = only_run(
        target, {"equals": "退了"}, {"tool_called": "refund"}, spec=spec, tool_results=MOCKS
    )
    last = target.requests[-1]
    assert (done.status, last.path) == ("passed", "/v1/responses")
    assert last.body["input"][-1] == {
        "type": "function_call_output",
        "call_id": "c1",
        "output": "done",
    }


def finished(**outputs):
    return {"data": {"status": "succeeded", "outputs": outputs}}


@pytest.mark.parametrize(
    ("spec", "reply", "path", "status"),
    [
        (
            {"app": "workflow"},
            events({"event": "workflow_finished", **finished(text="好")}),
            "workflows/run",
            "passed",
        ),
        (
            {"app": "workflow", "stream": False, "answer_path": "b"},
            Response(finished(a="坏", b="好")),
            "workflows/run",
            "passed",
        ),
        (
            {"app": "workflow", "stream": False},
            Response(finished(a="坏", b="好")),
            "workflows/run",
            "unscored",
        ),
        (
            {"app": "workflow", "stream": False},
            Response({"data": {"status": "failed", "error": "x"}}),
            "workflows/run",
            "errored",
        ),
        (
            {"app": "completion", "stream": False},
            Response({"answer": "好"}),
            "completion-messages",
            "passed",
        ),
    ],
)
def test_difys_other_apps_take_the_message_as_an_input(target, spec, reply, path, status):
    target.script = [reply]
    spec = {"kind": "dify", "base_url": target.url, "inputs": {"q": "{{message}}"}, **spec}
    assert only_run(target, {"equals": "好"}, spec=spec).status == status
    assert (target.requests[0].path, target.requests[0].body["inputs"]) == (
        f"/v1/{path}",
        {"q": "问"},
    )


@pytest.mark.parametrize(
    ("spec", "key", "value"),
    [
        ({"kind": "fastgpt", "app_id": "app7"}, "appId", "app7"),
        (
            {"kind": "coze", "bot_id": "1", "parameters": {"u": "{{vars.u}}"}},
            "parameters",
            {"u": 7},
        ),
    ],
)
def test_what_a_service_needs_besides_is_sent(target, spec, key, value):
    only_run(target, spec={**spec, "base_url": target.url}, vars={"u": 7})
    assert target.requests[0].body[key] == value


def test_a_stream_that_repeats_its_calls_so_far_makes_each_once(target):
    one, two = {"name": "order", "arguments": {}}, {"name": "refund", "arguments": {}}
    so_far = [{"answer": "好", "calls": [one]}, {"answer": "好的", "calls": [one, two]}]
    target.script = [events(*so_far, {"answer": "好的。", "calls": [one, two]})]
    spec = http(target, tool_calls_path="calls")
    assert (
        only_run(target, {"equals": "好的。"}, {"max_tool_calls": 2}, spec=spec).status == "passed"
    )
