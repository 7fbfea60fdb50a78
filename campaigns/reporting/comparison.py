"""Did the fix work? Two campaigns, or two variants, side by side."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from campaigns.models import Campaign, Run
from campaigns.reporting import differences, metrics
from campaigns.reporting.building import RunTable, failed_runs
from campaigns.reporting.patterns import Pattern, find_patterns
from campaigns.reporting.report import heading
from campaigns.vocabulary import FAILURES, RunStatus
from config.errors import Refusal
from config.language import in_analysis_language

VERDICTS = {1: "improved", -1: "regressed", 0: "inconclusive"}
LISTED_CASES = 50
# A scenario's name and a case's name, or for a case of its own, its side and run number.
CaseKey = tuple[str, object]
Counts = dict[CaseKey, tuple[int, int]]


@dataclass
class Side:
    campaign: Campaign
    variant: str | None = None

    @classmethod
    def named(cls, reference: str) -> "Side":
        """A campaign's id, or ID:VARIANT."""
        campaign_id, colon, variant = reference.partition(":")
        side = cls(Campaign.objects.with_id(campaign_id), variant if colon else None)
        if not side.campaign.is_terminal:
            raise Refusal(_("“%s” has not ended yet.") % side.campaign.name)
        if colon and not side.runs.exists():
            known = (
                side.campaign.runs.order_by("variant").values_list("variant", flat=True).distinct()
            )
            raise Refusal(
                _("There is no variant “%s”.") % variant
                + " "
                + _("Use one of: %s.") % ", ".join(known)
            )
        return side

    @property
    def runs(self) -> QuerySet[Run]:
        runs = self.campaign.runs.all()
        return runs if self.variant is None else runs.filter(variant=self.variant)


class _Results:
    def __init__(self, side: Side) -> None:
        self.side, table = side, RunTable(side.runs)
        self.figures = metrics.figures(table.outcomes())
        self.scenarios = dict(side.campaign.scenarios.values_list("pk", "name"))
        self._rows, self._names = (
            table.rows,
            {number: key[1] for key, number in table.cases.items()},
        )

    def counts(self, metric: str) -> Counts:
        """For each case, its trials and its hits."""
        status = self._rows["status"]
        rows = self._rows[
            status <= metrics.ERRORED if metric == "pass_rate" else status != metrics.CANCELLED
        ]
        hit = (
            rows["status"] == metrics.PASSED
            if metric == "pass_rate"
            else rows["status"] != metrics.ERRORED
        )
        cases, firsts = np.unique(rows["case"], return_index=True)
        columns = (rows["scenario"][firsts], cases, *metrics.tally(rows["case"], hit))
        return {
            (self.scenarios[scenario], self._names.get(case) or (id(self), case)): (trials, hits)
            for scenario, case, trials, hits in zip(
                *(column.tolist() for column in columns), strict=True
            )
        }

    def described(self) -> dict[str, Any]:
        return {
            **heading(self.side.campaign),
            "variant": self.side.variant,
            "summary": self.figures,
        }


def compare(base_side: Side, new_side: Side) -> dict[str, Any]:
    base, new = _Results(base_side), _Results(new_side)
    before, after = base.counts("pass_rate"), new.counts("pass_rate")
    judged = judge_change(before, after)
    return {
        **judged,
        "base": base.described(),
        "new": new.described(),
        "availability": _contrast(
            base.counts("availability"), new.counts("availability"), differences.OVERALL_LEVEL
        ),
        "patterns": _patterns(
            base, new, before, after, paired=bool(judged["pass_rate"]["paired_cases"])
        ),
        "flipped": [
            {
                **case,
                "base_run_id": _example(base_side, case, "base"),
                "new_run_id": _example(new_side, case, "new"),
            }
            for case in judged["flipped"][:LISTED_CASES]
        ],
        "flipped_count": len(judged["flipped"]),
    }


def judge_change(before: Counts, after: Counts) -> dict[str, Any]:
    """The verdict comes from the whole, else from scenarios that agree, else from single cases."""
    overall = _contrast(before, after, differences.OVERALL_LEVEL)
    split: dict[str, tuple[Counts, Counts]] = defaultdict(lambda: ({}, {}))
    for index, counts in enumerate((before, after)):
        for key, tally in counts.items():
            split[key[0]][index][key] = tally
    # A lone scenario is the whole, and must not contradict it.
    level = differences.SCENARIO_LEVEL / len(split) if len(split) > 1 else differences.OVERALL_LEVEL
    scenarios = [{"name": name, **_contrast(*sides, level)} for name, sides in split.items()]
    flipped = _flipped(before, after)

    signs = {
        "overall": {overall["verdict"]},
        "scenarios": {scenario["verdict"] for scenario in scenarios},
        "cases": {case["change"] for case in flipped if case["beyond_doubt"]},
    }
    decided = [
        (basis, found) for basis, all_found in signs.items() if (found := all_found - {VERDICTS[0]})
    ]
    basis, found = decided[0] if decided and len(decided[0][1]) == 1 else (None, {VERDICTS[0]})
    return {
        "verdict": found.pop(),
        "basis": basis,
        "pass_rate": overall,
        "scenarios": sorted(scenarios, key=lambda scenario: scenario["difference"] or 0),
        "flipped": flipped,
    }


def _tally(counts: Counts, keys: Iterable[CaseKey]) -> differences.Tally:
    pairs = np.array([counts[key] for key in keys], np.int64).reshape(-1, 2)
    return pairs[:, 0], pairs[:, 1]


def _contrast(before: Counts, after: Counts, level: float) -> dict[str, Any]:
    matched = [key for key in before if key in after]
    is_paired = bool(matched) and 2 * len(matched) >= min(len(before), len(after))
    sides = [_tally(counts, matched if is_paired else counts) for counts in (before, after)]
    # Paired, each case counts once, so these are the rates whose difference is tested.
    rates = [
        None
        if not len(trials)
        else float((hits / trials).mean() if is_paired else hits.sum() / trials.sum())
        for trials, hits in sides
    ]
    found = (
        (differences.paired if is_paired else differences.unpaired)(*sides)
        if before and after
        else None
    )
    return {
        "base": rates[0],
        "new": rates[1],
        "difference": found.value if found else None,
        "difference_ci": [found.low, found.high] if found else None,
        "paired_cases": len(matched) if is_paired else 0,
        "verdict": VERDICTS[found.direction(level) if found else 0],
    }


def _flipped(before: Counts, after: Counts) -> list[dict[str, Any]]:
    """Cases whose pass rate moved by a half or more, or beyond doubt. The worst comes first."""
    matched = [key for key in before if key in after]
    if not matched:
        return []
    base, new = _tally(before, matched), _tally(after, matched)
    gaps, clear = new[1] / new[0] - base[1] / base[0], differences.clear_changes(base, new)
    return [
        {
            "scenario": matched[i][0],
            "case": matched[i][1],
            "base": {"passed": int(base[1][i]), "scored": int(base[0][i])},
            "new": {"passed": int(new[1][i]), "scored": int(new[0][i])},
            "change": VERDICTS[1 if gaps[i] > 0 else -1],
            "beyond_doubt": bool(clear[i]),
        }
        for i in np.argsort(gaps, kind="stable")
        if abs(gaps[i]) >= 0.5 or clear[i]
    ]


def _example(side: Side, case: dict[str, Any], which: str) -> str | None:
    is_better_side = (case["change"] == VERDICTS[1]) == (which == "new")
    runs = side.runs.filter(scenario__name=case["scenario"], case_name=case["case"])
    typical = runs.filter(status__in=[RunStatus.PASSED] if is_better_side else FAILURES)
    return str(typical.order_by("number").values_list("pk", flat=True).first())


def _patterns(
    base: _Results, new: _Results, before: Counts, after: Counts, *, paired: bool
) -> list[dict[str, Any]]:
    """Grouped together, so that the same fault in other words is still the same pattern."""
    # A pattern is not gone just because its cases were not played.
    shared = before.keys() & after.keys()
    failures = [
        # A negative number marks the base's runs, which may be the same rows as the new side's.
        run._replace(number=sign * run.number)
        for sign, results in ((-1, base), (1, new))
        for run in failed_runs(results.side.runs)
        if not paired or (results.scenarios[run.scenario_id], run.case) in shared
    ]
    scored = [
        sum(counts[key][0] for key in (shared if paired else counts)) for counts in (before, after)
    ]
    with in_analysis_language():
        patterns = find_patterns(failures)
    needed = NormalDist().inv_cdf(1 - 0.025 / max(len(patterns), 1))
    return [_pattern_change(pattern, scored, needed) for pattern in patterns]


def _pattern_change(pattern: Pattern, scored: list[int], needed: float) -> dict[str, Any]:
    counts, examples = (
        Counter(run.number > 0 for run in pattern.runs),
        {run.number > 0: str(run.id) for run in pattern.runs},
    )
    was, now = counts[False], counts[True]
    if not (was and now):
        change = "new" if now else "gone"
    else:
        share = scored[1] / sum(scored)
        surprise = (now - (was + now) * share) / ((was + now) * share * (1 - share)) ** 0.5
        change = "grew" if surprise > needed else "shrank" if surprise < -needed else "same"
    return {
        "label": pattern.label,
        "change": change,
        "base": {"count": was, "rate": metrics.rate(was, scored[0]), "run_id": examples.get(False)},
        "new": {"count": now, "rate": metrics.rate(now, scored[1]), "run_id": examples.get(True)},
    }
