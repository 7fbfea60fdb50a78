from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HTMX_STOP_POLLING, HttpResponseClientRefresh

from analysis.control import start_analysis, stop_analysis
from analysis.models import AnalysisStatus, CampaignAnalysis
from analysis.problems.follow_up import find_problem, follow_ups, mark_problem
from analysis.problems.retest import plan_retest
from analysis.views.panel import KEEP_MODEL, panel_context, version
from campaigns.models import Campaign, Target
from config.accounts.roles import Role, requires
from config.lib.errors import Refusal
from config.lib.http import fragment_target
from config.lib.text import storable
from modelconfigs.models import ModelConfig


@require_safe
def poll(request: HttpRequest, campaign_id: int) -> HttpResponse:
    campaign = Campaign.objects.filter(pk=campaign_id).first()
    if campaign is None:
        return HttpResponse(_("Not found. It may have been deleted."), status=HTMX_STOP_POLLING)
    current = (
        CampaignAnalysis.objects.filter(pk=campaign_id).only("status", "scenarios_done").first()
    )
    if (
        current
        and current.status == AnalysisStatus.GENERATING
        and version(current) == request.GET.get("seen")
    ):
        return HttpResponse(status=204)
    return _status(request, campaign)


@require_POST
def generate(request: HttpRequest, campaign_id: int) -> HttpResponse:
    campaign, refusal = get_object_or_404(Campaign, pk=campaign_id), None
    choice = request.POST.get("analysis_model", KEEP_MODEL)
    try:
        with transaction.atomic():
            if choice != KEEP_MODEL:
                campaign.set_analysis_model(ModelConfig.objects.by_id_or_name(choice))
            if not start_analysis(campaign):
                transaction.set_rollback(True)
    except Refusal as error:
        refusal = error
    campaign.refresh_from_db()
    return _status(request, campaign, refusal) if fragment_target(request) else redirect(campaign)


@require_POST
def stop(request: HttpRequest, campaign_id: int) -> HttpResponse:
    stop_analysis(campaign := get_object_or_404(Campaign, pk=campaign_id))
    return _status(request, campaign)


def _status(
    request: HttpRequest, campaign: Campaign, refusal: Refusal | None = None
) -> HttpResponse:
    context = panel_context(campaign, refusal=refusal)
    if context["state"] == AnalysisStatus.GENERATING:
        return render(request, "analysis/panel.html#status", context)
    return render(request, "analysis/finished.html", context, status=HTMX_STOP_POLLING)


def follow_up(request: HttpRequest, campaign_id: int, problem_id: str) -> HttpResponse:
    """Posted to, it marks the problem. Fetched, it is the poll of a retest."""
    campaign = get_object_or_404(Campaign, pk=campaign_id)
    try:
        if request.method == "POST":
            mark_problem(
                campaign,
                problem_id,
                review=request.POST.get("review", ""),
                by=request.user.get_username(),
            )
        analysis, problem = find_problem(campaign, problem_id)
    except Refusal:
        return (
            HttpResponseClientRefresh()
        )  # The analysis has been replaced since the page was drawn.
    context = {
        "campaign": campaign,
        "problem": {**problem, "follow_up": follow_ups(analysis).get(problem_id)},
    }
    return render(request, "analysis/follow_up.html", context)


@requires(Role.ENGINEER)
def retest(request: HttpRequest, campaign_id: int, problem_id: str) -> HttpResponse:
    campaign, given = get_object_or_404(Campaign, pk=campaign_id), storable(request.POST.dict())
    is_imported = not hasattr(campaign, "playback")
    context = {
        "campaign": campaign,
        "is_imported": is_imported,
        "targets": Target.objects.all(),
        "given": given,
    }
    try:
        context["problem"] = find_problem(campaign, problem_id)[1]
        if request.method == "POST" or not is_imported:
            planned = plan_retest(
                campaign,
                problem_id,
                target_id=given.get("target", ""),
                rubric=given.get("rubric", ""),
            )
            if "start" in given:
                planned.start()
                return redirect(f"{campaign.get_absolute_url()}#problem-{problem_id}")
            context |= {"planned": planned, "preview": planned.blueprint.preview()}
    except Refusal as refusal:
        context["error"] = refusal
    return render(request, "analysis/retest.html", context)
