from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.html import escape
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HTMX_STOP_POLLING

from analysis.control import resolve_model, runs_to_read, start_analysis, stop_analysis
from analysis.models import AnalysisStatus, CampaignAnalysis
from analysis.report_page import size_text
from analysis.stages.sizing import size_up
from analysis.views.panel import KEEP_MODEL, panel_context, version
from campaigns.models import Campaign
from config.lib.errors import Refusal
from config.lib.http import fragment_target
from modelconfigs.models import ModelConfig


@require_safe
def poll(request: HttpRequest, campaign_id: int) -> HttpResponse:
    campaign = Campaign.objects.filter(pk=campaign_id).first()
    if campaign is None:
        return HttpResponse(_("Not found. It may have been deleted."), status=HTMX_STOP_POLLING)
    current = (
        CampaignAnalysis.objects.filter(pk=campaign_id)
        .only("status", "scenarios_done", "step")
        .first()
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
            if not start_analysis(campaign, most_read=runs_to_read(request.POST.get("read"))):
                transaction.set_rollback(True)
    except Refusal as error:
        refusal = error
    campaign.refresh_from_db()
    return _status(request, campaign, refusal) if fragment_target(request) else redirect(campaign)


@require_safe
def size(request: HttpRequest, campaign_id: int) -> HttpResponse:
    """What the button would send. It is asked for apart, since it loads the runs."""
    campaign, choice = (
        get_object_or_404(Campaign, pk=campaign_id),
        request.GET.get("analysis_model"),
    )
    try:
        if choice not in (None, KEEP_MODEL):
            campaign.analysis_model = ModelConfig.objects.by_id_or_name(choice)
            campaign.analysis_model_name = ""
        config, most_read = resolve_model(campaign), runs_to_read(request.GET.get("read"))
    except Refusal:
        return HttpResponse()  # The panel says so itself, or will on a click.
    if config.is_builtin or not campaign.is_terminal:
        return HttpResponse()
    return HttpResponse(escape(size_text(size_up(campaign, config, most_read))))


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
