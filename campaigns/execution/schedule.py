"""Which case each run number plays, and when. A number means the same after any restart."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from typing import Any

from django.db.models import TextField
from django.db.models.functions import Cast
from pydantic_core import from_json

from campaigns.models import Case, Playback
from campaigns.runs.records import RunRecord
from campaigns.specs.base import seconds
from campaigns.specs.campaign import Pace
from campaigns.specs.scenario import CaseSpec
from campaigns.vocabulary import RunStatus

# The time that a worker may take to get going, which is no downtime.
HANDOVER_SECONDS = 2


@lru_cache(maxsize=2048)
def _parsed(text: str) -> CaseSpec:
    case = CaseSpec.parse(from_json(text))
    return case.with_vars() if "{{" in text else case


@dataclass(slots=True)
class PlannedCase:
    scenario: str
    models: dict[str, dict[str, Any]]
    name: str
    # A CaseSpec as JSON, which takes far less memory than a parsed one.
    text: str
    variant: str

    @property
    def spec(self) -> CaseSpec:
        return _parsed(self.text)

    def cancelled(self, reason: str, at: datetime | None = None) -> RunRecord:
        names = {"scenario": self.scenario, "case": self.name, "variant": self.variant}
        # Parsing a million cases only to cancel them would take long.
        critical = '"critical"' in self.text and self.spec.has_critical_part
        return RunRecord(
            status=RunStatus.CANCELLED, reason=reason, started_at=at, critical=critical, **names
        )


class Schedule:
    def __init__(self, playback: Playback) -> None:
        self.pace = Pace.parse(playback.pace)
        self.total = playback.planned_runs
        self.per_slot = self.total // self.pace.slots
        self._playback = playback
        timing = self.pace.schedule
        self._every = seconds(timing.every) if timing else 0
        self.real_every = self._every / timing.time_scale if timing else 0

    @cached_property
    def cases(self) -> list[PlannedCase]:
        """Interleaved, so that each scenario and variant is spread over the whole of a slot."""
        scenarios = self._playback.campaign.scenarios.in_bulk()
        by_scenario: dict[int, list[tuple[str, str]]] = {pk: [] for pk in sorted(scenarios)}
        rows = Case.objects.filter(scenario__campaign=self._playback.pk).order_by("pk")
        for scenario_id, name, text in rows.values_list(
            "scenario_id", "name", Cast("spec", TextField())
        ):
            by_scenario[scenario_id].append((name, text))
        placed = [
            ((index + 0.5) / len(cases), scenarios[pk], case)
            for pk, cases in by_scenario.items()
            for index, case in enumerate(cases)
        ]
        variants = list(self._playback.targets.values_list("variant", flat=True))
        return [
            PlannedCase(scenario.name, scenario.bound_models, name, text, variant)
            for _position, scenario, (name, text) in sorted(placed, key=lambda entry: entry[0])
            for variant in variants
        ]

    @property
    def functions(self) -> list[str]:
        """Those of the cases' checks."""
        named = (case for case in self.cases if '"function"' in case.text)
        return list(dict.fromkeys(name for case in named for name in case.spec.functions))

    def case_of(self, number: int) -> PlannedCase:
        return self.cases[(number - 1) % len(self.cases)]

    def slot_of(self, number: int) -> int:
        return (number - 1) // self.per_slot

    def due(self, number: int) -> float:
        """When its slot opens in real time, in seconds since the epoch."""
        return self._playback.real_start.timestamp() + self.slot_of(number) * self.real_every

    def slot_time(self, number: int) -> datetime:
        """When its slot opens on the campaign's clock."""
        return self._playback.clock_start + timedelta(seconds=self.slot_of(number) * self._every)

    def clock_time(self, number: int, real_time: float) -> datetime:
        accelerated = self.pace.schedule and not self.pace.is_production
        return self.slot_time(number) if accelerated else datetime.fromtimestamp(real_time, UTC)

    def missed(self, now: float) -> range:
        """On the production line, the runs of slots that passed wholly with nobody attending."""
        unattended = now - self._playback.attended_at.timestamp()
        if not self.pace.is_production or unattended < HANDOVER_SECONDS:
            return range(0)
        start = self._playback.real_start.timestamp()
        first = max(math.ceil((self._playback.attended_at.timestamp() - start) / self._every), 0)
        end = min(math.floor((now - start) / self._every), self.pace.slots)
        return range(first * self.per_slot + 1, end * self.per_slot + 1)
