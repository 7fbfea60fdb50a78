"""The shapes of an analysis and of a problem, as they are stored and as the API gives them."""

from typing import Any, NotRequired

from django.utils.translation import gettext_lazy as _
from typing_extensions import TypedDict

from analysis.problems.outcomes import Counts

# The most severe first.
SEVERITY_LABELS = {"high": _("High"), "medium": _("Medium"), "low": _("Low")}


class Quote(TypedDict):
    run_id: str
    text: str
    turn: int | None


class Finding(TypedDict):
    """A problem as one analysis tells of it."""

    severity: str
    title: str
    description: str
    scenario_ids: list[str]
    evidence_run_ids: list[str]
    quotes: list[Quote]
    pattern_ids: list[str]
    # These are set once it is attached to one of the agent's problems.
    id: NotRequired[str]
    status: NotRequired[str]
    affected_runs: NotRequired[int]


class Narrative(TypedDict):
    scenario_id: str
    narrative: str


class Suggestion(TypedDict):
    priority: int
    text: str


class Result(TypedDict):
    standing: NotRequired[str]
    overall: str
    problems: list[Finding]
    scenario_narratives: list[Narrative]
    suggestions: list[Suggestion]


class RetestEntry(Counts):
    campaign_id: str
    outcome: str
    text: str


class FollowUp(TypedDict):
    status: str
    review: str | None
    review_label: str | None
    reviewed_by: str | None
    retest: RetestEntry | None


class Analysis(TypedDict):
    status: str
    result: Result | None
    error: str | None
    model_config_id: str | None
    triggered_by: str | None
    updated_at: str | None
    error_kind: NotRequired[str | None]
    fault: NotRequired[str | None]
    model: NotRequired[dict[str, Any]]
    result_model: NotRequired[dict[str, Any] | None]
    usage: NotRequired[dict[str, Any] | None]
    notes: NotRequired[dict[str, Any] | None]
    follow_ups: NotRequired[dict[str, FollowUp]]
    out_of_date: NotRequired[bool]
    progress: NotRequired[dict[str, int]]


class HistoryEntry(TypedDict):
    at: str
    # A status that the problem took, "checked", or what a person did.
    event: str
    text: str
    by: NotRequired[str]
    campaign_id: NotRequired[str]
    campaign: NotRequired[str]
    release: NotRequired[str]
    outcome: NotRequired[str]
    affected_runs: NotRequired[int]


class ProblemEntry(TypedDict):
    id: str
    title: str
    status: str
    severity: str
    description: str
    # The latest campaign that shows it, and its runs there.
    campaign_id: str | None
    affected_runs: int
    history: list[HistoryEntry]
