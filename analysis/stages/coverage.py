"""What an analysis's problems leave out."""

from collections.abc import Mapping
from typing import Any

from analysis.inputs.facts import Facts, failures
from analysis.schema import Finding

# A pattern with this share of the failures should not go unmentioned. Nor should a harmful one.
LARGE_SHARE = 0.05
NAMED_PATTERNS = 8
THIN_RUNS = 30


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
        "thin_evidence": 0 < summary["scored"] < THIN_RUNS,
    }
