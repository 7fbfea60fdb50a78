"""What a runner is, and how any of them reports a tool call."""

import json
import uuid
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any, Protocol

from analysis.workspace.events import Json, tool_began, tool_ended
from analysis.workspace.models import Exchange
from config.lib.errors import Refusal
from config.lib.text import shorten

if TYPE_CHECKING:
    from analysis.workspace.tools import Toolbox


class Runner(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def label(self) -> str: ...

    @property
    def restriction(self) -> str:
        """Why only administrators may use it, or nothing."""

    def fault(self) -> str:
        """What is wrong with its set-up, or nothing. It calls no model and no program."""

    def run(self, exchange: Exchange, box: "Toolbox") -> Iterator[Json]:
        """Events, with `final` as the last. It returns soon after `box.stopped()` turns true."""


def calling(box: "Toolbox", name: str, arguments: Any) -> Generator[Json, None, Json]:
    """Yields the call's events, and returns its result, or its `error`."""
    call_id = uuid.uuid4().hex[:12]
    yield from tool_began(call_id, shorten(name, 60), arguments)
    try:
        result = box.call(name, arguments)
    except Refusal as refusal:
        result = {"error": str(refusal)}
    summary = result.get("error") or shorten(json.dumps(result, ensure_ascii=False), 1500)
    yield tool_ended(call_id, summary, ok="error" not in result)
    while box.made:
        made = box.made.pop(0)
        described = {
            "id": str(made.pk),
            "kind": made.kind,
            "title": made.title,
            "entry": made.entry,
        }
        sql = {"sql": made.content["sql"]} if made.kind == "sql" else {}
        yield {"type": "artifact", **described, **sql}
    return result
