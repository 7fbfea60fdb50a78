"""A reply as it is put together, and the one reader of OpenAI's chat format, whole or streamed."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from config.lib.text import joined
from modelconfigs.gateway.failures import FINISH_REASONS
from modelconfigs.gateway.thinking import Parts, split_thinking

# What reading a reply raises when it is not in the expected format.
MALFORMED = (LookupError, TypeError, AttributeError, RecursionError)


@dataclass(slots=True)
class ToolCall:
    name: str = ""
    arguments: str = ""
    id: str = ""
    result: str | None = None
    # A second name that the service has for the tool.
    alias: str = ""


@dataclass(slots=True)
class Reply:
    pieces: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    finish_reason: str | None = None
    is_refusal: bool = False
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    # The calls, by whatever the service uses to refer to them.
    _known: dict[object, ToolCall] = field(default_factory=dict)

    def say(self, text: object) -> None:
        if text:
            self.pieces.append(as_text(text))

    def think(self, text: object) -> None:
        if text:
            self.thoughts.append(as_text(text))

    def call(self, key: object = None) -> ToolCall:
        """The call with this key. It is a new one if there is no such call, or no key."""
        if key is None or key not in self._known:
            self.calls.append(ToolCall())
            self._known[key] = self.calls[-1]
        return self._known[key]

    def end(self, reason: object) -> None:
        """A later "stop" does not undo an earlier "length". Some servers write null as text."""
        is_cut = self.finish_reason is not None and self.finish_reason in FINISH_REASONS
        if reason and reason != "null" and not is_cut:
            self.finish_reason = as_text(reason).lower()

    def count(self, prompt: object, completion: object) -> None:
        self.prompt_tokens, self.completion_tokens = (
            n if isinstance(n, int) and 0 <= n < 2e9 else None for n in (prompt, completion)
        )

    def parts(self) -> Parts:
        parts = split_thinking(joined(self.pieces))
        thoughts = filter(None, (joined(self.thoughts), parts.thought))
        return parts._replace(thought="\n\n".join(thoughts))

    def read_completion(self, part: dict[str, Any]) -> None:
        """A whole completion, or one chunk of a stream. Raises one of MALFORMED."""
        if usage := part.get("usage"):
            self.count(usage.get("prompt_tokens"), usage.get("completion_tokens"))
        for choice in (part.get("choices") or [])[:1]:
            message = choice.get("delta") or choice.get("message") or {}
            self._read_text(message)
            legacy = (
                [{"function": message["function_call"]}] if message.get("function_call") else ()
            )
            for piece in message.get("tool_calls") or legacy:
                self._read_call(piece, is_whole="delta" not in choice)
            self.end(choice.get("finish_reason"))

    def _read_text(self, message: dict[str, Any]) -> None:
        self.think(message.get("reasoning_content") or message.get("reasoning"))
        self.is_refusal |= bool(message.get("refusal"))
        content = message.get("content") or message.get("refusal")
        if not isinstance(content, list):
            self.say(content)
            return
        for block in content:
            kind = block.get("type")
            if kind == "tool_use":
                self.calls.append(
                    ToolCall(as_text(block["name"]), as_text(block.get("input") or ""))
                )
            is_thought = kind in ("thinking", "reasoning")
            text = (block.get(kind) if is_thought else None) or block.get("text")
            (self.think if is_thought else self.say)(
                text.get("content") if isinstance(text, dict) else text
            )

    def _read_call(self, piece: dict[str, Any], *, is_whole: bool) -> None:
        """Servers may give parallel calls one index or none, and may repeat an id or a name."""
        function = piece.get("function") or piece.get("custom") or {}
        name, call_id = as_text(function.get("name") or ""), as_text(piece.get("id") or "")
        arguments = as_text(function.get("arguments") or function.get("input") or "")
        index = piece.get("index")
        call = self._known.get((index, call_id)) or self._known.get((index, ""))
        if call is None and not name and self.calls and index is None:
            call = self.calls[-1]
        if call and call.id and not (is_whole or call_id or call.arguments or name == call.name):
            call.name, name = call.name + name, ""  # The name itself comes in pieces.
        if is_whole or call is None or _opens_another(call, name, call_id, arguments):
            call = self.call()
        self._known[index, call_id] = self._known[index, ""] = call
        call.name, call.id = call.name or name, call.id or call_id
        call.arguments += arguments


def reported_error(part: dict[str, Any]) -> object:
    """Inside HTTP 200: a relay's `error`, MiniMax's `base_resp`, or a Responses API event."""
    if part.get("type") in ("error", "response.failed") or part.get("object") == "error":
        return (part.get("response") or part).get("error") or part
    match part:
        case {"base_resp": {"status_code": code} as error} if code:
            return error
        case {"choices": [{"error": error}, *_others]} if error:
            return error
    return part.get("error")


def _opens_another(call: ToolCall, name: str, call_id: str, arguments: str) -> bool:
    if not (name and call.name):
        return False
    if name != call.name or (call_id and call_id != call.id):
        return True
    if arguments.lstrip()[:1] in ("{", "") and call.arguments.rstrip().endswith("}"):
        with suppress(ValueError, RecursionError):
            json.loads(call.arguments)
            return bool(arguments) or not call_id
    return False


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
