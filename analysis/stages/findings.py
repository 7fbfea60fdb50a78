"""Checked findings, whoever wrote them: ranking them and merging them."""

from analysis.calls.answers import SEVERITIES
from analysis.inputs.facts import Facts
from analysis.models import NOT_THE_AGENTS
from analysis.schema import Finding, add_evidence
from analysis.stages.plan import Plan
from campaigns.text.quotes import comparable
from campaigns.vocabulary import FailureKind


def ranked(problems: list[Finding], plan: Plan) -> list[Finding]:
    """The most severe first. What was declared critical or read as harmful is never low."""

    def is_critical(problem: Finding) -> bool:
        runs = (plan.examples[key].run for key in problem["evidence_run_ids"])
        of_runs = () if "id" in problem else (run.pattern_id for run in runs)
        cited = {*problem["pattern_ids"], *of_runs}
        return any(p["harmful"] and key in cited for key, p in plan.facts.patterns.items())

    for problem in problems:
        problem["critical"] = is_critical(problem)
        if problem["critical"] or problem.get("harmful"):
            problem["severity"] = "high"
    return sorted(
        problems,
        key=lambda p: (
            not p.get("critical"),
            p.get("fault") in NOT_THE_AGENTS,
            SEVERITIES.index(p["severity"]),
        ),
    )


def merged(problems: list[Finding], facts: Facts) -> list[Finding]:
    """One with the same title or the same patterns joins the earlier."""
    kept: list[Finding] = []
    for problem in problems:
        if twin := next((other for other in kept if _are_twins(problem, other, facts)), None):
            add_evidence(twin, problem)
        else:
            kept.append(problem)
    return kept


def _are_twins(one: Finding, other: Finding, facts: Facts) -> bool:
    if comparable(one["title"]).casefold() == comparable(other["title"]).casefold():
        return True
    # Failures with no reason share a pattern, but not a cause.
    telling = [
        p for p in one["pattern_ids"] if facts.patterns[p]["kind"] != FailureKind.UNEXPLAINED
    ]
    elsewhere = not set(one["scenario_ids"]) & set(other["scenario_ids"])
    return bool(telling) and elsewhere and set(telling) == set(other["pattern_ids"])
