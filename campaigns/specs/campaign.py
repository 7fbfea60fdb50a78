"""A campaign's definition. The file, the API and the form all end up here."""

import math
from typing import Self

from django.utils.translation import gettext as _
from pydantic import Field, model_validator

from campaigns.runs.records import Moment
from campaigns.specs.base import (
    Duration,
    Goal,
    Label,
    Name,
    Spec,
    fault_at,
    require_distinct,
    seconds,
)
from campaigns.specs.scenario import ScenarioSpec
from campaigns.specs.target import TargetSpec

MAX_TARGETS = 12


class ScheduleSpec(Spec):
    window: Duration
    every: Duration
    time_scale: float = Field(1, ge=1, le=1e9)

    @property
    def slots(self) -> int:
        # Rounded first, so that 0.9 s in steps of 0.3 s is three slots and not four.
        return max(math.ceil(round(seconds(self.window) / seconds(self.every), 6)), 1)


class Pace(Spec):
    start_at: Moment | None = None
    schedule: ScheduleSpec | None = None
    repeats: int = Field(1, ge=1, le=1_000_000)
    concurrency: int = Field(8, ge=1, le=512)
    # Requests a minute.
    rate_limit: float | None = Field(None, ge=0.01)
    # None analyses a production-line campaign, and no other.
    analyze: bool | None = None

    @property
    def slots(self) -> int:
        return self.schedule.slots if self.schedule else 1

    @property
    def is_production(self) -> bool:
        return self.schedule is not None and self.schedule.time_scale == 1

    @property
    def wants_analysis(self) -> bool:
        return self.is_production if self.analyze is None else self.analyze


class AgentAndRelease(Spec):
    agent: Label = ""
    release: Label = ""


class CampaignSpec(AgentAndRelease, Pace):
    name: Name
    # None takes the agent's.
    pass_goal: Goal | None = None
    target: TargetSpec | None = None
    target_id: str | None = None
    # In place of either. Each is a variant.
    targets: list[TargetSpec] = Field(default_factory=list, max_length=MAX_TARGETS)
    target_ids: list[str] = Field(default_factory=list, max_length=MAX_TARGETS)
    scenarios: list[ScenarioSpec] = Field(default_factory=list)
    scenario_ids: list[str] = Field(default_factory=list)
    judge_model: Name | None = None
    generation_model: Name | None = None
    analysis_model: Name | None = None
    analysis_model_config_id: str | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if sum(map(bool, (self.target, self.target_id, self.targets, self.target_ids))) != 1:
            raise fault_at("target", _("A campaign needs one target, or one list of targets."))
        if not all(target.name for target in self.targets):
            raise fault_at("targets", _("Each of several targets needs a name."))
        require_distinct("targets", [target.name for target in self.targets])
        if not self.scenarios and not self.scenario_ids:
            raise fault_at("scenarios", _("A campaign needs at least one scenario."))
        require_distinct("scenarios", [scenario.name for scenario in self.scenarios])
        return self

    @property
    def pace(self) -> Pace:
        return Pace(**{key: getattr(self, key) for key in Pace.model_fields})
