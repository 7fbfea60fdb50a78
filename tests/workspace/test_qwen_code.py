"""The real Qwen Code, against a scripted model. Set TEST_QWEN to its program."""

import os

import pytest

from analysis.workspace.models import Artifact
from tests.support.analyst import calls, says
from tests.support.factories import imported, run
from tests.support.model_server import completion

pytestmark = pytest.mark.skipif(not os.environ.get("TEST_QWEN"), reason="TEST_QWEN is not set")


def scripted(request):
    if not request.body.get("stream"):
        return completion("{}")
    last = request.body["messages"][-1]
    if last["role"] != "tool" and "通过率" in str(last["content"])[-60:]:
        return calls("mcp__yanpan__run_metric", id="yanpan/metric/pass_rate")
    return says("一半", "通过。")


@pytest.mark.parametrize("kind", ["cli-json", "acp"])
def test_a_turn_calls_a_metric_and_the_next_remembers_it(command, ask, server, model, kind):
    imported([run(), run("failed")])
    server.respond = scripted
    preset = ("--preset", "qwen-code", "--model", model.name, "--timeout", "60")
    command("add_runner", "qwen", "--kind", kind, *preset, "--", os.environ["TEST_QWEN"])

    events = ask("通过率", "--runner", "qwen")
    conversation = events[0]["conversation_id"]
    assert events[-2]["text"] == "一半通过。"
    assert [e["name"] for e in events if e["type"] == "tool_start"] == ["run_metric"]
    assert (
        Artifact.objects.get(kind="result", conversation=conversation).content["rows"][0][1] == 0.5
    )
    offered = {t["function"]["name"] for r in server.requests for t in r.body.get("tools", ())}
    assert [name for name in offered if not name.startswith("mcp__yanpan__")] == []

    server.requests.clear()
    assert (
        ask("谢谢", "--runner", "qwen", "--conversation", conversation)[-2]["text"] == "一半通过。"
    )
    assert "result_id" in str([request.body["messages"] for request in server.requests])
