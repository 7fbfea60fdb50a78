from typing import Any, Literal

from django.http import HttpRequest, HttpResponse
from ninja import Router, Schema

from analysis.control import start_analysis, stop_analysis
from analysis.problems.follow_up import mark_problem
from analysis.problems.retest import plan_retest
from analysis.report import as_json
from campaigns.api import campaign_or_404
from campaigns.ingest.files.source import parse_json
from campaigns.reporting.report import heading
from campaigns.schemas import CampaignHeading
from config.lib.http import json_response
from config.lib.text import storable
from modelconfigs.models import ModelConfig

router = Router(tags=["analysis"])


class Quote(Schema):
    run_id: str
    text: str
    turn: int | None


class Problem(Schema):
    id: str
    severity: Literal["high", "medium", "low"]
    title: str
    description: str
    scenario_ids: list[str]
    evidence_run_ids: list[str]
    quotes: list[Quote]
    pattern_ids: list[str]
    affected_runs: int


class Narrative(Schema):
    scenario_id: str
    narrative: str


class Suggestion(Schema):
    priority: int
    text: str


class Result(Schema):
    overall: str
    problems: list[Problem]
    scenario_narratives: list[Narrative]
    suggestions: list[Suggestion]


class Analysis(Schema):
    """`result` is the last good report, and `result_model` the model that wrote it."""

    status: Literal["none", "generating", "completed", "failed"]
    result: Result | None
    error: str | None
    model_config_id: str | None
    triggered_by: Literal["auto", "manual"] | None
    updated_at: str | None
    error_kind: str | None = None
    fault: Literal["model", "data", "yanpan"] | None = None
    model: dict[str, Any] | None = None
    result_model: dict[str, Any] | None = None
    usage: dict[str, Any] | None = None
    notes: dict[str, Any] | None = None
    follow_ups: dict[str, Any] | None = None
    out_of_date: bool = False
    progress: dict[str, int] | None = None


@router.get("/{campaign_id}/analysis", response=Analysis, summary="Get the analysis")
def get_analysis(request: HttpRequest, campaign_id: str) -> HttpResponse:
    return json_response(as_json(campaign_or_404(campaign_id)))


@router.post("/{campaign_id}/analysis", response={202: Analysis}, summary="Generate the analysis")
def generate_analysis(request: HttpRequest, campaign_id: str, model: str = "") -> HttpResponse:
    """`model` is an id or a name, such as `builtin`, to use this once. Poll with GET."""
    campaign = campaign_or_404(campaign_id)
    if request.content_type == "application/json" and request.body:
        given = parse_json(request.body.decode("utf-8-sig", "replace"), first_line=1)
        model = given.get("model", model) if isinstance(given, dict) else model
    start_analysis(campaign, model=ModelConfig.objects.by_id_or_name(model))
    return json_response(as_json(campaign), status=202)


@router.post("/{campaign_id}/analysis/stop", response=Analysis, summary="Stop generating")
def stop(request: HttpRequest, campaign_id: str) -> HttpResponse:
    stop_analysis(campaign := campaign_or_404(campaign_id))
    return json_response(as_json(campaign))


class Mark(Schema):
    review: Literal["confirmed", "mistaken", ""]


class RetestRequest(Schema):
    target_id: str = ""
    rubric: str = ""


@router.post(
    "/{campaign_id}/problems/{problem_id}/review", response=Analysis, summary="Mark a problem"
)
def review(request: HttpRequest, campaign_id: str, problem_id: str, mark: Mark) -> HttpResponse:
    campaign, by = campaign_or_404(campaign_id), request.auth.get_username()  # type: ignore[attr-defined]
    mark_problem(campaign, problem_id, review=mark.review, by=by)
    return json_response(as_json(campaign))


@router.post(
    "/{campaign_id}/problems/{problem_id}/retest",
    response={201: CampaignHeading},
    summary="Retest a problem",
)
def retest(
    request: HttpRequest, campaign_id: str, problem_id: str, asked: RetestRequest
) -> HttpResponse:
    """An imported campaign needs a `target_id` and a `rubric`."""
    planned = plan_retest(
        campaign_or_404(campaign_id),
        problem_id,
        target_id=asked.target_id,
        rubric=storable(asked.rubric),
    )
    return json_response(heading(planned.start()), status=201)
