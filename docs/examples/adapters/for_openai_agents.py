from agents import Runner
from shop import agent  # Your own.


async def chat(messages, context):
    result = await Runner.run(agent, messages, context=context["vars"])
    items = [item.to_input_item() for item in result.new_items]
    results = {i["call_id"]: i["output"] for i in items if i.get("type") == "function_call_output"}
    calls = [
        {"name": i["name"], "arguments": i["arguments"], "result": results.get(i["call_id"])}
        for i in items
        if i.get("type") == "function_call"
    ]
    return {"reply": result.final_output, "tool_calls": calls}
