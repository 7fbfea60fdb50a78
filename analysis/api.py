from typing import Any, Literal

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from ninja import Router, Schema

from analysis.control import (
    require_terminal,
    resolve_model,
    runs_to_read,
    start_analysis,
    stop_analysis,
)
from analysis.models import Diagnosis
from analysis.problems.api import user_name
from analysis.problems.blame import overrule_runs
from analysis.problems.listing import problem_with
from analysis.problems.retest import Retester
from analysis.problems.reviews import review_problem
from analysis.problems.rubrics import judge_for_problem, usual_rubric
from analysis.report import as_json
from analysis.schema import Analysis, DiagnosisEntry, Size
from analysis.stages.sizing import size_up
from campaigns.api import campaign_or_404
from campaigns.execution.activity import Activity
from campaigns.ingest.files.source import parse_json
from campaigns.reporting.report import heading
from campaigns.reporting.schema import CampaignHeading
from config.lib.errors import Refusal
from config.lib.http import json_response
from config.lib.text import storable
from modelconfigs.models import ModelConfig

router = Router(tags=["analysis"])


@router.get("/{campaign_id}/analysis", response=Analysis, summary="Get the analysis")
def get_analysis(request: HttpRequest, campaign_id: str) -> HttpResponse:
    return json_response(as_json(campaign_or_404(campaign_id)))


@router.post("/{campaign_id}/analysis", response={202: Analysis}, summary="Generate the analysis")
def generate_analysis(
    request: HttpRequest, campaign_id: str, model: str = "", read: str = "", quick: bool = False
) -> HttpResponse:
    """`model` is an id or a name, such as `builtin`, to use this once. Poll with GET.

    `read` is how many runs the model reads whole, or `all`. With `quick` it reads none.
    """
    campaign, given = campaign_or_404(campaign_id), {}
    if request.content_type == "application/json" and request.body:
        body = parse_json(request.body.decode("utf-8-sig", "replace"), first_line=1)
        given = body if isinstance(body, dict) else {}
    if not isinstance(quick := given.get("quick", quick), bool):
        raise Refusal(_("“quick” must be true or false."))
    start_analysis(
        campaign,
        model=ModelConfig.objects.by_id_or_name(given.get("model", model)),
        most_read=runs_to_read(given.get("read", read), quick=quick),
    )
    return json_response(as_json(campaign), status=202)


@router.get("/{campaign_id}/analysis/size", response=Size, summary="Size up an analysis")
def get_size(
    request: HttpRequest, campaign_id: str, model: str = "", read: str = "", quick: bool = False
) -> HttpResponse:
    """Its calls and tokens. Nothing is sent."""
    require_terminal(campaign := campaign_or_404(campaign_id))
    config = resolve_model(campaign, ModelConfig.objects.by_id_or_name(model))
    return json_response(size_up(campaign, config, runs_to_read(read, quick=quick)))


@router.get("/{campaign_id}/diagnoses", response=list[DiagnosisEntry], summary="List the diagnoses")
def list_diagnoses(request: HttpRequest, campaign_id: str) -> HttpResponse:
    """The latest of each run that a model has read."""
    rows = Diagnosis.objects.filter(campaign=campaign_or_404(campaign_id))
    latest = {row.run_id: row for row in rows}
    return json_response([latest[key].as_entry() for key in sorted(latest)])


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


class Overruling(Schema):
    status: Literal["passed", "unscored"]
    note: str
    run_ids: list[str]


@router.post(
    "/{campaign_id}/problems/{problem_id}/overrule",
    response=Analysis,
    summary="Overrule runs of a problem",
)
def overrule(
    request: HttpRequest, campaign_id: str, problem_id: str, asked: Overruling
) -> HttpResponse:
    campaign = campaign_or_404(campaign_id)
    problem = problem_with(campaign.agent_id, storable(problem_id), campaign)
    overrule_runs(problem, campaign, by=user_name(request), **storable(asked.dict()))
    return json_response(as_json(campaign))


class RubricRequest(Schema):
    rubric: str = ""
    model: str = ""


@router.post(
    "/{campaign_id}/problems/{problem_id}/judge",
    response={202: dict[str, Any]},
    summary="Have a judge look for a problem in every run that came with no verdict",
)
def judge(
    request: HttpRequest, campaign_id: str, problem_id: str, asked: RubricRequest
) -> HttpResponse:
    campaign = campaign_or_404(campaign_id)
    problem = problem_with(campaign.agent_id, storable(problem_id), campaign)
    rubric = storable(asked.rubric).strip() or usual_rubric(problem, campaign)
    judge_for_problem(problem, campaign, rubric=rubric, model_name=storable(asked.model))
    return json_response(Activity.of(campaign).as_json()["judging"], status=202)
