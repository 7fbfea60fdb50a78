"""Which rows of two tables are the same case, by their ids and their questions."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from django.db.models import QuerySet

from campaigns.models import Run
from campaigns.runs.case_identity import said_hash
from config.lib.text import one_line, shorten

NAME_LENGTH = 80


class Row(NamedTuple):
    number: int
    scenario: str
    case: str
    id: str
    # A hash of what the user said, or None where the row does not have it.
    question: int | None
    opening: str


Match = tuple[list[Row], list[Row]]


def rows_of(runs: QuerySet[Run], scenario_names: dict[int, str]) -> Iterator[Row]:
    columns = ("number", "scenario_id", "source_id", "case_name", "turns__user")
    turns = runs.order_by("number", "turns__number").values_list(*columns).iterator(5000)
    for (number, scenario, source_id, case), own in groupby(turns, itemgetter(0, 1, 2, 3)):
        said = one_line(" ".join(turn[4] or "" for turn in own))
        question, opening = said_hash([said]), shorten(said, NAME_LENGTH)
        yield Row(number, scenario_names[scenario], case, source_id or case, question, opening)


def shared_names(base: list[Row], new: list[Row]) -> tuple[dict[int, str], dict[int, str]]:
    """For each side, by run number, a name for each case that both have under no common name."""
    named = [{(row.scenario, row.case) for row in rows if row.case} for rows in (base, new)]
    common, taken = named[0] & named[1], named[0] | named[1]
    base, new = ([row for row in rows if row[1:3] not in common] for rows in (base, new))
    left, right = list(base), list(new)

    def take(key: Callable[[Row], Hashable]) -> list[Match]:
        groups: dict[Hashable, Match] = defaultdict(lambda: ([], []))
        for side, rows in enumerate((left, right)):
            for row in rows:
                if (found := key(row)) is not None:
                    groups[row.scenario, found][side].append(row)
        matches = [match for match in groups.values() if all(match)]
        for side, rows in enumerate((left, right)):
            matched = {row.number for match in matches for row in match[side]}
            rows[:] = [row for row in rows if row.number not in matched]
        return matches

    same = take(lambda row: (row.id, row.question) if row.id and row.question else None)
    asked = take(lambda row: row.question)
    # Ids say nothing once they have moved, as row numbers do when a sheet is sorted.
    moved = sum(bool(before[0].id and after[0].id) for before, after in asked)
    has_questions = all(any(row.question for row in rows) for rows in (base, new))
    numbers_hold = not has_questions or (not moved and len(same) >= min(len(left), len(right)))
    reworded = (
        take(lambda row: (row.id or None) if numbers_hold or not row.id.isdecimal() else None)
        if moved <= len(same)
        else []
    )

    names: tuple[dict[int, str], dict[int, str]] = ({}, {})
    unused = taken - common
    for match in (*same, *asked, *reworded):
        name = _name(match, taken, unused)
        for side, rows in enumerate(match):
            names[side].update((row.number, name) for row in rows)
    return names


def _name(match: Match, taken: set[tuple[str, str]], unused: set[tuple[str, str]]) -> str:
    first = match[0][0]
    if (given := first.case or match[1][0].case) and (first.scenario, given) in unused:
        unused.remove((first.scenario, given))
        return given
    ids = {row.id for rows in match for row in rows} - {""}
    name = ids.pop() if len(ids) == 1 else first.opening
    if (first.scenario, name) in taken:
        name = f"{name} #{first.number}"
    taken.add((first.scenario, name))
    return name
