"""What a question names outright: a metric, values of its parameters, and what is left over."""

import re
from typing import Any, Self

from analysis.workspace.knowledge.entries import Choice, Entry, Parameter
from analysis.workspace.knowledge.parameters import bind, still_valid
from analysis.workspace.knowledge.search import FILLERS, folded, longest_mention
from analysis.workspace.models import Artifact
from analysis.workspace.tools import Toolbox, in_context

# Stands where the metric was named. A bar stands where other words were understood.
_METRIC = "§"
# Two characters just before it, unless they end a time such as 三个月.
_QUALIFIED = re.compile(rf"[\u4e00-\u9fff]{{2}}(?<![天日周月年度时点]){_METRIC}")
_DATE = re.compile(r"(\d{4})[-/年](\d\d?)[-/月](\d\d?)日?")
# Words that would change the figure. To ignore them would be to answer another question.
_NARROWING = re.compile(
    r"\d|[不未非]§|以外|之外|除了|排除|不含|之[前后]|以[前后]|上一?[个次]|对比|相比|比较|昨天|前天|[上本]周|本月"
    r"|\b(?:except|excluding|without|not|before|after|since|previous|compare|vs|yesterday)\b"
)
_A_SCOPE = re.compile(r"\w(?:的|场景)")
# These only say how much to show, and the answer shows at least that.
_AN_EXTENT = re.compile(
    r"(?:近|过去)\s*\w{1,2}\s*个月的?|(?:last|past) \w+ months|(?:top|前)\s*\d+"
)


class Reading:
    def __init__(
        self, entry: Entry, rest: str, box: Toolbox, earlier: dict[str, Any] | None = None
    ) -> None:
        self.entry, self._rest, self._box = entry, rest, box
        self._said: dict[str, str] = {}
        self._earlier = earlier or {}
        self._second_choices: list[str] = []
        # One date alone may be a start, an end or a whole day, so it is left unread.
        dates = sorted("{}-{:0>2}-{:0>2}".format(*found) for found in _DATE.findall(rest))
        self._period = dict(zip(("since", "until"), dates, strict=True)) if len(dates) == 2 else {}
        bound = bind(entry.spec, box.library.base(entry.base).source, {}, self._value)
        self.parameters = {name: str(one.value) for name, one in bound.items()}
        while again := longest_mention(entry.names, self._rest):
            self._take(again)

    @classmethod
    def of(cls, entry: Entry, question: str, box: Toolbox) -> Self | None:
        text = folded(question).replace(_METRIC, " ")
        if not (named := longest_mention(entry.names, text)):
            return None
        reading = cls(entry, text[: named.start()] + _METRIC + text[named.end() :], box)
        # "审核通过率" and "acquisition cost" are other metrics than the one that they end in.
        rest, is_one_word = (
            FILLERS.sub("|", reading._rest),
            named[0].isascii() and named[0].isalpha(),
        )
        return (
            None
            if _QUALIFIED.search(rest) or (is_one_word and re.search(f"[a-z] {_METRIC}", rest))
            else reading
        )

    @classmethod
    def continuing(cls, question: str, box: Toolbox) -> Self | None:
        """A question that only names other values, such as "按小时呢", is about the last metric."""
        last = box.conversation.artifacts.filter(kind=Artifact.Kind.SQL).last()
        if last is None or last.entry not in box.library.entries:
            return None
        reading = cls(
            box.library.entry(last.entry), folded(question), box, last.content["parameters"]
        )
        return reading if reading._said and not reading.unread else None

    @property
    def unread(self) -> list[str]:
        words = re.findall(r"\w[\w:. -]*\w|\d|[不未非](?=§)", FILLERS.sub("|", self._rest))
        return words + self._second_choices

    @property
    def is_narrower(self) -> bool:
        """Whether the question asks for something that the parameters cannot say."""
        rest = _AN_EXTENT.sub("|", self._rest)
        known = FILLERS.sub(
            lambda found: found[0] if found[0] in ("的", "场景") else "|", rest
        ).replace("场景的", "的")
        return bool(
            self._second_choices
            or _NARROWING.search(FILLERS.sub("|", rest))
            or _A_SCOPE.search(known)
        )

    def _value(self, name: str, parameter: Parameter, choices: list[Choice]) -> str | None:
        if name in self._period and parameter.type in ("date", "time"):
            self._rest = _DATE.sub("|", self._rest).replace("|到|", "|").replace("|至|", "|")
            is_an_end = (name, parameter.type) == ("until", "time")
            self._said[name] = self._period[name] + " 23:59:59" * is_an_end
        elif named := self._named(parameter, choices):
            self._take(named[0])
            self._said[name] = named[1].value
            while named := self._named(parameter, choices):
                if named[1].value != self._said[name]:
                    self._second_choices.append(named[0][0])
                self._take(named[0])
        earlier = {key: str(value) for key, value in self._earlier.items()}
        values = still_valid(self.entry.spec, earlier, earlier | self._said)
        return values.get(name, in_context(self._box, self.entry.base, name))

    def _named(
        self, parameter: Parameter, choices: list[Choice]
    ) -> tuple[re.Match[str], Choice] | None:
        said = [
            (found, choice)
            for choice in choices
            if choice.value and (found := longest_mention(_names(parameter, choice), self._rest))
        ]
        return max(said, key=lambda pair: len(pair[0][0]), default=None)

    def _take(self, found: re.Match[str]) -> None:
        self._rest = f"{self._rest[: found.start()]}|{self._rest[found.end() :]}"


def _names(parameter: Parameter, choice: Choice) -> list[str]:
    labels = [
        label
        for label in (choice.label.zh, choice.label.en)
        if len(label) > 1 and re.search(r"[^\W\d]", label)
    ]
    by_id = [
        f"{word} {mark}{choice.value}"
        for word in (parameter.label.zh, parameter.label.en)
        for mark in ("", "#")
    ]
    return [*labels, *choice.aliases, *(by_id if choice.value.isdecimal() else ())]
