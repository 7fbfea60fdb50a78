"""What a comparison could not see. Any of it fails the gate."""

from dataclasses import dataclass
from typing import Literal

from campaigns.reporting.comparison.sides import Results
from campaigns.reporting.gates import is_thinly_scored

SideName = Literal["base", "new"]


@dataclass(frozen=True)
class Gap:
    """Too few verdicts on one side: in all of it, in a scenario, or for a critical case."""

    side: SideName
    scored: int = 0
    runs: int = 0
    scenario: str | None = None
    variant: str | None = None
    case: str | None = None


def find_gaps(base: Results, new: Results) -> list[Gap]:
    return [*_gaps_in("new", new, base), *_gaps_in("base", base, new), *_lost_criticals(base, new)]


def _gaps_in(side: SideName, own: Results, other: Results) -> list[Gap]:
    gaps = []
    if is_thinly_scored(own.figures) or not own.figures["scored"]:
        gaps.append(Gap(side, own.figures["scored"], own.figures["runs"]))
    for (scenario, variant), part in other.strata.items():
        coverage = own.coverage([(scenario, variant)])
        # A scenario that the new side adds had no earlier result to lose.
        is_dropped = side == "new" and not coverage["runs"]
        if len(part.scored) and (is_dropped or is_thinly_scored(coverage)):
            gaps.append(Gap(side, coverage["scored"], coverage["runs"], scenario, variant or None))
    return gaps


def _lost_criticals(base: Results, new: Results) -> list[Gap]:
    """To drop a critical case is no way to make it hold."""
    return [
        Gap("new", scenario=case.scenario, variant=case.variant or None, case=str(case.name))
        for case in base.critical
        if case.name and case not in new.passes and case not in new.critical
    ]
