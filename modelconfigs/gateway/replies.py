"""From a provider's JSON to the answer's text, and from that text to the JSON asked for."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

from config.text import storable
from modelconfigs.gateway.failures import Kind, ModelFailure

_OBJECT_START = re.compile(r'\{\s*"')
_THINKING_END = "</think>"
# Bounds the work on an answer that is nothing but broken fragments.
_MAX_FRAGMENTS = 200


class _Function(BaseModel):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _ToolCall(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function = _Function()


class _Message(BaseModel):
    reasoning_content: Any = None
    reasoning: Any = None
    tool_calls: list[_ToolCall] | None = None
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(str(block.get("text") or "") for block in self.content)
        return self.content or ""

    @property
    def thought(self) -> str:
        return next((t for t in (self.reasoning_content, self.reasoning) if isinstance(t, str)), "")


class _Choice(BaseModel):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None


class _Tokens(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Part(BaseModel):
    choices: list[_Choice] | None = None
    usage: _Tokens | None = None


@dataclass
class ToolCall:
    id: str
    name: str = ""
    arguments: str = ""


@dataclass
class Reply:
    text: str = ""
    thought: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    finish_reason: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0

    def as_message(self) -> dict[str, Any]:
        calls = [
            {
                "id": c.id,
                "type": "function",
                "function": {"name": c.name, "arguments": c.arguments or "{}"},
            }
            for c in self.tool_calls
        ]
        # Thinking models refuse a tool's result unless their reasoning comes back with the call.
        thought = {"reasoning_content": self.thought} if self.thought else {}
        return {"role": "assistant", "content": self.text, "tool_calls": calls, **thought}


class Deltas:
    """Passes on a stream's text and thinking as they come, a leading <think> block included."""

    def __init__(self, on_delta: Callable[[str, str], None]) -> None:
        self._on_delta, self._held, self._kind = on_delta, "", ""
        self.began = False

    def feed(self, raw_part: dict[str, Any]) -> None:
        for choice in (_parsed(raw_part).choices or [])[:1]:
            message = choice.delta or choice.message or _Message()
            self._send("thought", message.thought)
            self._held += message.text
            self._release(is_last=bool(choice.finish_reason))

    def _release(self, *, is_last: bool) -> None:
        if not self._kind:
            self._held = self._held.lstrip()
            if "<think>".startswith(self._held) and not is_last:
                return
            self._kind = "thought" if self._held.startswith("<think>") else "text"
            self._held = self._held.removeprefix("<think>")
        if self._kind == "thought":
            thought, closed, rest = self._held.partition(_THINKING_END)
            kept = 0 if closed or is_last else len(_THINKING_END)
            self._send("thought", thought[: max(len(thought) - kept, 0)])
            self._kind, self._held = (
                ("text", rest.lstrip()) if closed else ("thought", thought[-kept:])
            )
        if self._kind == "text":
            self._send("text", self._held)
            self._held = ""

    def _send(self, kind: str, text: str) -> None:
        if text:
            self.began = True
            self._on_delta(kind, text)


def _parsed(raw_part: dict[str, Any]) -> _Part:
    try:
        return _Part.model_validate(storable(raw_part))
    except (ValidationError, RecursionError):
        raise ModelFailure(Kind.NOT_AN_API) from None


def _add_call(calls: dict[object, ToolCall], piece: _ToolCall) -> None:
    """A stream sends a call in pieces with one index. Some servers give every call index 0."""
    last = [key for key in calls if isinstance(key, tuple) and key[0] == piece.index][-1:]
    is_new = piece.id or (piece.index is None and piece.function.name) or not last
    key = (piece.index, piece.id or len(calls)) if is_new else last[0]
    call = calls.setdefault(key, ToolCall(piece.id or f"call_{len(calls)}"))
    call.name = call.name or piece.function.name or ""
    given = piece.function.arguments
    call.arguments += json.dumps(given) if isinstance(given, dict) else given or ""


def read_reply(raw_parts: list[dict[str, Any]]) -> Reply:
    parts = [_parsed(part) for part in raw_parts]
    if len(parts) == 1 and not parts[0].choices:
        raise ModelFailure(Kind.NOT_AN_API, "no choices")

    reply, pieces, calls = Reply(), [], dict[object, ToolCall]()
    for part in parts:
        if part.usage:
            reply.prompt_tokens = part.usage.prompt_tokens or 0
            reply.completion_tokens = part.usage.completion_tokens or 0
        for choice in (part.choices or [])[:1]:
            message = choice.delta or choice.message or _Message()
            pieces.append(message.text)
            reply.thought += message.thought
            for piece in message.tool_calls or ():
                _add_call(calls, piece)
            if reply.finish_reason != "content_filter":
                finish = "content_filter" if message.refusal else choice.finish_reason
                reply.finish_reason = finish or reply.finish_reason
    reply.text, reply.tool_calls = without_thinking("".join(pieces)), list(calls.values())
    return reply


def without_thinking(text: str) -> str:
    text = text.strip()
    if text.startswith("<think>"):
        return text.partition(_THINKING_END)[2].strip()
    # vLLM may send the closing tag alone. Inside a JSON string, the tag is only quoted text.
    before, tag, after = text.partition(_THINKING_END)
    if tag and not any(start < len(before) < end for start, end, _ in _objects(text)):
        return after.strip()
    return text


def json_object(text: str) -> dict[str, Any]:
    """The largest JSON object in the text, whatever fences or remarks surround it."""
    found = _objects(text)
    if not found:
        raise ValueError("no JSON object")
    try:
        return dict(storable(max(found, key=lambda entry: entry[1] - entry[0])[2]))
    except RecursionError:
        raise ValueError("the answer is nested too deeply") from None


def _objects(text: str) -> list[tuple[int, int, dict[str, Any]]]:
    decoder = json.JSONDecoder(strict=False)  # Models put raw line breaks in strings.
    found, position = [], 0
    for _ in range(_MAX_FRAGMENTS):
        if not (match := _OBJECT_START.search(text, position)):
            break
        try:
            value, position = decoder.raw_decode(text, match.start())
            found.append((match.start(), position, value))
        except (ValueError, RecursionError):
            position = match.end()
    return found
