"""Stored runs in the native format. Read as plain rows, which is far quicker than as models."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, tzinfo
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from campaigns.models import Run, Turn
from campaigns.models.run import goals_of, in_batches
from campaigns.runs.conversation import join_turns
from campaigns.runs.records import Timing
from campaigns.runs.storage import RUN_COLUMNS, TURN_COLUMNS
from config.db.dialects import Epoch

_TIMINGS = tuple(Timing.model_fields)


def native_run(run: Run) -> dict[str, Any]:
    return next(native_batches(Run.objects.filter(pk=run.pk)))[0]


def native_batches(runs: QuerySet[Run]) -> Iterator[list[dict[str, Any]]]:
    columns = ["pk", "pattern_id", "scenario__name", "at", *RUN_COLUMNS.split()]
    columns.remove("started_at")
    rows = runs.annotate(at=Epoch("started_at")).values_list(*columns, named=True)
    zone = timezone.get_current_timezone()
    for batch in in_batches(rows):
        goals, turns = goals_of(batch), defaultdict(list)
        of_batch = Turn.objects.filter(run__in=[run.pk for run in batch])
        for turn in of_batch.values_list(*TURN_COLUMNS.split(), named=True):
            turns[turn.run_id].append(turn)
        yield [_as_native(run, turns[run.pk], goals[run.pk], zone) for run in batch]


def _as_native(run: Any, turns: list[Any], goal: str, zone: tzinfo) -> dict[str, Any]:
    failure = {"kind": run.failure_kind, "label": run.failure_label, "turn": run.failure_turn}
    timings = [{key: getattr(turn, key) for key in _TIMINGS} for turn in turns]
    optional = {
        "timings": any(value is not None for t in timings for value in t.values()) and timings,
        "id": run.source_id,
        "case": run.case_name,
        "goal": goal,
        "variant": run.variant,
        "critical": run.critical is not None,
        "checks": run.checks,
        "overruled": run.overruled,
        "failure": failure if run.failure_kind else None,
    }
    return {
        "run_id": str(run.pk),
        "scenario": run.scenario__name,
        **{key: value for key, value in optional.items() if value},
        "status": run.status,
        "score": run.score,
        "started_at": None if run.at is None else datetime.fromtimestamp(run.at, zone).isoformat(),
        "latency_ms": run.latency_ms,
        "reason": run.reason,
        "pattern_id": run.pattern_id,
        "messages": join_turns(turns),
    }


def overruling_text(overruled: dict[str, Any] | None, status: str) -> str | None:
    """The mark of an overruled run, for formats that have only text for it."""
    if not overruled:
        return None
    by, note = (overruled.get(key, "") for key in ("by", "note"))
    return f"{overruled['original']['status']} → {status} ({by}): {note}"
