"""How a rule ends when it does not hold."""

from dataclasses import dataclass

from campaigns.targets.answer import Answer
from campaigns.vocabulary import FailureKind


class NoVerdict(Exception):
    """The check itself could not be carried out."""


@dataclass(slots=True)
class Miss:
    kind: FailureKind
    reason: str
    # Which of the checked answers is at fault, where one is.
    index: int | None = None


Answers = list[Answer]
