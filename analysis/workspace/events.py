"""A conversation's events: numbered with no gap, and folded into the parts of a message."""

from collections.abc import Iterable
from typing import Any

from django.db.models import F

from analysis.workspace.models import Conversation, Event, Exchange
from config.lib.text import storable

Json = dict[str, Any]


def store(exchange: Exchange, event: Json) -> None:
    """Call it in a transaction. The counter's row lock keeps writers in order."""
    counter = Conversation.objects.filter(pk=exchange.conversation_id)
    counter.update(last_seq=F("last_seq") + 1)
    seq = counter.values_list("last_seq", flat=True).get()
    data = storable({"seq": seq, **event})
    Event.objects.create(
        conversation_id=exchange.conversation_id, exchange=exchange, seq=seq, data=data
    )


def after(conversation_id: int, seq: int) -> list[Json]:
    later = Event.objects.filter(conversation_id=conversation_id, seq__gt=seq)
    return list(later.values_list("data", flat=True)[:1000])


def tool_began(call_id: str, name: str, arguments: Any) -> list[Json]:
    return [
        {"type": "tool_start", "call_id": call_id, "name": name},
        {"type": "tool_args", "call_id": call_id, "arguments": arguments},
    ]


def tool_ended(call_id: str, summary: str, *, ok: bool) -> Json:
    return {"type": "tool_result", "call_id": call_id, "ok": ok, "summary": summary}


def permission_answer(request_id: str, *, allowed: bool) -> Json:
    return {"type": "status", "status": "answered", "request_id": request_id, "allowed": allowed}


def folded(events: Iterable[Json]) -> list[Json]:
    parts: list[Json] = []
    tools: dict[str, Json] = {}
    for event in events:
        kind = event["type"].removesuffix("_delta")
        fields = {key: value for key, value in event.items() if key not in ("seq", "type")}
        if kind in ("text", "thought") and parts and parts[-1]["type"] == kind:
            parts[-1]["text"] += event["text"]
        elif kind in ("text", "thought", "artifact", "error"):
            parts.append({"type": kind, **fields})
        elif kind == "tool_start":
            tools[event["call_id"]] = {"type": "tool", **fields}
            parts.append(tools[event["call_id"]])
        elif kind in ("tool_args", "tool_result"):
            tools[event["call_id"]].update(fields)
        elif event.get("status") == "permission":
            tools[event["request_id"]] = {"type": "permission", **fields}
            parts.append(tools[event["request_id"]])
        elif event.get("status") == "answered":
            tools.get(event["request_id"], {}).setdefault("allowed", event["allowed"])
        elif kind == "final":
            parts.append({"type": kind, **fields, "text": ""})
    return parts
