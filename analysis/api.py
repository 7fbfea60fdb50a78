from typing import Literal

from django.http import HttpRequest, HttpResponse
from ninja import Router, Schema

from analysis.control import start_analysis, stop_analysis
from analysis.problems.api import user_name
from analysis.problems.listing import problem_with
from analysis.problems.retest import Retester
from analysis.problems.reviews import review_problem
from analysis.report import as_json
from analysis.schema import Analysis
from campaigns.api import campaign_or_404
from campaigns.ingest.files.source import parse_json
from campaigns.reporting.report import heading
from campaigns.reporting.schema import CampaignHeading
from config.lib.http import json_response
from config.lib.text import storable
from modelconfigs.models import ModelConfig

router = Router(tags=["analysis"])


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
    # "mistaken" dismisses the problem.
    review: Literal["confirmed", "mistaken", ""]
    note: str = ""


class RetestRequest(Schema):
    target_id: str = ""
    rubric: str = ""
    release: str = ""


@router.post(
    "/{campaign_id}/problems/{problem_id}/review", response=Analysis, summary="Mark a problem"
)
def review(request: HttpRequest, campaign_id: str, problem_id: str, mark: Mark) -> HttpResponse:
    campaign = campaign_or_404(campaign_id)
    problem = problem_with(campaign.agent_id, storable(problem_id), campaign)
    review_problem(problem, campaign, by=user_name(request), **storable(mark.dict()))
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
    campaign = campaign_or_404(campaign_id)
    problem = problem_with(campaign.agent_id, storable(problem_id), campaign)
    planned = Retester(campaign, problem).plan(**storable(asked.dict()))
    return json_response(heading(planned.start()), status=201)
