"""Which failure patterns are new, gone, larger or smaller on the new side."""

import math
from collections import Counter
from statistics import NormalDist
from typing import Literal, TypedDict

from campaigns.reporting import metrics
from campaigns.reporting.comparison.missing_evidence import Gap, SideName
from campaigns.reporting.comparison.pairing import Case, Stratum
from campaigns.reporting.comparison.sides import Results
from campaigns.reporting.patterns.failures import FailedRun
from campaigns.reporting.patterns.groups import Pattern, find_patterns
from config.lib.language import in_analysis_language

Change = Literal["new", "gone", "grew", "shrank", "same", "unknown"]


class Occurrences(TypedDict):
    count: int
    rate: float | None
    run_id: str | None


class PatternChange(TypedDict):
    label: str
    change: Change
    base: Occurrences
    new: Occurrences


def pattern_changes(
    base: Results, new: Results, strata: list[Stratum], gaps: list[Gap]
) -> list[PatternChange]:
    """Grouped together, so that the same fault in other words is still the same pattern."""
    with in_analysis_language():
        failures = base.failures() + new.failures()
        patterns = find_patterns(run for run, _case in failures)
    cases = {run.number: case for run, case in failures}
    judge = _Judge(base, new, strata, gaps, len(patterns))

    def described(pattern: Pattern) -> PatternChange:
        was = [run for run in pattern.runs if run.number < 0]
        now = [run for run in pattern.runs if run.number > 0]
        return {
            "label": pattern.label,
            "change": judge.change(*([cases[run.number] for run in runs] for runs in (was, now))),
            "base": _occurrences(was, base),
            "new": _occurrences(now, new),
        }

    return [described(pattern) for pattern in patterns]


def _occurrences(runs: list[FailedRun], side: Results) -> Occurrences:
    return {
        "count": len(runs),
        "rate": metrics.rate(len(runs), side.figures["scored"]),
        "run_id": str(runs[-1].id) if runs else None,
    }


class _Judge:
    """Names a pattern's change, from the case of each of its runs."""

    def __init__(
        self, base: Results, new: Results, strata: list[Stratum], gaps: list[Gap], patterns: int
    ) -> None:
        self._passes = {"base": base.passes, "new": new.passes}
        self._gaps = {(gap.side, gap.scenario, gap.variant) for gap in gaps if not gap.case}
        self._needed = NormalDist().inv_cdf(1 - 0.025 / max(patterns, 1))
        # For each stratum that is compared unpaired: its runs on each side, and its cases.
        self._groups = {
            (stratum.scenario, stratum.variant): (
                sum(base.passes[case][0] for case in stratum.base_only),
                sum(new.passes[case][0] for case in stratum.new_only),
                len(stratum.base_only) + len(stratum.new_only),
            )
            for stratum in strata
            if stratum.is_unpaired
        }

    def change(self, was: list[Case], now: list[Case]) -> Change:
        if self._is_thin("base") or (self._is_thin("new") and was):
            return "unknown"
        if not was and any(self._is_seen(case, "base") for case in now):
            return "new"
        is_all_seen = all(self._is_seen(case, "new") for case in was)
        if not now and is_all_seen:
            return "gone"
        excess, variance = self._excess(was, now)
        if abs(excess) - 0.5 > self._needed * math.sqrt(variance):
            return "grew" if excess > 0 else "shrank"
        is_compared = any(map(self._cell, was)) and any(map(self._cell, now))
        return "same" if is_compared else "unknown"

    def _is_thin(self, side: SideName, case: Case | None = None) -> bool:
        place = (case.scenario, case.variant or None) if case else (None, None)
        return (side, *place) in self._gaps

    def _is_seen(self, case: Case, side: SideName) -> bool:
        """Whether that side could have shown a failure of this case."""
        if self._is_thin(side, case):
            return False
        is_unnamed = isinstance(case.name, int)
        return case[:2] in self._groups if is_unnamed else case in self._passes[side]

    def _cell(self, case: Case) -> Case | None:
        """What a run is compared within: its case, or its stratum under an empty name."""
        if self._gaps and (self._is_thin("base", case) or self._is_thin("new", case)):
            return None
        if case in self._passes["base"] and case in self._passes["new"]:
            return case
        return case._replace(name="") if case[:2] in self._groups else None

    def _excess(self, was: list[Case], now: list[Case]) -> tuple[float, float]:
        """The new side's runs beyond its share in each cell, and the variance of that sum."""
        before, after = Counter(map(self._cell, was)), Counter(map(self._cell, now))
        excess = variance = 0.0
        for cell, count in (before + after).items():
            if cell is None:
                continue
            if cell.name:
                base, new, repeats = (
                    self._passes["base"][cell][0],
                    self._passes["new"][cell][0],
                    1.0,
                )
            else:
                base, new, cases = self._groups[cell[:2]]
                repeats = (base + new) / cases
            runs, share = base + new, new / (base + new)
            excess += after[cell] - count * share
            variance += repeats * count * share * (1 - share) * (runs - count) / (runs - 1)
        return excess, variance
