"""Which runs a model reads, and which it only assigns. The same runs give the same choice."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Q, QuerySet

from analysis.inputs.facts import Facts, in_turns
from analysis.inputs.signals import Signals, find_signals
from analysis.models.analysis import MOST_READ
from campaigns.models import Run
from campaigns.reporting.gates import is_thinly_scored
from campaigns.vocabulary import Critical, RunStatus

# Past so many unread failures, a random sample of this size is assigned.
MOST_ASSIGNED = 600
# Of conversations with no verdict, so many are searched for signals.
MOST_SEARCHED = 5000
# These leave the default reading some room for the other failures.
FIRST_CRITICAL, FIRST_PATTERNS = 45, 30
FLAGGED_SHARE = 1 / 6
TIME_SLICES = 6


class _Row(NamedTuple):
    id: int
    number: int
    scenario_id: int
    case: str
    pattern_id: str | None
    critical: str | None


@dataclass
class FailureSample:
    # Those that have a reply which failed a check. An error alone needs no reading.
    total: int = 0
    to_read: list[str] = field(default_factory=list)
    to_assign: list[str] = field(default_factory=list)
    # All that are to be assigned, and those to be read that came up in the same draw.
    drawn: list[str] = field(default_factory=list)


@dataclass
class ChatSample:
    """Of the conversations with no verdict."""

    total: int = 0
    drawn: list[str] = field(default_factory=list)
    flagged: list[str] = field(default_factory=list)
    signals: Signals | None = None


def choose(facts: Facts, limit: int) -> tuple[FailureSample, ChatSample]:
    """With both kinds of run, each may have half of the limit, and what the other leaves."""
    chats = _chats(facts)
    failures = _failures(facts, max(limit - chats.total, (limit + 1) // 2))
    room = limit - len(failures.to_read)
    flagged = in_turns(chats.signals.flagged) if chats.signals else []
    first = set(chats.drawn[:room])
    extra = [key for key in dict.fromkeys(flagged) if key not in first][: int(room * FLAGGED_SHARE)]
    chats.drawn, chats.flagged = chats.drawn[: room - len(extra)], extra
    return failures, chats


def signals_of(facts: Facts) -> Signals | None:
    return _chats(facts).signals


def _chats(facts: Facts) -> ChatSample:
    if not is_thinly_scored(facts.report["summary"]):
        return ChatSample()
    runs = facts.campaign.runs.filter(status=RunStatus.UNSCORED)
    total, rows = _draw(runs.filter(overruled__isnull=True), MOST_SEARCHED)
    ids = [row.id for row in rows]
    return ChatSample(total, list(map(str, ids)), signals=find_signals(ids, total) if ids else None)


def _failures(facts: Facts, limit: int) -> FailureSample:
    broke_a_check = Q(status=RunStatus.ERRORED, further_pattern_ids__isnull=False)
    runs = facts.campaign.runs.filter(Q(status=RunStatus.FAILED) | broke_a_check)
    total, drawn = _draw(runs, MOST_READ + MOST_ASSIGNED)
    # A draw from very many may miss what is rare or critical.
    examples = [key for pattern in facts.report["patterns"] for key in pattern["run_ids"][:1]]
    critical = runs.filter(critical=Critical.BROKEN).order_by("number")[:FIRST_CRITICAL]
    candidates = list(
        dict.fromkeys([*drawn, *_rows(runs.filter(pk__in=examples)), *_rows(critical)])
    )
    to_read = [str(row.id) for row in _spread(candidates, facts)[:limit]]
    sample, read = FailureSample(total, to_read), set(to_read)
    for key in (str(row.id) for row in drawn):
        if key not in read:
            if len(sample.to_assign) == MOST_ASSIGNED:
                break
            sample.to_assign.append(key)
        sample.drawn.append(key)
    return sample


def _draw(runs: QuerySet[Run], most: int) -> tuple[int, list[_Row]]:
    """How many there are, and some at random. A run's lot does not depend on the others."""
    import numpy as np  # It is slow to load, and most commands need none of it.

    numbers = np.fromiter(runs.values_list("number", flat=True).iterator(20_000), np.int64)
    lots = np.random.default_rng(0).random(numbers.max(initial=0) + 1)
    drawn = numbers[np.argsort(lots[numbers])[:most]].tolist()
    rows = {row.number: row for row in _rows(runs.filter(number__in=drawn))}
    return len(numbers), [rows[number] for number in drawn if number in rows]


def _rows(runs: QuerySet[Run]) -> list[_Row]:
    columns = ("pk", "number", "scenario_id", "case_name", "pattern_id", "critical")
    return [_Row(*row) for row in runs.values_list(*columns)]


def _spread(rows: list[_Row], facts: Facts) -> list[_Row]:
    """Critical ones, then one of each pattern, then each case once before any comes twice."""
    last = max((row.number for row in rows), default=0) + 1
    rows = _take_turns(rows, lambda row: row.number * TIME_SLICES // last)
    rows = _take_turns(rows, lambda row: (row.scenario_id, row.pattern_id))
    rows = _take_turns(rows, lambda row: (row.scenario_id, row.case or row.id))
    critical = [row for row in rows if row.critical == Critical.BROKEN][:FIRST_CRITICAL]
    first_of = {row.pattern_id: row for row in reversed(rows)}
    patterns = [first_of[key] for key in facts.patterns if key in first_of][:FIRST_PATTERNS]
    return list(dict.fromkeys([*critical, *patterns, *rows]))


def _take_turns(rows: list[_Row], kind_of: Callable[[_Row], Hashable]) -> list[_Row]:
    seen: Counter[Hashable] = Counter()

    def place(row: _Row) -> int:
        seen[kind := kind_of(row)] += 1
        return seen[kind]

    return sorted(rows, key=place)
