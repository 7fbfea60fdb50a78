"""The documented adapters, on the real packages. Set TEST_FRAMEWORKS_PYTHON to an interpreter that
has openai-agents, langgraph, langchain and langchain-openai.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.support.live import as_file, case, definition
from tests.support.model_server import completion

PYTHON = os.environ.get("TEST_FRAMEWORKS_PYTHON")
ADAPTERS = Path(__file__).resolve().parents[2] / "docs" / "examples" / "adapters"

STATE = """
import os
CART = []
def reset(context): CART.clear()
def has_one(run): return CART == [run["vars"]["item"]]
def add_to_cart(item: str) -> str:
    'Adds an item, and says how many there are.'
    CART.append(item)
    return f"{len(CART)} in the cart"
"""
SHOPS = {
    "for_openai_agents.py": """
from agents import Agent, OpenAIChatCompletionsModel, function_tool, set_tracing_disabled
from openai import AsyncOpenAI
set_tracing_disabled(True)
client = AsyncOpenAI(base_url=os.environ["MODEL_URL"], api_key="none")
model = OpenAIChatCompletionsModel("m", client)
agent = Agent("shop", tools=[function_tool(add_to_cart)], model=model)
""",
    "for_langgraph.py": """
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
model = ChatOpenAI(model="m", base_url=os.environ["MODEL_URL"], api_key="none")
graph = create_agent(model, [add_to_cart])
""",
}


def model(request):
    last = request.body["messages"][-1]
    if last["role"] == "tool":
        return completion(f"Done: {last['content']}")
    function = {"name": "add_to_cart", "arguments": json.dumps({"item": last["content"]})}
    return completion(
        None, "tool_calls", tool_calls=[{"id": "c1", "type": "function", "function": function}]
    )


@pytest.mark.skipif(not PYTHON, reason="TEST_FRAMEWORKS_PYTHON is not set")
@pytest.mark.parametrize("adapter", SHOPS)
def test_a_stateful_case_passes_20_of_20_with_its_set_up(
    command, tmp_path, target, monkeypatch, adapter
):
    target.respond = model
    monkeypatch.setenv("MODEL_URL", target.url)
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    (tmp_path / "shop.py").write_text(STATE + SHOPS[adapter])
    assert len(Path(shutil.copy(ADAPTERS / adapter, tmp_path)).read_text().splitlines()) <= 15
    checks = [
        {"tool_called": "add_to_cart", "arguments": {"item": "{{vars.item}}"}},
        {"equals": "Done: 1 in the cart"},
        {"function": "shop.py:has_one"},
    ]
    stateful = case("add", *checks, say="{{vars.item}}", vars={"item": "tea"})

    def passed(**hooks):
        spec = {"kind": "python", "function": f"{adapter}:chat", "python": PYTHON, **hooks}
        file = as_file(tmp_path, definition(spec, stateful, repeats=20, concurrency=2))
        return command("run_campaign", file, "--format", "json")["summary"]["passed"]

    assert passed(setup="shop.py:reset") == 20
    assert passed() <= 2
