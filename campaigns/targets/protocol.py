"""What a kind of target describes: its request, and how to read its reply. It does no I/O."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, ClassVar, Self
from urllib.parse import quote

from django.utils.translation import gettext as _

from campaigns.runs.conversation import Message
from campaigns.runs.passages import Passage, as_passages
from campaigns.specs.placeholders import as_values, filled, filled_text
from campaigns.specs.target import TargetSpec
from modelconfigs.gateway import replies
from modelconfigs.gateway.failures import FINISH_REASONS, Kind
from modelconfigs.gateway.replies import as_text
from modelconfigs.gateway.thinking import Parts

# In place of a call's arguments, where the service tells of the call and not of them.
UNKNOWN_ARGUMENTS = "…"
RATE_LIMITED = 429
BUSY_STATUSES = (RATE_LIMITED, 502, 503, 504)


@dataclass(frozen=True)
class Busy:
    """A sign that the target cannot take requests just now, whatever they ask."""

    is_rate_limit: bool = False
    retry_after: float = 0


class TargetFailure(Exception):
    """The target gave no answer. `label` is the same for every failure of its kind."""

    def __init__(self, label: str, detail: object = "", busy: Busy | None = None) -> None:
        super().__init__(label)
        self.label, self.detail, self.busy = label, as_text(detail), busy

    def __str__(self) -> str:
        return f"{self.label}: {self.detail}" if self.detail else self.label

    @classmethod
    def reported(cls, error: object) -> Self:
        fields = error if isinstance(error, dict) else {}
        status = fields.get("status") or fields.get("code")
        busy = Busy(status == RATE_LIMITED) if status in BUSY_STATUSES else None
        message = fields.get("message") or fields.get("msg") or error
        return cls(_("The target reported an error"), message, busy)


class OurFault(Exception):
    """The call failed for a reason on our side, which must not be charged to the target."""

    def __init__(self, message: str, *, answered: bool = False) -> None:
        super().__init__(message)
        self.answered = answered


@dataclass(slots=True)
class Reply(replies.Reply):
    # Whether the service said that this is all. A stream without that was cut off.
    complete: bool = False
    passages: list[Passage] | None = None

    def retrieve(self, found: object) -> None:
        """Services may tell of one passage twice: in its node, and at the end."""
        if found is not None:
            every = (*(self.passages or ()), *as_passages(found))
            self.passages = list({(p["text"], p.get("source")): p for p in every}.values())

    def add_calls(self, made: Any) -> None:
        """OpenAI's tool calls, or plain ones with a name, arguments and perhaps a result."""
        for one in made if isinstance(made, list) else [made] if made else ():
            one = {"name": one} if isinstance(one, str) else one
            fields = one | one["function"] if isinstance(one.get("function"), dict) else one
            call = self.call(fields.get("id"))
            call.name = as_text(_first(fields, "name", "tool", "tool_name") or call.name)
            given = _first(fields, "arguments", "args", "input", "parameters")
            call.arguments = (
                call.arguments or UNKNOWN_ARGUMENTS if given is None else as_text(given)
            )
            if (result := _first(fields, "result", "output", "observation")) is not None:
                call.result = as_text(result)

    def ask_user(self, question: object) -> None:
        """The agent has stopped to wait for a person, and that is its reply."""
        self.say("\n" * bool(self.pieces) + as_text(question))
        self.complete = True

    def finished_parts(self) -> Parts:
        """Raises TargetFailure if the reply did not reach its end."""
        parts, reason = self.parts(), self.finish_reason or ""
        if reason in FINISH_REASONS:
            labels = {
                Kind.FILTERED: _("A content filter stopped the reply"),
                Kind.SERVER: _("The reply broke off"),
            }
            label = labels.get(FINISH_REASONS[reason], _("The reply was cut off"))
            said = f" · {parts.said}" if parts.said else ""
            raise TargetFailure(label, f"finish_reason: {reason}{said}")
        if reason == "tool_calls" and not self.calls:
            raise TargetFailure(_("The reply broke off"), "finish_reason: tool_calls")
        if parts.ends_in_thinking:
            raise TargetFailure(
                _("The reply ends inside its thinking"), parts.said or parts.thought
            )
        return parts


def _first(fields: dict[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


class Protocol:
    """One conversation with a target."""

    # What follows the base URL. Any part of it that the user included is not repeated.
    path = ""
    streams_by_default: ClassVar[bool] = True

    def __init__(self, spec: TargetSpec, key: str, variables: Mapping[str, Any]) -> None:
        self.spec, self.key, self.variables = spec, key, variables
        self.stream = self.streams_by_default if spec.stream is None else spec.stream
        # Ours, and the one that the service gives.
        self.session_id = uuid.uuid4().hex
        self.conversation_id = ""
        # Of the latest reply, to explain a failure.
        self.status: int | None = None
        self.reply_start = ""

    def url(self) -> str:
        return _address(self.filled_url(self.spec.base_url), self.path)

    def body(self, history: list[Message]) -> dict[str, Any]:
        """`history` is the conversation so far, and ends with the user's new message."""
        raise NotImplementedError

    def read_whole(self, data: Any, reply: Reply) -> None:
        raise NotImplementedError

    def read_event(self, name: str, data: Any, reply: Reply) -> None:
        """`data` is the event's JSON, or its text where it is not JSON."""
        raise NotImplementedError

    def end_stream(self, reply: Reply) -> None:
        """Called after the last event."""

    def values(self) -> dict[str, Any]:
        return {
            "key": self.key,
            "session_id": self.session_id,
            "conversation_id": self.conversation_id,
            **as_values(self.variables),
        }

    def filled_url(self, url: str) -> str:
        return filled_text(url, self.values(), partial(quote, safe="")) if "{{" in url else url

    def with_vars(self, template: Any, message: str | None = None) -> Any:
        """For a part that a service may show or store, and that therefore never gets the key."""
        values = as_values(self.variables) | {"session_id": self.session_id}
        return filled(template, values if message is None else values | {"message": message})


@lru_cache(maxsize=64)
def _address(base_url: str, path: str) -> str:
    address, mark, query = base_url.partition("?")
    base, parts = address.rstrip("/"), path.split("/")
    for end in range(len(parts), 1, -1):
        if base.endswith("/".join(parts[:end])):
            return "/".join([base, *parts[end:]]) + mark + query
    return base + path + mark + query
