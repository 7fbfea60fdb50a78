"""The campaign list, the report drawer over it, and a run's page."""

from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe
from django_htmx.http import reswap, retarget

from campaigns.activity import Activity
from campaigns.models import Campaign, CampaignStatus
from campaigns.reporting.exports import EXPORTS
from campaigns.reporting.report import report_of, stored_report, worst_first
from campaigns.run_list import filter_menus, run_page
from campaigns.vocabulary import RunStatus
from config.http import download, fragment_target
from config.text import storable

PAGE_SIZE = 25
LIST_KEYS = ("q", "status", "source", "page")
# The drawer's tables stop here until "Show all" is chosen.
FIRST_SCENARIOS = 30
FIRST_PATTERNS = 8
DRAWER_PARTS = {
    "drawer": "drawer.html",
    "runs": "runs.html",
    "run-rows": "runs.html#rows",
    "activity": "refresh.html",
}


@require_safe
def campaign_list(request: HttpRequest) -> HttpResponse:
    fragment = "#campaigns" if fragment_target(request) == "campaigns" else ""
    return render(request, f"campaigns/list.html{fragment}", _list_context(request))


@require_safe
def drawer(request: HttpRequest, campaign_id: int) -> HttpResponse:
    campaign = get_object_or_404(
        Campaign.objects.select_related("playback", "judging"), pk=campaign_id
    )
    activity, target = Activity.of(campaign), fragment_target(request)
    if target == "activity" and request.headers.get("X-Phase") == activity.phase:
        if request.headers.get("X-Version") == activity.version:
            return HttpResponse(status=204)
    elif target == "activity":
        page = render(request, "campaigns/drawer/drawer.html", _drawer_context(request, activity))
        return reswap(retarget(page, "#drawer"), "innerHTML")
    context = _drawer_context(request, activity)
    if target in DRAWER_PARTS:
        return render(request, f"campaigns/drawer/{DRAWER_PARTS[target]}", context)
    return render(request, "campaigns/list.html", context | _list_context(request))


@require_safe
def export(request: HttpRequest, campaign_id: int, extension: str) -> Any:
    campaign = get_object_or_404(Campaign, pk=campaign_id)
    if extension not in EXPORTS:
        raise Http404
    chosen = EXPORTS[extension]
    filename = f"{campaign.name}.{extension}{chosen.suffix}"
    return download(
        request, chosen.write(campaign), filename=filename, content_type=chosen.content_type
    )


def _list_context(request: HttpRequest) -> dict[str, Any]:
    campaigns = Campaign.objects.select_related("stored_report", "playback").defer(
        "stored_report__sections", "stored_report__breakdown"
    )
    search, status, source = (storable(request.GET.get(key, "")) for key in LIST_KEYS[:3])
    for word in search.split()[:10]:
        campaigns = campaigns.filter(name__icontains=word)
    if status:
        campaigns = campaigns.filter(status=status)
    if source:
        campaigns = campaigns.filter(source=source)
    page = Paginator(campaigns, PAGE_SIZE).get_page(request.GET.get("page"))
    for campaign in page:
        kept = getattr(campaign, "stored_report", None)
        if kept is None or kept.stale_at:
            campaign.stored_report = stored_report(campaign)
    imported = Campaign.objects.exclude(source="").order_by("source")
    return {
        "page": page,
        "has_live": any(
            row.status in (CampaignStatus.PLANNED, CampaignStatus.RUNNING) for row in page
        ),
        "statuses": CampaignStatus.choices,
        "sources": imported.values_list("source", flat=True).distinct(),
        "is_filtered": bool(search or status or source),
        "list_query": _only(request, LIST_KEYS),
        "list_suffix": _list_suffix(request),
    }


def _drawer_context(request: HttpRequest, activity: Activity) -> dict[str, Any]:
    campaign = activity.campaign
    report, show_all = report_of(campaign), "all" in request.GET
    scenarios, page = worst_first(report["scenarios"]), run_page(campaign, request.GET)
    return {
        "campaign": campaign,
        "activity": activity,
        "report": report,
        "scenarios": scenarios if show_all else scenarios[:FIRST_SCENARIOS],
        "patterns": [
            p
            for rank, p in enumerate(report["patterns"])
            if show_all or rank < FIRST_PATTERNS or (p["harmful"] and rank < 100)
        ],
        "run_page": page,
        "rows": page.runs,
        "run_filters": filter_menus(report, request.GET),
        "status_counts": [(key, label, report["summary"][key]) for key, label in RunStatus.choices],
        "list_suffix": _list_suffix(request),
        "base_query": _only(request, (*LIST_KEYS, "all")),
        "exports": EXPORTS,
    }


def _only(request: HttpRequest, keys: tuple[str, ...]) -> QueryDict:
    query = QueryDict(mutable=True)
    query.update({key: value for key in keys if (value := request.GET.get(key))})
    return query


def _list_suffix(request: HttpRequest) -> str:
    """Carries the list's filters into the drawer's URL and back out of it."""
    query = _only(request, LIST_KEYS).urlencode()
    return f"?{query}" if query else ""
