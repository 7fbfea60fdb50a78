"""What a number in a sentence is about: the whole campaign, a scenario, a variant or a problem."""

import re
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from analysis.figures.cues import clause_start
from analysis.figures.known import KnownFigures
from analysis.figures.mentions import Mention, blanked

_OVERALL = re.compile(
    r"总体|整体|全局|总的?(?=通过率|失败率|可用)|(?:全部|所有)场景|(?:整个|本次|全)(?:活动|评测)"
    r"|overall|all scenarios|campaign|in total"
)
_HERE = re.compile(r"[本该此]场景|这一?个?场景|this scenario|\bhere\b")
# What may stand between a number and a name that follows it, as in "50% in Refunds".
_LEADS_ON = re.compile(r"\s*(?:\(|(?:[a-z]+ ){0,3}(?:in|for|on|of) (?:the )?)?[“\"「]?")
_PRONOUN = re.compile(r"\A\W*(?:它的?|其(?![中他它余次])|its?\b|their\b)")
# A scenario that the data does not have, or has under another name.
_UNKNOWN = re.compile(
    r"(?<![□」”\s])(?<![本该此个一同各有部])[」”]?场景(?=的?(?:通过率|失败率|可用))"
    r"|(?<=the )(?!same|\w+st\b|other)\w+ scenario"
)
_IN_ORDER = re.compile(r"分别|respectively")
_SHARED_TERMS = 2


class Name(NamedTuple):
    start: int
    end: int
    subjects: frozenset[str]
    # In quotes, or called a scenario. Otherwise "refund" may be only a word.
    is_marked: bool


class Subjects:
    """Those of one plain sentence."""

    def __init__(
        self, sentence: str, known: KnownFigures, about: Collection[str], previous: frozenset[str]
    ) -> None:
        """A number that names no subject is of the text's own, or of the previous sentence's."""
        self._known, self._usual = known, previous.union(about)
        self._lower = left = "".join(character.lower()[0] for character in sentence)
        self.names: list[Name] = []
        # Digits in a name, as in "gpt-4", are no figures.
        self.without_names = sentence
        for name in sorted((n for n in known.names if n in left), key=len, reverse=True):
            whole_word = rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])"
            for found in re.finditer(whole_word if name.isascii() else re.escape(name), left):
                start, end = found.span()
                is_marked = bool(re.match(r"[」”\"]|\s*(?:场景|scenario)", left[end:]))
                if is_marked or not name.replace(".", "").isdigit():
                    self.names.append(Name(start, end, frozenset(known.names[name]), is_marked))
                    left = blanked(left, start, end)
                    if any(map(str.isdigit, name)) or known.names[name] & known.titles.keys():
                        self.without_names = blanked(self.without_names, start, end)
        self.named = frozenset().union(*(name.subjects for name in self.names))
        wholes = frozenset(self.named & known.wholes or known.wholes)
        self.names += [Name(*found.span(), wholes, False) for found in _OVERALL.finditer(left)]
        here = (self._usual | self.named) - known.wholes
        self.names += [Name(*found.span(), here, True) for found in _HERE.finditer(left)]
        for pattern, meant in ((_PRONOUN, previous), (_UNKNOWN, frozenset({"unknown"}))):
            self.names += [
                Name(*found.span(), meant, True) for found in pattern.finditer(left) if meant
            ]
        self.names.sort(key=lambda name: name.start)
        self.all = self._usual.union(known.wholes, *(name.subjects for name in self.names))

    def choices(self, mention: Mention, siblings: list[Mention]) -> list[frozenset[str]]:
        """What it may be about, the likeliest first."""
        sentence, start = self._lower, clause_start(self._lower, mention.start)
        before = [name for name in self.names if name.end <= mention.start]
        if _IN_ORDER.search(sentence):
            listed = [name for name in before if name.subjects <= self.named][-len(siblings) :]
            if len(listed) == len(siblings):
                return [listed[siblings.index(mention)].subjects, self._usual]
        later = [name for name in self.names if name.start >= mention.end][:1]
        following = [
            n.subjects for n in later if _LEADS_ON.fullmatch(sentence, mention.end, n.start)
        ]
        earlier = [
            name.subjects if name.start >= start or name.is_marked else name.subjects | self._usual
            for name in reversed(before)
        ]
        return [*following, *earlier, self._usual]

    def causes(self, mention: Mention, since: int) -> frozenset[str]:
        """The problems and patterns that it may count: named, reworded, or the text's own."""
        titles, sentence = self._known.titles, self._lower
        around = (
            sentence[since : mention.start]
            + " "
            + re.split("[，,;、)]", sentence[mention.end :])[0]
        )
        words = _terms(around)
        shared = {subject: len(_terms(title) & words) for subject, title in titles.items()}
        most = max([*shared.values(), _SHARED_TERMS])
        named = [n for n in self.names if n.end <= mention.start and n.subjects & titles.keys()]
        if named and named[-1].start >= since:
            return named[-1].subjects
        reworded = {subject for subject, count in shared.items() if count == most}
        return frozenset(reworded | (self._usual & titles.keys())).union(
            *(name.subjects for name in named[-1:])
        )


def _terms(text: str) -> set[str]:
    chinese = (pairwise(run) for run in re.findall(r"[一-鿿]+", text))
    words = {word[:5] for word in re.findall(r"[a-z_]{4,}", text)}
    return words | {one + other for pairs in chinese for one, other in pairs}
