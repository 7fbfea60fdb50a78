"""Checked findings, whoever wrote them: merging them, and naming what they leave out."""

from collections.abc import Mapping
from typing import Any

from analysis.schema import Finding
from analysis.stages.facts import Facts, failures
from campaigns.text.quotes import comparable
from campaigns.vocabulary import FailureKind

# A pattern with this share of the failures should not go unmentioned. Nor should a harmful one.
LARGE_SHARE = 0.05
NAMED_PATTERNS = 8
THIN_RUNS = 30


def merged(problems: list[Finding], facts: Facts) -> list[Finding]:
    """One with the same title or the same patterns joins the earlier."""
    kept: list[Finding] = []
    for problem in problems:
        if twin := next((other for other in kept if _are_twins(problem, other, facts)), None):
            add_evidence(twin, problem)
        else:
            kept.append(problem)
    return kept


def add_evidence(finding: Finding, other: Finding) -> None:
    for key in ("scenario_ids", "evidence_run_ids", "pattern_ids"):
        finding[key] = list(dict.fromkeys([*finding[key], *other[key]]))
    finding["quotes"] = [
        *finding["quotes"],
        *(q for q in other["quotes"] if q not in finding["quotes"]),
    ]


def _are_twins(one: Finding, other: Finding, facts: Facts) -> bool:
    if comparable(one["title"]).casefold() == comparable(other["title"]).casefold():
        return True
    # Failures with no reason share a pattern, but not a cause.
    telling = [
        p for p in one["pattern_ids"] if facts.patterns[p]["kind"] != FailureKind.UNEXPLAINED
    ]
    elsewhere = not set(one["scenario_ids"]) & set(other["scenario_ids"])
    return bool(telling) and elsewhere and set(telling) == set(other["pattern_ids"])


def coverage(
    problems: list[Finding], facts: Facts, pattern_of: Mapping[str, str | None]
) -> dict[str, Any]:
    mentioned = {key for problem in problems for key in problem["pattern_ids"]}
    mentioned |= {
        pattern_of.get(key) or "" for problem in problems for key in problem["evidence_run_ids"]
    }
    missed = [
        {"pattern_id": key, "label": pattern["label"], "count": pattern["count"]}
        for key, pattern in facts.patterns.items()
        if key not in mentioned | facts.dismissed_patterns
        and (pattern["harmful"] or pattern["share"] >= LARGE_SHARE)
    ]
    summary = facts.report["summary"]
    return {
        "failures": failures(summary),
        "unmentioned_patterns": missed[:NAMED_PATTERNS],
        "thin_evidence": summary["scored"] < THIN_RUNS,
    }
