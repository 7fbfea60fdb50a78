"""OpenAI's Responses API, translated to and from the chat format that the gateway speaks."""

from typing import Any

Json = dict[str, Any]

_ENDINGS = ("response.completed", "response.incomplete")


def as_request(chat: Json) -> Json:
    body = {key: value for key, value in chat.items() if key != "stream_options"}
    body["input"] = [item for message in body.pop("messages") for item in _items(message)]
    body.setdefault("store", False)
    if "tools" in body:
        body["tools"] = [
            {"type": "function", "strict": False, **tool["function"]} for tool in body["tools"]
        ]
    if wanted := body.pop("response_format", None):
        body["text"] = {"format": {"type": wanted["type"], **wanted.get("json_schema", {})}}
    if effort := body.pop("reasoning_effort", None):
        body["reasoning"] = {"effort": effort}
    for key in body.keys() & {"max_tokens", "max_completion_tokens"}:
        body["max_output_tokens"] = body.pop(key)
    return body


def as_chunks(part: Json) -> list[Json]:
    """From a whole response, or from one event of a stream."""
    match part.get("type"):
        case "response.output_text.delta":
            return [_chunk(content=part["delta"])]
        case "response.refusal.delta":
            return [_chunk(refusal=part["delta"])]
        case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
            return [_chunk(reasoning=part["delta"])]
        case kind if kind in _ENDINGS:
            return _ending(part["response"])
        case None:
            blocks = [
                block
                for item in part["output"]
                if item["type"] == "message"
                for block in item["content"]
            ]
            said = [_chunk(content=b.get("text"), refusal=b.get("refusal")) for b in blocks]
            return said + _ending(part)
    return []


def _items(message: Json) -> list[Json]:
    if message["role"] == "tool":
        result = {"call_id": message["tool_call_id"], "output": message["content"]}
        return [{"type": "function_call_output", **result}]
    said = [{"role": message["role"], "content": message["content"]}] if message["content"] else []
    return said + [
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in message.get("tool_calls", ())
    ]


def _ending(response: Json) -> list[Json]:
    calls = [
        {"id": item["call_id"], "function": item}
        for item in response["output"]
        if item["type"] == "function_call"
    ]
    cause = (response.get("incomplete_details") or {}).get("reason") or response["status"]
    finish = {"completed": "stop", "max_output_tokens": "length"}.get(cause, cause)
    used = response.get("usage") or {}
    usage = {
        "prompt_tokens": used.get("input_tokens"),
        "completion_tokens": used.get("output_tokens"),
    }
    return [
        {"choices": [{"message": {"tool_calls": calls}, "finish_reason": finish}], "usage": usage}
    ]


def _chunk(**delta: object) -> Json:
    return {"choices": [{"delta": delta}]}
