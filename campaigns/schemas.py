"""The report's shape, for the API's documentation."""

from typing import Any

from ninja import Schema


class CampaignHeading(Schema):
    id: str
    name: str
    status: str
    agent: str
    release: str | None


class Latency(Schema):
    p50: float | None
    p95: float | None
    p99: float | None


class Counts(Schema):
    runs: int
    passed: int
    failed: int
    errored: int
    unscored: int
    cancelled: int
    scored: int
    pass_rate: float | None
    availability: float | None
    latency_ms: Latency


class Figures(Counts):
    cases: int
    pass_rate_ci: list[float] | None
    availability_ci: list[float] | None
    mean_score: float | None
    pass_k: dict[str, float]


class VariantFigures(Figures):
    name: str


class ScenarioFigures(VariantFigures):
    id: str


class TrendPoint(Counts):
    at: str
    until: str


class Pattern(Schema):
    id: str
    label: str
    kind: str
    count: int
    share: float
    harmful: bool
    cases: int
    scenario_ids: list[str]
    variants: dict[str, int]
    first_seen: str | None
    last_seen: str | None
    run_ids: list[str]


class Shift(Schema):
    metric: str
    scenario_id: str | None
    at: str
    until: str | None
    before: float
    after: float
    gradual: bool
    pattern_ids: list[str]


class CriticalRuns(Schema):
    held: int
    broken: int
    unproven: int
    unproven_but_failed: int
    cases: list[dict[str, Any]]


class Report(Schema):
    campaign: CampaignHeading
    pass_goal: float
    critical: CriticalRuns
    saw_no_tool_calls: bool
    left_out: list[dict[str, Any]]
    overruled: dict[str, Any]
    summary: Figures
    scenarios: list[ScenarioFigures]
    variants: list[VariantFigures]
    trend: list[TrendPoint]
    patterns: list[Pattern]
    shifts: list[Shift]
    heat_map: list[dict[str, Any]]
    stability: dict[str, Any]
    notes: list[str]
