"""Any service that takes JSON by POST, described by a template and paths into its reply."""

import re
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import Any, NoReturn

from django.utils.translation import gettext as _

from campaigns.runs.conversation import Message
from campaigns.specs.placeholders import filled
from campaigns.targets.protocol import OurFault, Protocol, Reply, TargetFailure
from modelconfigs.gateway.replies import as_text

# An event's name or type, or a reply's status. A step that fails, such as a tool, is not meant.
_FAILED = re.compile(
    r"(?:(?:response|run|chat|message|stream|workflow|task)[._-])?(?:error|fail(?:ed|ure)|incomplete)",
    re.IGNORECASE,
)
_THINKING = ("think", "thinking", "thought", "reasoning")
# Two pieces that begin alike for this long are no coincidence.
_TELLING_LENGTH = 4


class Http(Protocol):
    def url(self) -> str:
        return self.filled_url(self.spec.base_url)

    def body(self, history: list[Message]) -> dict[str, Any]:
        # For each event that had calls, those calls.
        self._made: list[list[Any]] = []
        values = self.values() | {"message": history[-1]["content"], "messages": history}
        return dict(filled(self.spec.body, values))

    def read_whole(self, data: Any, reply: Reply) -> None:
        self._note_ending(data, reply)
        self._note_conversation(data)
        self._note_work(data, reply)
        reply.add_calls(self._made.pop() if self._made else None)
        answer = at_path(data, self.spec.answer_path)
        if answer is None and not reply.calls:
            raise TargetFailure(_("The reply has nothing at %s") % self.spec.answer_path, data)
        reply.pieces = [] if answer is None else [as_text(answer)]

    def read_event(self, name: str, data: Any, reply: Reply) -> None:
        if _FAILED.fullmatch(name) or (isinstance(data, dict) and data.get("error")):
            raise _failure(data)
        self._note_ending(data, reply)
        self._note_conversation(data)
        self._note_work(data, reply)
        if data != "[DONE]" and (piece := at_path(data, self.spec.answer_path)) is not None:
            kinds = (name, at_path(data, "type"), at_path(data, "event"))
            if any(kind in _THINKING for kind in kinds):
                reply.think(piece)
                return
            reply.say(as_text(piece))
            # There is no agreed closing event. A broken connection still shows as one.
            reply.complete = True

    def end_stream(self, reply: Reply) -> None:
        is_whole = self.spec.stream_text == "whole" or (
            self.spec.stream_text is None and _repeats_itself(reply.pieces)
        )
        if is_whole:
            del reply.pieces[:-1]
        # A stream may repeat its calls so far, as it may its text.
        grows = all(later[: len(one)] == one for one, later in pairwise(self._made))
        repeats = grows and (is_whole or len({*map(len, self._made)}) > 1)
        for made in self._made[-1:] if repeats else self._made:
            reply.add_calls(made)

    def _note_ending(self, data: Any, reply: Reply) -> None:
        """The ways in which services commonly say that a reply failed, or was cut off."""
        if not isinstance(data, dict):
            return
        # Where the whole reply is the answer, its fields are the agent's own words.
        marks = (data.get(key) for key in ("type", "event", "status"))
        has_failed = any(isinstance(mark, str) and _FAILED.fullmatch(mark) for mark in marks)
        if self.spec.answer_path and (
            has_failed or data.get("success") is False or data.get("code") in range(400, 600)
        ):
            raise _failure(data)
        for holder in ("", "choices[0].", "output.", "output.choices[0].", "data.", "delta."):
            for key in ("finish_reason", "stop_reason"):
                if isinstance(reason := at_path(data, holder + key), str):
                    reply.end(reason)

    def _note_work(self, data: Any, reply: Reply) -> None:
        if self.spec.contexts_path:
            reply.retrieve(at_path(data, self.spec.contexts_path))
        if self.spec.tool_calls_path and (made := at_path(data, self.spec.tool_calls_path)):
            self._made.append(made if isinstance(made, list) else [made])
            reply.complete = True

    def _note_conversation(self, data: Any) -> None:
        if self.spec.conversation_id_path and (
            found := at_path(data, self.spec.conversation_id_path)
        ):
            self.conversation_id = as_text(found)


def _failure(data: Any) -> TargetFailure:
    return TargetFailure.reported(at_path(data, "response.error") or at_path(data, "error") or data)


def _repeats_itself(pieces: list[str]) -> bool:
    """Whether the last piece is the whole text: each event repeats it so far, or the last does."""
    if len(pieces) > 2 and pieces[-1] == "".join(pieces[:-1]):
        return len(pieces[-1]) >= _TELLING_LENGTH or _ask_which()
    if len(pieces) < 2 or not all(later.startswith(one) for one, later in pairwise(pieces)):
        return False
    return len(set(pieces)) > 2 or len(pieces[0]) >= _TELLING_LENGTH or _ask_which()


def _ask_which() -> NoReturn:
    raise OurFault(
        _(
            "The stream's events may be pieces of the reply, or may repeat it. Set the target's "
            "stream_text to “pieces” or “whole”."
        ),
        answered=True,
    )


def at_path(data: Any, path: str) -> Any:
    """`data.items[0].text`, or None where that leads nowhere."""
    with suppress(LookupError, TypeError, ValueError):
        for step in _steps(path):
            data = data[int(step)] if isinstance(data, list) else data[step]
        return data
    return None


@lru_cache(maxsize=256)
def _steps(path: str) -> list[str]:
    return re.findall(r"[^.\[\]]+", path.removeprefix("$"))
