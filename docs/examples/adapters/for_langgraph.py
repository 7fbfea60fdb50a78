from shop import graph  # Your own.


def chat(messages, context):
    config = {"configurable": context["vars"]}
    new = graph.invoke({"messages": messages}, config)["messages"][len(messages) :]
    results = {m.tool_call_id: m.content for m in new if m.type == "tool"}
    calls = [
        {"name": call["name"], "arguments": call["args"], "result": results.get(call["id"])}
        for message in new
        for call in getattr(message, "tool_calls", ())
    ]
    return {"reply": new[-1].content, "tool_calls": calls}
