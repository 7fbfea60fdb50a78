from dataclasses import dataclass

from campaigns.runs.conversation import Message
from campaigns.runs.records import Timing
from campaigns.text.look_alikes import folded, has_markup, rendered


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
    _folded: str | None = None
    _rendered: "Answer | None" = None

    @property
    def calls(self) -> list[dict[str, str]]:
        """Each with `name` and `arguments`."""
        return [call["function"] for m in self.messages for call in m.get("tool_calls", ())]

    @property
    def size(self) -> int:
        return len(self.text) + sum(len(call["arguments"]) for call in self.calls)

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
