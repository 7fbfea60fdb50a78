"""From a provider's JSON to the answer's text, and from that text to the JSON asked for."""

import json
import re
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from config.text import storable
from modelconfigs.gateway.failures import Kind, ModelFailure

_OBJECT_START = re.compile(r'\{\s*"')
_THINKING_END = "</think>"
# Bounds the work on an answer that is nothing but broken fragments.
_MAX_FRAGMENTS = 200


class _Message(BaseModel):
    # Thinking in `reasoning_content` or `reasoning` is no part of the answer, and is not read.
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None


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
class Reply:
    text: str = ""
    finish_reason: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0


def read_reply(raw_parts: list[dict[str, Any]]) -> Reply:
    try:
        parts = [_Part.model_validate(storable(part)) for part in raw_parts]
    except (ValidationError, RecursionError):
        raise ModelFailure(Kind.NOT_AN_API) from None
    if len(parts) == 1 and not parts[0].choices:
        raise ModelFailure(Kind.NOT_AN_API, "no choices")

    reply, pieces = Reply(), []
    for part in parts:
        if part.usage:
            reply.prompt_tokens = part.usage.prompt_tokens or 0
            reply.completion_tokens = part.usage.completion_tokens or 0
        for choice in (part.choices or [])[:1]:
            message = choice.delta or choice.message or _Message()
            if isinstance(message.content, list):
                pieces += [str(block.get("text") or "") for block in message.content]
            else:
                pieces.append(message.content or "")
            if reply.finish_reason != "content_filter":
                finish = "content_filter" if message.refusal else choice.finish_reason
                reply.finish_reason = finish or reply.finish_reason
    reply.text = without_thinking("".join(pieces))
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
