"""Reading a campaign's runs once, and assembling its report from them."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from django.db import connection, transaction
from django.db.models import Max, QuerySet

from campaigns.models import Campaign, Run, StoredReport
from campaigns.reporting import metrics
from campaigns.reporting.patterns import FailedRun, Pattern, find_patterns, typical
from campaigns.reporting.trend import trend
from campaigns.vocabulary import FAILURES
from config.language import in_analysis_language

EXAMPLES = 3
BATCH = 5000


def build_report(campaign: Campaign) -> StoredReport:
    variants: dict[str, int] = {}
    # Later runs are left for the next build, so that every part tells of the same runs.
    runs = campaign.runs.filter(pk__lte=campaign.runs.aggregate(last=Max("pk"))["last"] or 0)
    outcomes = _outcomes(runs, variants)
    summary = metrics.figures(outcomes)
    by_scenario = outcomes.by(lambda rows: rows["scenario"])
    by_variant = outcomes.by(lambda rows: rows["variant"]) if len(variants) > 1 else {}
    patterns = _assigned_patterns(campaign, runs)
    sections = {
        "scenarios": [
            {"id": str(pk), "name": name, **metrics.figures(by_scenario[pk])}
            for pk, name in campaign.scenarios.values_list("pk", "name")
        ],
        "variants": [
            {"name": name, **metrics.figures(by_variant[index])}
            for name, index in variants.items()
            if by_variant
        ],
        "trend": trend(outcomes),
        "patterns": [_pattern_entry(pattern, summary) for pattern in patterns],
        "shifts": [],
    }
    return StoredReport(
        campaign=campaign, summary=summary, sections=sections, breakdown=_breakdown(patterns)
    )


def _outcomes(runs: QuerySet[Run], variants: dict[str, int]) -> metrics.Outcomes:
    table = np.fromiter(_rows(runs, variants), metrics.RUN_FIELDS)
    timed = runs.filter(turns__latency_ms__isnull=False).values_list("number", "turns__latency_ms")
    turns = np.fromiter(timed.iterator(BATCH), np.dtype([("number", "i8"), ("latency_ms", "f8")]))
    return metrics.Outcomes.of(
        table, np.searchsorted(table["number"], turns["number"]), turns["latency_ms"]
    )


def _rows(runs: QuerySet[Run], variants: dict[str, int]) -> Iterator[tuple[Any, ...]]:
    cases: dict[tuple[int, str], int] = {}
    rows = runs.order_by("number").values_list(
        "number",
        "scenario_id",
        "variant",
        "case_name",
        "status",
        "score",
        "started_at",
        "latency_ms",
    )
    for number, scenario, variant, case, status, score, started_at, latency in rows.iterator(BATCH):
        yield (
            number,
            scenario,
            variants.setdefault(variant, len(variants)),
            cases.setdefault((scenario, case), number) if case else number,
            metrics.STATUS_CODES[status],
            math.nan if score is None else score,
            started_at.timestamp() if started_at else math.nan,
            math.nan if latency is None else latency,
        )


def _assigned_patterns(campaign: Campaign, runs: QuerySet[Run]) -> list[Pattern]:
    """Find the patterns, and note each run's on its row so that lists can filter by it."""
    rows = (
        runs.filter(status__in=FAILURES)
        .order_by("number")
        .values_list(
            "pk", "scenario_id", "case_name", "status", "reason", "failure_kind", "failure_label"
        )
    )
    with in_analysis_language():
        patterns = find_patterns(map(FailedRun._make, rows.iterator(BATCH)))
    noted = dict(runs.filter(pattern_id__isnull=False).values_list("pk", "pattern_id"))
    changes = sorted(
        ((p.id, run.id) for p in patterns for run in p.runs if noted.get(run.id) != p.id),
        key=lambda change: change[1],
    )
    for start in range(0, len(changes), BATCH):
        with transaction.atomic(), connection.cursor() as cursor:
            if not campaign.lock_at_revision():
                break
            cursor.executemany(
                f"UPDATE {Run._meta.db_table} SET pattern_id = %s WHERE id = %s",
                changes[start : start + BATCH],
            )
    return patterns


def _pattern_entry(pattern: Pattern, summary: metrics.Figures) -> dict[str, Any]:
    return {
        "id": pattern.id,
        "label": pattern.label,
        "kind": pattern.kind,
        "count": len(pattern.runs),
        "share": metrics.rate(len(pattern.runs), summary["failed"] + summary["errored"]),
        "cases": len({(run.scenario_id, run.case or run.id) for run in pattern.runs}),
        "scenario_ids": [str(pk) for pk in sorted({run.scenario_id for run in pattern.runs})],
    }


def _breakdown(patterns: list[Pattern]) -> dict[str, list[dict[str, Any]]]:
    breakdown: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for pattern in patterns:
        by_scenario: dict[int, list[FailedRun]] = defaultdict(list)
        for run in pattern.runs:
            by_scenario[run.scenario_id].append(run)
        for scenario_id, runs in by_scenario.items():
            examples = [str(run.id) for run in typical(runs, EXAMPLES)]
            entry = {"pattern_id": pattern.id, "count": len(runs), "run_ids": examples}
            breakdown[str(scenario_id)].append(entry)
    return {key: sorted(found, key=lambda e: -e["count"]) for key, found in breakdown.items()}
