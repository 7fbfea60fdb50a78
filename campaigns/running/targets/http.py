"""Any service that takes JSON by POST, described by a template and two paths."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from django.utils.translation import gettext as _

from campaigns.running.targets.protocol import Protocol, Reply, TargetFailure, as_text
from campaigns.specs.target import PLACEHOLDER


class Http(Protocol):
    def url(self) -> str:
        quoted = {name: quote(value, safe="") for name, value in self.values().items()}
        return str(filled(self.spec.base_url, quoted))

    def body(self, history: list[dict[str, str]]) -> dict[str, Any]:
        values = self.values() | {"message": history[-1]["content"], "messages": history}
        return dict(filled(self.spec.body, values))

    def read_whole(self, data: Any, reply: Reply) -> None:
        self._note_conversation(data)
        answer = at_path(data, self.spec.answer_path)
        if answer is None:
            raise TargetFailure(_("The reply has nothing at %s") % self.spec.answer_path, data)
        reply.pieces = [as_text(answer)]

    def read_event(self, name: str, data: Any, reply: Reply) -> None:
        if name == "error" or (isinstance(data, dict) and data.get("error")):
            raise TargetFailure.reported(data)
        self._note_conversation(data)
        if data != "[DONE]" and (piece := at_path(data, self.spec.answer_path)) is not None:
            reply.say(as_text(piece))
            # There is no agreed closing event. A broken connection still shows as one.
            reply.complete = True

    def _note_conversation(self, data: Any) -> None:
        if self.spec.conversation_id_path and (
            found := at_path(data, self.spec.conversation_id_path)
        ):
            self.conversation_id = as_text(found)


def filled(template: Any, values: dict[str, Any]) -> Any:
    """Filled after parsing, and in one pass, so that no value can change the structure."""
    if isinstance(template, dict):
        return {key: filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [filled(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if whole := PLACEHOLDER.fullmatch(template):
        return values[whole[1]]
    return PLACEHOLDER.sub(lambda match: as_text(values[match[1]]), template)


def at_path(data: Any, path: str) -> Any:
    """`data.items[0].text`, or None where that leads nowhere."""
    with suppress(LookupError, TypeError, ValueError):
        for step in re.findall(r"[^.\[\]]+", path.removeprefix("$")):
            data = data[int(step)] if isinstance(data, list) else data[step]
        return data
    return None
