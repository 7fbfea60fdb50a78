"""What is done with checked problems, whoever wrote them: merging, and counting what they cover."""

import hashlib
from typing import Any

from analysis.stages.facts import Facts, failures
from campaigns.text.quotes import comparable
from campaigns.vocabulary import FailureKind

Problem = dict[str, Any]

# A pattern with this share of the failures should not go unmentioned. Nor should a harmful one.
LARGE_SHARE = 0.05
NAMED_PATTERNS = 8
THIN_RUNS = 30


def key_of(problem: Problem) -> str:
    """The same when a regeneration finds the same problem, so that marks on it stay."""
    return hashlib.sha256(
        f"{problem['title']}{sorted(problem['pattern_ids'])}".encode()
    ).hexdigest()[:12]


def merged(problems: list[Problem], facts: Facts) -> list[Problem]:
    """One with the same title or the same patterns joins the earlier."""
    kept: list[Problem] = []
    for problem in problems:
        if twin := next((other for other in kept if _are_twins(problem, other, facts)), None):
            for key in ("scenario_ids", "evidence_run_ids", "pattern_ids", "quotes"):
                twin[key] += [item for item in problem[key] if item not in twin[key]]
        else:
            kept.append(problem)
    return kept


def _are_twins(one: Problem, other: Problem, facts: Facts) -> bool:
    if comparable(one["title"]).casefold() == comparable(other["title"]).casefold():
        return True
    # Failures with no reason share a pattern, but not a cause.
    telling = [
        p for p in one["pattern_ids"] if facts.patterns[p]["kind"] != FailureKind.UNEXPLAINED
    ]
    elsewhere = not set(one["scenario_ids"]) & set(other["scenario_ids"])
    return bool(telling) and elsewhere and set(telling) == set(other["pattern_ids"])


def affected(problems: list[Problem], facts: Facts, pattern_of: dict[str, str | None]) -> int:
    """The runs of the cited patterns, and the cited runs outside them."""
    patterns = {key for problem in problems for key in problem["pattern_ids"]}
    runs = {key for problem in problems for key in problem["evidence_run_ids"]}
    outside = sum(pattern_of.get(run_id) not in patterns for run_id in runs)
    return outside + sum(int(facts.patterns[key]["count"]) for key in patterns)


def coverage(
    problems: list[Problem], facts: Facts, pattern_of: dict[str, str | None]
) -> dict[str, Any]:
    mentioned = {key for problem in problems for key in problem["pattern_ids"]}
    mentioned |= {
        pattern_of.get(key) for problem in problems for key in problem["evidence_run_ids"]
    }
    missed = [
        {"pattern_id": key, "label": pattern["label"], "count": pattern["count"]}
        for key, pattern in facts.patterns.items()
        if key not in mentioned and (pattern["harmful"] or pattern["share"] >= LARGE_SHARE)
    ]
    summary = facts.report["summary"]
    return {
        "covered_failures": affected(problems, facts, pattern_of),
        "failures": failures(summary),
        "unmentioned_patterns": missed[:NAMED_PATTERNS],
        "thin_evidence": summary["scored"] < THIN_RUNS,
    }
