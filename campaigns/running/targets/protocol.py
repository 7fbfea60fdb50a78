"""What a kind of target describes: its request, and how to read its reply. It does no I/O."""

import json
import uuid
from dataclasses import dataclass, field
from typing import Any, ClassVar

from django.utils.translation import gettext as _

from campaigns.specs.target import TargetSpec


class TargetFailure(Exception):
    """The target gave no answer. `label` is the same for every failure of its kind."""

    def __init__(self, label: str, detail: object = "") -> None:
        super().__init__(label)
        self.label = label
        self.detail = detail if isinstance(detail, str) else json.dumps(detail, ensure_ascii=False)

    def __str__(self) -> str:
        return f"{self.label}: {self.detail}" if self.detail else self.label

    @classmethod
    def reported(cls, error: object) -> "TargetFailure":
        message = error.get("message") or error.get("msg") if isinstance(error, dict) else None
        return cls(_("The target reported an error"), message or error)


@dataclass(slots=True)
class ToolCall:
    name: str = ""
    arguments: str = ""
    result: str | None = None


@dataclass(slots=True)
class Reply:
    pieces: list[str] = field(default_factory=list)
    # By whatever id the service gives them.
    calls: dict[object, ToolCall] = field(default_factory=dict)
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    # Whether the service said that this is all. A stream without that was cut off.
    complete: bool = False

    def say(self, text: object) -> None:
        if text:
            self.pieces.append(as_text(text))

    def call(self, call_id: object) -> ToolCall:
        return self.calls.setdefault(call_id, ToolCall())

    def count(self, prompt: object, completion: object) -> None:
        self.prompt_tokens, self.completion_tokens = (
            n if isinstance(n, int) and 0 <= n < 2e9 else None for n in (prompt, completion)
        )


class Protocol:
    """One conversation with a target."""

    # What follows the base URL. Any part of it that the user included is not repeated.
    path: ClassVar[str] = ""
    streams_by_default: ClassVar[bool] = True

    def __init__(self, spec: TargetSpec, key: str) -> None:
        self.spec, self.key = spec, key
        self.stream = self.streams_by_default if spec.stream is None else spec.stream
        # Ours, and the one that the service gives.
        self.session_id = uuid.uuid4().hex
        self.conversation_id = ""

    def url(self) -> str:
        base, parts = self.spec.base_url.rstrip("/"), self.path.split("/")
        for end in range(len(parts), 1, -1):
            if base.endswith("/".join(parts[:end])):
                return "/".join([base, *parts[end:]])
        return base + self.path

    def body(self, history: list[dict[str, str]]) -> dict[str, Any]:
        """`history` is the conversation so far, and ends with the user's new message."""
        raise NotImplementedError

    def read_whole(self, data: Any, reply: Reply) -> None:
        raise NotImplementedError

    def read_event(self, name: str, data: Any, reply: Reply) -> None:
        """`data` is the event's JSON, or its text where it is not JSON."""
        raise NotImplementedError

    def values(self) -> dict[str, Any]:
        return {
            "key": self.key,
            "session_id": self.session_id,
            "conversation_id": self.conversation_id,
        }


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
