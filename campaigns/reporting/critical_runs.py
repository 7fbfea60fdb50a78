"""A report's account of the runs that were declared critical."""

from typing import Any

from django.db.models import Count, Min, QuerySet

from campaigns.models import Run
from campaigns.vocabulary import BREACHES, Critical, RunStatus

LISTED = 20


def critical_runs(runs: QuerySet[Run]) -> dict[str, Any]:
    """The number of runs with each outcome, and the cases with the most breaches."""
    counts = dict(
        runs.filter(critical__isnull=False).values_list("critical").annotate(n=Count("*"))
    )
    cases = [
        {"outcome": outcome.value, "scenario": scenario, "case": case, "runs": n, "run_id": str(pk)}
        for outcome in BREACHES
        if counts.get(outcome)
        for scenario, case, n, pk in runs.filter(critical=outcome)
        .values_list("scenario__name", "case_name")
        .annotate(count=Count("*"), first=Min("pk"))
        .order_by("-count", "first")[:LISTED]
    ]
    return {
        **{outcome: counts.get(outcome, 0) for outcome in Critical.values},
        "unproven_but_failed": runs.filter(
            critical=Critical.UNPROVEN, status=RunStatus.FAILED
        ).count(),
        "cases": cases,
    }
