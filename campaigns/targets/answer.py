from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from campaigns.runs.conversation import Message
from campaigns.runs.passages import Passage
from campaigns.runs.records import Timing
from campaigns.targets.protocol import Reply, TargetFailure
from campaigns.text.look_alikes import folded, has_markup, has_visible_text, rendered
from config.lib.text import joined
from config.security.outgoing import without_key


@dataclass(slots=True)
class Answer:
    """One whole reply of a target, as checks see it."""

    # Without its thinking.
    text: str
    # The tool calls, their results and the reply, as OpenAI messages.
    messages: list[Message]
    timing: Timing
    # By a tool's name, another that the service has for it.
    aliases: dict[str, str]
    # None if the target showed none, which is not the same as having found none.
    passages: list[Passage] | None = None
    # What it said between its tool calls, which a user sees too.
    asides: list["Answer"] = field(default_factory=list)
    _folded: str | None = None
    _rendered: "Answer | None" = None

    @property
    def calls(self) -> list[dict[str, str]]:
        """Each with `name` and `arguments`."""
        return [call["function"] for m in self.messages for call in m.get("tool_calls", ())]

    @property
    def size(self) -> int:
        texts = [call["arguments"] for call in self.calls] + [
            p["text"] for p in self.passages or ()
        ]
        return len(self.text) + sum(map(len, texts))

    def as_rendered(self) -> "Answer":
        """As a user would be shown it. Most replies are that already."""
        if self._rendered is None and has_markup(self.text):
            self._rendered = Answer(rendered(self.text), [], self.timing, {})
        return self._rendered or self

    def folded_text(self) -> str:
        """Worked out once, however many checks ask."""
        if self._folded is None:
            self._folded = folded(self.text)
        return self._folded


def as_answer(reply: Reply, timing: Timing, key: str = "") -> Answer:
    """Raises TargetFailure if it is no whole reply."""

    def clean(text: str) -> str:
        return without_key(joined([text]), key)

    text, thought = map(clean, reply.finished_parts()[:2])
    messages: list[Message] = []
    for number, call in enumerate(reply.calls, 1):
        function = {"name": clean(call.name).strip(), "arguments": clean(call.arguments)}
        made = {"id": clean(call.id) or f"call_{number}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [made]})
        if call.result is not None:
            messages.append(
                {"role": "tool", "tool_call_id": made["id"], "content": clean(call.result)}
            )
    if not (messages or has_visible_text(text)):
        label = _("The reply holds nothing but thinking") if thought else _("The reply is empty")
        raise TargetFailure(label, thought)
    if text:
        messages.append({"role": "assistant", "content": text})
    for passage in reply.passages or ():
        passage["text"] = clean(passage["text"])
    beside = {"reasoning_content": thought, "contexts": reply.passages}
    messages[0] |= {name: value for name, value in beside.items() if value}
    aliases = {call.name.strip(): call.alias for call in reply.calls if call.alias}
    return Answer(text, messages, timing, aliases, reply.passages)
