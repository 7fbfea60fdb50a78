"""From a cell to a run's status. What could mean two things is refused, never guessed."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from django.utils.translation import gettext as _

from campaigns.importing.flat.columns import (
    BLANKS,
    TRUTHS,
    VERDICTS,
    WRONG_OR_ERROR,
    true_means_passed,
    word,
)
from campaigns.importing.reading import Reading
from campaigns.vocabulary import RunStatus
from config.errors import Refusal
from config.text import shorten

# Settings of a logged request, which are true or false and judge nothing.
_REQUEST_FLAGS = {"stream", "store", "logprobs", "cached", "parallel_tool_calls", "n", "index"}


def is_verdict(value: Any) -> bool:
    return (text := word(value)) in VERDICTS or text in TRUTHS or text == WRONG_OR_ERROR


def looks_like_verdicts(column: str, values: list[Any]) -> bool:
    if column.rpartition(".")[2] in _REQUEST_FLAGS or not values:
        return False
    return sum(map(is_verdict, values)) >= 0.8 * len(values)


class Verdicts:
    def __init__(
        self,
        column: str,
        sample: list[Any],
        reading: Reading,
        number: Callable[[Any], float | None],
    ) -> None:
        self._has_opposite = "正确" in map(word, sample)
        self._column, self._reading, self._number = column, reading, number
        self._threshold = reading.options.pass_threshold
        self._passing = {word(value) for value in reading.options.pass_values}
        self._passing_truths = {TRUTHS[value] for value in self._passing if value in TRUTHS}
        self._is_score = column == reading.mapping.get("score")
        self._unscored: Counter[str] = Counter()
        self._failed: Counter[str] = Counter()
        self._any_passed = False

    def status(self, value: Any) -> RunStatus:
        text = word(value)
        status = self._given_pass_values(text) if self._passing else self._by_itself(text, value)
        self._any_passed |= status == RunStatus.PASSED
        if status == RunStatus.UNSCORED and text not in VERDICTS:
            self._unscored[str(value) if text else _("empty")] += 1
        return status

    def finish(self) -> None:
        if self._passing and not self._any_passed and not self._passing_truths:
            names = {"column": self._column, "values": ", ".join(sorted(self._passing))}
            raise Refusal(_("No cell of “%(column)s” is %(values)s. Check --pass-value.") % names)
        self._reading.note_counts(
            _("%(count)d runs are unscored, for their verdicts: %(values)s."), self._unscored
        )
        self._reading.note_counts(
            _("%(count)d runs count as failed, for their verdicts: %(values)s."), self._failed
        )

    def _given_pass_values(self, text: str) -> RunStatus:
        if text in self._passing or TRUTHS.get(text) in self._passing_truths:
            return RunStatus.PASSED
        if text in VERDICTS and VERDICTS[text] != RunStatus.PASSED:
            return VERDICTS[text]
        if self._passing_truths:
            return RunStatus.FAILED if text in TRUTHS else RunStatus.UNSCORED
        if text in BLANKS:
            return RunStatus.UNSCORED
        self._failed[text] += 1
        return RunStatus.FAILED

    def _by_itself(self, text: str, value: Any) -> RunStatus:
        names = {"column": self._column, "value": shorten(str(value), 40)}
        if text in BLANKS:
            return RunStatus.UNSCORED
        if text in VERDICTS:
            return VERDICTS[text]
        if text == WRONG_OR_ERROR and self._has_opposite:
            return RunStatus.FAILED
        if self._threshold is not None:
            return (
                RunStatus.PASSED
                if (self._number(value) or 0) >= self._threshold
                else RunStatus.FAILED
            )
        if text in TRUTHS and (self._is_score or true_means_passed(self._column)):
            return RunStatus.PASSED if TRUTHS[text] else RunStatus.FAILED
        if text in TRUTHS:
            raise Refusal(
                _(
                    "In “%(column)s”, %(value)s could mean passed or failed. Say which value "
                    "passes with --pass-value."
                )
                % names
            )
        if self._is_score or text.replace(".", "").replace(",", "").rstrip("%").isdecimal():
            raise Refusal(
                _(
                    "“%(column)s” holds the score %(value)s. Say from which score a run "
                    "passes with --pass-threshold."
                )
                % names
            )
        raise Refusal(
            _(
                "“%(value)s” in “%(column)s” is no known verdict. Correct it, or name the "
                "passing values with --pass-value."
            )
            % names
        )
