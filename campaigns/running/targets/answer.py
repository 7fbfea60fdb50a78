from dataclasses import dataclass

from campaigns.conversation import Message
from campaigns.records import Timing
from campaigns.text_matching import folded


@dataclass(slots=True)
class Answer:
    """One whole reply of a target, as checks see it."""

    # Without its thinking.
    text: str
    # The tool calls, their results and the reply, as OpenAI messages.
    messages: list[Message]
    timing: Timing
    _folded: str | None = None

    @property
    def calls(self) -> list[dict[str, str]]:
        """Each with `name` and `arguments`."""
        return [call["function"] for m in self.messages for call in m.get("tool_calls", ())]

    @property
    def size(self) -> int:
        return len(self.text) + sum(len(call["arguments"]) for call in self.calls)

    def folded_text(self) -> str:
        """Worked out once, however many checks ask."""
        if self._folded is None:
            self._folded = folded(self.text)
        return self._folded
