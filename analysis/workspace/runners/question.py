"""A question, cut into phrases. What no phrase covers was not understood."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from analysis.workspace.knowledge.entries import Entry
from analysis.workspace.knowledge.library import OWN
from analysis.workspace.knowledge.parameters import Bound, fill
from analysis.workspace.knowledge.search import folded
from analysis.workspace.models import Artifact
from analysis.workspace.runners import phrases
from analysis.workspace.runners.phrases import Phrase, Role
from analysis.workspace.tools import Toolbox

_PERIOD = {"since", "until"}


class Reading:
    """The question as one about this metric. `earlier` is the query that it may follow up."""

    def __init__(
        self,
        entry: Entry,
        question: str,
        box: Toolbox,
        earlier: Artifact | None = None,
        given: Mapping[str, str] | None = None,
    ) -> None:
        self.entry, self._box, self._text = entry, box, folded(question).replace("’", "'")
        self._base, self._earlier = box.library.base(entry.base), earlier
        self._has_capital_a = bool(re.search("(?<![A-Za-z])[AＡ](?![A-Za-z])", question))
        self.said: dict[str, str] = {}
        self._roles: set[Role] = set()
        self.bound = fill(entry.spec, self._base.source, box.context(entry) | dict(given or {}))
        # A value may change the options of later parameters, as a campaign does its scenarios.
        for _round in range(len(self.bound) + 1):
            before = self.bound
            self._read()
            values = box.context(entry) | self._carried() | self.said | dict(given or {})
            self.bound = fill(entry.spec, self._base.source, values)
            if all(one.choices == before[name].choices for name, one in self.bound.items()):
                break

    @property
    def values(self) -> dict[str, str]:
        return {name: one.text for name, one in self.bound.items()}

    @property
    def is_whole(self) -> bool:
        return not self.unread and not any(one.fault for one in self.bound.values())

    @property
    def names_its_base(self) -> bool:
        return Role.BASE in self._roles

    @property
    def changes_something(self) -> bool:
        return bool(self.said) or Role.OVERALL in self._roles

    def _carried(self) -> dict[str, str]:
        """With "物流呢" or "延迟呢", what the question does not change stays as it was."""
        earlier = self._earlier
        is_follow_up = Role.FOLLOW_UP in self._roles or (self.changes_something and not self.name)
        if not (earlier and is_follow_up and earlier.content["source"] == self.entry.base):
            return {}
        # A new period takes the place of both ends of the old one.
        replaced = {self.said.get("by"), *(_PERIOD if _PERIOD & self.said.keys() else ())}
        return {
            name: str(value)
            for name, value in earlier.content["parameters"].items()
            if name in self.bound and value != "" and name not in replaced
            if Role.OVERALL not in self._roles or name == "campaign"
        }

    def _read(self) -> None:
        by_span: dict[tuple[int, int], set[Phrase]] = defaultdict(set)
        for phrase in self._phrases():
            by_span[phrase.start, phrase.end].add(phrase)
        cover = _best_cover([_meaning(one, self.bound) for one in by_span.values()], self._text)
        words = [one for one in cover if self._text[one.start : one.end].strip()]
        names = [one for one in words if one.role is Role.METRIC]
        self.name = max((self._text[one.start : one.end] for one in names), key=len, default="")
        self.said, self._roles = {}, {one.role for one in words}
        is_read = [character == " " for character in self._text]
        for index, phrase in enumerate(words):
            # In "费用的 token", 费用 may be a scenario.
            has_twin = any(one.role is Role.VALUE for one in by_span[phrase.start, phrase.end])
            if phrase.role is Role.METRIC and has_twin and len(names) > 1 and not phrase.values:
                continue
            if phrase.role is Role.ARTICLE and self._has_capital_a:
                continue
            agrees = all(self.said.get(name, value) == value for name, value in phrase.values)
            if agrees and _fits(words, index):
                self.said |= phrase.values
                is_read[phrase.start : phrase.end] = [True] * (phrase.end - phrase.start)
        self.unread = _stretches(self._text, is_read)

    def _phrases(self) -> Iterator[Phrase]:
        text, entry, is_own = self._text, self.entry, self.entry.base == OWN
        yield from phrases.named(entry.names, text, Role.METRIC)
        yield from phrases.named(self._base.names, text, Role.BASE)
        yield from phrases.small_words(text, is_own=is_own)
        yield from phrases.periods(text, entry.spec)
        for name, bound in self.bound.items():
            if is_own and name == "campaign":
                is_from_report = self._box.conversation.campaign_id is not None
                subject = self._box.subject
                yield from phrases.campaigns(text, bound, subject, is_from_report=is_from_report)
            else:
                yield from phrases.choices(text, name, bound)


def _meaning(same_words: set[Phrase], bound: dict[str, Bound]) -> Phrase:
    by_rank = sorted(same_words, key=lambda one: (one.role is Role.BARE_NAME, one.role.value))
    first, roles = by_rank[0], {one.role for one in same_words}
    if first.role is Role.METRIC:  # pass^4 names the metric, and also chooses its k.
        values = (value for one in by_rank for value in one.values)
        return first._replace(
            values=tuple(v for v in values if bound[v[0]].parameter.type == "choice")
        )
    rivals = {one.values for one in same_words if one.role is first.role}
    is_also_a_word = roles - {Role.VALUE, Role.BARE_NAME, Role.BASE}
    if len(rivals) > 1 or (first.role is Role.VALUE and is_also_a_word):
        return first._replace(role=Role.DOUBT, values=())
    return first


def _best_cover(found: Iterable[Phrase], text: str) -> list[Phrase]:
    """The phrases that leave the least unread, then with the fewest bare names, then the fewest."""
    ending: dict[int, list[Phrase]] = defaultdict(list)
    for phrase in found:
        ending[phrase.end].append(phrase)
    costs, last = [(0, 0, 0)], list[Phrase | None]([None])
    for end in range(1, len(text) + 1):
        unread, bare, count = costs[-1]
        ways: list[tuple[tuple[int, int, int], Phrase | None]] = [((unread + 1, bare, count), None)]
        for phrase in ending[end]:
            unread, bare, count = costs[phrase.start]
            ways.append(((unread, bare + (phrase.role is Role.BARE_NAME), count + 1), phrase))
        cost, chosen = min(ways, key=lambda way: way[0])
        costs.append(cost)
        last.append(chosen)
    cover, end = [], len(text)
    while end:
        cover += [chosen] if (chosen := last[end]) else []
        end = chosen.start if chosen else end - 1
    return cover[::-1]


def _fits(words: list[Phrase], index: int) -> bool:
    """Some words are harmless only in some places."""
    before, after = words[max(index - 1, 0) : index], words[index + 1 : index + 2]
    match words[index].role:
        case Role.DOUBT:
            return False
        case Role.AND:  # "p50 and p95"
            return [one.role for one in before + after] == [Role.METRIC] * 2
        case Role.ARTICLE:  # "Show a trend". Anywhere else, it may be a variant's name.
            return bool(before) and any(one.role in (Role.METRIC, Role.SPLIT) for one in after)
        case Role.NOUN:  # "which agent"
            return all(one.role is not Role.WHICH for one in before)
        case Role.SPLIT:
            return any(name == "by" for one in words for name, _value in one.values)
        case Role.VERB:  # 订单查询 is not the scenario 订单.
            return all(name in ("by", "campaign") for one in before for name, _value in one.values)
    return True


def _stretches(text: str, is_read: list[bool]) -> list[str]:
    """Unread words that stand together are one stretch."""
    kept = (c if c == " " or not read else "" for c, read in zip(text, is_read, strict=True))
    found = ("".join(run).strip() for is_kept, run in groupby(kept, key=bool) if is_kept)
    return list(dict.fromkeys(filter(None, found)))


def addressed(entries: Iterable[Entry], question: str) -> tuple[Entry | None, str]:
    """The metric whose id the question holds, and the question without that id."""
    for entry in sorted(entries, key=lambda entry: -len(entry.id)):
        if entry.id in question:
            pattern = rf"(?<![\w-]){re.escape(entry.id)}(?![\w-])"
            if (rest := re.sub(pattern, " ", question, flags=re.ASCII)) != question:
                return entry, rest
    return None, question
