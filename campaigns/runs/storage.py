"""Writing runs in batches."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any, cast

from django.utils.translation import gettext as _
from pydantic_core import to_json

from campaigns.models import Campaign, Case, Run, Scenario, Turn
from campaigns.runs.conversation import Message, split_turns
from campaigns.runs.records import RunRecord, Timing
from campaigns.scoring.critical import critical_outcome
from config.db.dialects import insert_rows, refresh_statistics, stored_time
from config.lib.errors import Refusal
from config.lib.language import in_analysis_language

MAX_SCENARIOS = 5000
# With fewer than this, even a poor query plan is quick.
NOTABLE_RUNS = 10_000
_measures = attrgetter("latency_ms", "first_token_ms", "prompt_tokens", "completion_tokens")
_UNTIMED = _measures(Timing())

RUN_COLUMNS = (
    "campaign_id scenario_id number source_id case_name variant status score started_at "
    "latency_ms reason checks failure_kind failure_label failure_turn overruled critical"
)
TURN_COLUMNS = (
    "run_id number system user steps reply thinking latency_ms first_token_ms prompt_tokens "
    "completion_tokens"
)


class RunWriter:
    def __init__(self, campaign: Campaign) -> None:
        self._campaign, self._highest = campaign, 0
        self._scenario_ids = dict(campaign.scenarios.values_list("name", "pk"))
        with in_analysis_language():
            self._unnamed_scenario = _("Ungrouped")

    def write(self, numbered: Sequence[tuple[int, RunRecord]]) -> None:
        """Store the runs under their numbers. Call it in a transaction."""
        if not numbered:
            return
        insert_rows(
            Run, RUN_COLUMNS.split(), [self._run_row(number, record) for number, record in numbered]
        )
        numbers = [number for number, _record in numbered]
        self._highest = max(self._highest, *numbers)
        stored = self._campaign.runs.filter(number__range=(min(numbers), max(numbers)))
        run_ids = dict(stored.values_list("number", "pk"))
        turns = [row for n, record in numbered for row in _turn_rows(run_ids[n], record)]
        insert_rows(Turn, TURN_COLUMNS.split(), turns)
        cases = {
            (self._scenario_id(record), record.case): record.goal
            for _number, record in numbered
            if record.goal and record.case
        }
        Case.objects.bulk_create(
            [Case(scenario_id=key[0], name=key[1], goal=goal) for key, goal in cases.items()],
            ignore_conflicts=True,
        )

    def finish(self) -> None:
        """Call it after the last write, outside any transaction."""
        if self._highest > NOTABLE_RUNS:
            refresh_statistics(Run, Turn)

    def _run_row(self, number: int, record: RunRecord) -> tuple[Any, ...]:
        failure, checks = record.failure, [check.as_data() for check in record.checks]
        critical = critical_outcome(
            record.critical, record.status, checks, overruled=record.overruled
        )
        return (
            self._campaign.pk,
            self._scenario_id(record),
            number,
            record.id,
            record.case,
            record.variant,
            str(record.status),
            record.score,
            record.started_at and stored_time(record.started_at),
            record.latency_ms,
            record.reason,
            _json(checks),
            *((failure.kind.value, failure.label, failure.turn) if failure else ("", "", None)),
            record.overruled.model_dump_json() if record.overruled else None,
            critical and critical.value,
        )

    def _scenario_id(self, record: RunRecord) -> int:
        name = record.scenario or self._unnamed_scenario
        if name not in self._scenario_ids:
            if len(self._scenario_ids) >= MAX_SCENARIOS:
                raise Refusal(
                    _("There are more than %d scenarios. A scenario groups many cases.")
                    % MAX_SCENARIOS
                )
            self._scenario_ids[name] = Scenario.objects.create(
                campaign=self._campaign, name=name
            ).pk
        return self._scenario_ids[name]


def _turn_rows(run_id: int, record: RunRecord) -> Iterator[tuple[Any, ...]]:
    timings = record.timings
    for index, turn in enumerate(split_turns(cast(list[Message], record.messages))):
        said = (turn.system, turn.user, _json(turn.steps), turn.reply, turn.thinking)
        measured = _measures(timings[index]) if index < len(timings) else _UNTIMED
        yield (run_id, index + 1, *said, *measured)


def _json(value: list[Any] | None) -> str | None:
    return to_json(value).decode() if value else None
