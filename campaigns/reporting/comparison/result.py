"""Did the fix work? Two campaigns, or two variants, side by side."""

import math
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from campaigns.reporting.comparison import sentences
from campaigns.reporting.comparison.changes import Basis, Changes, Finding, Verdict, find_changes
from campaigns.reporting.comparison.differences import difference
from campaigns.reporting.comparison.flips import flipped_cases
from campaigns.reporting.comparison.missing_evidence import Gap, find_gaps
from campaigns.reporting.comparison.naming import namings
from campaigns.reporting.comparison.pairing import Case, Counts, Stratum, joined, stratify
from campaigns.reporting.comparison.pattern_changes import pattern_changes
from campaigns.reporting.comparison.sides import Results, Side, StratumName, read_sides
from campaigns.reporting.critical_runs import critical_runs
from campaigns.reporting.gates import is_thinly_scored
from campaigns.reporting.report import heading
from campaigns.vocabulary import BREACHES, Critical
from config.lib.language import in_analysis_language

# A change of this many standard errors is found about four times in five.
VISIBLE_ERRORS = 3.25
# No exact test can tell fewer changed runs from chance.
VISIBLE_RUNS = 6


def compare(base_side: Side, new_side: Side, *, page: str | None = None) -> dict[str, Any]:
    """docs/comparing.md describes the result. With `page`, only its flipped cases cite runs."""
    was, now, changed = namings(
        (base_side.campaign, new_side.campaign), (base_side.runs, new_side.runs)
    )
    base, new = read_sides(base_side, new_side, was, now)
    passes, answers = stratify(base.passes, new.passes), stratify(base.answers, new.answers)
    gaps, critical = find_gaps(base, new), critical_runs(new_side.runs)
    found = find_changes(passes, answers)
    changes = Changes(_broken_criticals(base, new) + found.falls, _proven(found.rises, gaps))

    is_breached = any(critical[outcome] for outcome in BREACHES)
    obstacle = "missing_evidence" if gaps else "critical" if is_breached else None
    verdict = Verdict.INCONCLUSIVE if obstacle and not changes.falls else changes.verdict
    is_decided = verdict != Verdict.INCONCLUSIVE
    rows = _Rows(base, new, passes, changes)
    flipped = flipped_cases(base, new, passes, changes, page=page)
    broken = sum(case["change"] == Verdict.REGRESSED.value for case in flipped)
    result = {
        "verdict": verdict.value,
        "basis": (changes.falls or changes.rises)[0].basis.value if is_decided else None,
        "doubt": None if is_decided else _doubt(obstacle, passes),
        "critical": critical,
        "missing": [asdict(gap) for gap in gaps],
        "regressions": _listed(changes.falls),
        "improvements": _listed(changes.rises),
        "base": _described(base),
        "new": _described(new),
        "pass_rate": rows.whole(),
        "availability": _contrast(base.answers, new.answers, answers)
        | {"verdict": changes.verdict_on(Finding(Basis.AVAILABILITY)).value},
        "scenarios": rows.scenarios(),
        "variants": rows.variants(),
        "patterns": pattern_changes(base, new, passes, gaps),
        "changed_cases": changed,
        "flipped": flipped,
        "flipped_count": len(flipped),
        "broken_count": broken,
        "fixed_count": len(flipped) - broken,
    }
    with in_analysis_language():
        faults = sentences.gate_faults(result)
        explanation = sentences.explanation(result)
    return result | {"explanation": explanation, "gate": {"passed": not faults, "faults": faults}}


def _broken_criticals(base: Results, new: Results) -> list[Finding]:
    """One run is enough, since the user has declared that these are never flaky."""

    def held(case: Case) -> bool:
        if case in base.critical:
            return base.critical[case] == {Critical.HELD}
        # The base may be older than the declaration.
        return case in base.passes and base.passes[case][0] == base.passes[case][1]

    return [
        Finding.of_case(Basis.CRITICAL, case)
        for case, outcomes in new.critical.items()
        if Critical.BROKEN in outcomes and held(case)
    ]


def _proven(rises: list[Finding], gaps: list[Gap]) -> list[Finding]:
    """A rise over runs of which many are missing may only be the loss of the failures."""
    lacking = {gap.scenario for gap in gaps}
    if not lacking:
        return rises
    return [r for r in rises if r.scenario is not None and lacking.isdisjoint({r.scenario, None})]


def _doubt(obstacle: str | None, strata: list[Stratum]) -> dict[str, Any]:
    """Why there is no verdict. For noise, also what could go unseen and what would show it."""
    tables = joined(stratum.compared for stratum in strata)
    moved, visible, times = difference(tables), None, None
    if moved and not obstacle:
        runs = int(tables["trials"].sum(axis=0).min())
        visible = max(VISIBLE_ERRORS * moved.standard_error, VISIBLE_RUNS / runs)
        times = max(math.ceil((visible / moved.value) ** 2), 2) if moved.value else None
    return {
        "reason": obstacle or "noise",
        "visible_difference": visible and min(visible, 1.0),
        "times_the_runs": times,
    }


def _listed(findings: list[Finding]) -> list[dict[str, Any]]:
    return [
        finding._asdict() | {"basis": basis.value}
        for basis in Basis
        for finding in findings
        if finding.basis == basis
    ]


def _described(results: Results) -> dict[str, Any]:
    return {
        **heading(results.side.campaign),
        "variant": results.side.variant,
        "pools_variants": results.pools_variants,
        "summary": results.figures,
    }


def _contrast(before: Counts, after: Counts, strata: list[Stratum]) -> dict[str, Any]:
    """Where nothing can be compared, each side keeps its own rate."""
    moved = difference(joined(stratum.compared for stratum in strata))
    left_out = [stratum for stratum in strata if not stratum.is_unpaired]
    own = {
        "base": _totals(before, [case for stratum in left_out for case in stratum.base_only]),
        "new": _totals(after, [case for stratum in left_out for case in stratum.new_only]),
    }
    return {
        "base": moved.base if moved else own["base"]["rate"],
        "new": moved.new if moved else own["new"]["rate"],
        "difference": moved.value if moved else None,
        "difference_ci": moved.interval if moved else None,
        "paired_cases": sum(len(stratum.matched) for stratum in strata),
        "unpaired_cases": sum(
            len(stratum.base_only) + len(stratum.new_only)
            for stratum in strata
            if stratum.is_unpaired
        ),
        "unmatched": own,
    }


def _totals(counts: Counts, cases: list[Case]) -> dict[str, Any]:
    trials, hits = (sum(counts[case][column] for case in cases) for column in (0, 1))
    return {"cases": len(cases), "runs": trials, "rate": hits / trials if trials else None}


@dataclass
class _Rows:
    """The pass rate of the whole, of each scenario and of each variant."""

    base: Results
    new: Results
    strata: list[Stratum]
    changes: Changes

    def __post_init__(self) -> None:
        self._names = list(self.base.strata | self.new.strata)
        self._by_name = {(stratum.scenario, stratum.variant): stratum for stratum in self.strata}
        self._compared = sum(len(stratum.compared) > 0 for stratum in self.strata)

    def whole(self) -> dict[str, Any]:
        return self._row(self._names, Finding(Basis.OVERALL))

    def scenarios(self) -> list[dict[str, Any]]:
        rows = [
            {"name": name, **self._row(names, Finding(Basis.SCENARIOS, name))}
            for name, names in self._grouped(0).items()
        ]
        fallen = {(f.scenario, f.variant, f.case) for f in self.changes.falls if f.case}
        worse = Counter(scenario for scenario, _variant, _case in fallen)
        for row in rows:
            row["regressed_cases"] = worse[row["name"]]
            verdict = self.changes.verdict_on(Finding(Basis.UNMATCHED, row["name"]))
            row["unmatched"]["verdict"] = verdict.value
        return sorted(rows, key=lambda row: row["difference"] or 0)

    def variants(self) -> list[dict[str, Any]]:
        groups = self._grouped(1)
        return [
            {"name": name, **self._row(names, Finding(Basis.VARIANTS, variant=name))}
            for name, names in groups.items()
            if len(groups) > 1
        ]

    def _grouped(self, position: int) -> dict[str, list[StratumName]]:
        groups = defaultdict(list)
        for name in self._names:
            groups[name[position]].append(name)
        return groups

    def _row(self, names: list[StratumName], part: Finding) -> dict[str, Any]:
        strata = [self._by_name[name] for name in names if name in self._by_name]
        # A part that holds all that was compared was tested as the whole.
        is_whole = sum(len(stratum.compared) > 0 for stratum in strata) == self._compared
        coverage = {"base": self.base.coverage(names), "new": self.new.coverage(names)}
        return {
            **_contrast(self.base.passes, self.new.passes, strata),
            "verdict": self.changes.verdict_on(Finding(Basis.OVERALL) if is_whole else part).value,
            "coverage": {
                side: {**counts, "is_thin": is_thinly_scored(counts)}
                for side, counts in coverage.items()
            },
        }
