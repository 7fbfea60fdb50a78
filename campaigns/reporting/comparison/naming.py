"""One name for each scenario and case that two campaigns share, whatever each called it."""

from collections import Counter
from dataclasses import dataclass
from typing import TypedDict

from django.db.models import QuerySet

from campaigns.models import Campaign, Run
from campaigns.reporting.comparison.row_matching import rows_of, shared_names
from campaigns.runs.case_identity import CaseKey, Cases, counterparts
from campaigns.text.names import Spellings


@dataclass
class Naming:
    """What one side's scenarios and cases are called in a comparison."""

    # By id.
    scenarios: dict[int, str]
    # By run number, for the runs whose case goes by another name than its own.
    cases: dict[int, str]


class ChangedCase(TypedDict):
    scenario: str
    case: str
    # None if it was not renamed.
    former_name: str | None
    content_changed: bool


def namings(
    campaigns: tuple[Campaign, Campaign], runs: tuple[QuerySet[Run], QuerySet[Run]]
) -> tuple[Naming, Naming, list[ChangedCase]]:
    """The base comes first. Where names differ, its cases take the new side's."""
    base, new = map(Cases, campaigns)
    spelled = Spellings(tuple(new.scenario_names.values()))
    was, now = Naming(base.scenario_names, {}), Naming(new.scenario_names, {})
    # Two scenarios of one campaign stay two, however alike their names.
    if len(set(map(spelled, was.scenarios.values()))) == len(was.scenarios):
        was.scenarios = {pk: spelled(name) for pk, name in was.scenarios.items()}
    if campaigns[0].source == campaigns[1].source == "table":
        rows = (
            list(rows_of(*side)) for side in zip(runs, (was.scenarios, now.scenarios), strict=True)
        )
        was.cases, now.cases = shared_names(*rows)
        return was, now, []
    if campaigns[0] == campaigns[1] or not ((base.defined and new.defined) or _differ(runs)):
        return was, now, []

    named = (
        {key: m for key, m in c.marks.items() if isinstance(key.name, str)} for c in (base, new)
    )
    pairs = counterparts(*named)
    _follow_scenarios(pairs, was, now)
    pairs = {a: b for a, b in pairs.items() if was.scenarios[a[0]] == now.scenarios[b[0]]}
    # A name that a dropped case still has in the base cannot be given to another.
    dropped = base.marks.keys() - pairs.keys()
    renamed = {
        a: str(b.name)
        for a, b in pairs.items()
        if b.name != a.name and (a[0], b.name) not in dropped
    }
    numbered = runs[0].values_list("number", "scenario_id", "case_name") if renamed else ()
    was.cases = {n: name for n, pk, own in numbered if (name := renamed.get(CaseKey(pk, own)))}
    changes: list[ChangedCase] = [
        {
            "scenario": now.scenarios[b.scenario_id],
            "case": str(b.name),
            "former_name": str(a.name) if a in renamed else None,
            "content_changed": bool(base.defined and new.defined)
            and base.marks[a].content != new.marks[b].content,
        }
        for a, b in pairs.items()
    ]
    return was, now, [c for c in changes if c["former_name"] or c["content_changed"]]


def _differ(runs: tuple[QuerySet[Run], QuerySet[Run]]) -> bool:
    """Whether each side has a case that the other lacks, so that one may be a rename."""
    base, new = (
        set(side.exclude(case_name="").values_list("case_name").distinct()) for side in runs
    )
    return bool(base - new and new - base)


def _follow_scenarios(pairs: dict[CaseKey, CaseKey], was: Naming, now: Naming) -> None:
    """A scenario was renamed if its name is gone, and its cases are in one that is new."""
    moves = Counter((a.scenario_id, b.scenario_id) for a, b in pairs.items())
    gone = set(was.scenarios.values()) - set(now.scenarios.values())
    fresh = set(now.scenarios.values()) - set(was.scenarios.values())
    for (old, new), _count in moves.most_common():
        if was.scenarios[old] in gone and now.scenarios[new] in fresh:
            was.scenarios[old] = now.scenarios[new]
            fresh.remove(now.scenarios[new])
