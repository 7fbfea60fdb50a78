"""Stored runs in the native format. Read as plain rows, which is far quicker than as models."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, tzinfo
from operator import attrgetter
from typing import Any

from django.db.models import Model, Q, QuerySet
from django.utils import timezone

from campaigns.models import Run, Turn, Verdict
from campaigns.models.run import goals_of, in_batches
from campaigns.runs.conversation import join_turns
from campaigns.runs.records import Timing
from config.db.dialects import Epoch

_TIMINGS = tuple(Timing.model_fields)
_measures = attrgetter(*_TIMINGS)
_UNTIMED = _measures(Timing())


def native_run(run: Run) -> dict[str, Any]:
    return next(native_batches(Run.objects.filter(pk=run.pk)))[0]


def native_batches(runs: QuerySet[Run]) -> Iterator[list[dict[str, Any]]]:
    columns = ["pk", "scenario__name", "at", *_columns(Run, but=("id", "started_at"))]
    rows = runs.annotate(at=Epoch("started_at")).values_list(*columns, named=True)
    zone = timezone.get_current_timezone()
    for batch in in_batches(rows):
        goals, turns, verdicts = goals_of(batch), defaultdict(list), defaultdict(list)
        ids = [run.pk for run in batch]
        spanned = runs.filter(number__range=(batch[0].number, batch[-1].number))
        # Quicker than a list of ids. The bounds keep PostgreSQL from scanning the whole table.
        of_batch = Q(run__in=spanned, run__gte=min(ids), run__lte=max(ids))
        for turn in Turn.objects.filter(of_batch).values_list(*_columns(Turn), named=True):
            turns[turn.run_id].append(turn)
        for verdict in Verdict.objects.filter(of_batch).values(*_columns(Verdict)):
            verdicts[verdict.pop("run_id")].append(_native_verdict(verdict, zone))
        yield [_as_native(r, turns[r.pk], verdicts.get(r.pk), goals[r.pk], zone) for r in batch]


def _columns(model: type[Model], but: tuple[str, ...] = ("id",)) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if field.attname not in but]


def _native_verdict(row: dict[str, Any], zone: tzinfo) -> dict[str, Any]:
    row["at"] = row["at"] and row["at"].astimezone(zone).isoformat()
    return {key: value for key, value in row.items() if value not in (None, "")}


def _as_native(
    run: Any, turns: list[Any], verdicts: list[Any] | None, goal: str, zone: tzinfo
) -> dict[str, Any]:
    failure = {"kind": run.failure_kind, "label": run.failure_label, "turn": run.failure_turn}
    timed = any(_measures(turn) != _UNTIMED for turn in turns)
    optional = {
        "timings": timed and [dict(zip(_TIMINGS, _measures(t), strict=True)) for t in turns],
        "id": run.source_id,
        "case": run.case_name,
        "goal": goal,
        "variant": run.variant,
        "critical": run.critical is not None,
        "checks": run.checks,
        "overruled": run.overruled,
        "verdicts": verdicts,
        "metadata": run.metadata,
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
