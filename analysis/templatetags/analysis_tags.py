"""How the analysis gets into the pages of `campaigns`, whose code knows nothing of it."""

from collections.abc import Iterable
from typing import Any

from django import template

from analysis.models import AnalysisStatus, CampaignAnalysis
from analysis.report import model_label
from analysis.views.panel import panel_context
from campaigns.models import Campaign

register = template.Library()

Row = tuple[Campaign, CampaignAnalysis | None]


@register.inclusion_tag("analysis/panel.html", takes_context=True)
def analysis_panel(context: template.Context, campaign: Campaign) -> dict[str, Any]:
    roles = {key: context[key] for key in ("is_engineer", "is_administrator")}
    return roles | panel_context(campaign)


@register.simple_tag
def with_analyses(campaigns: Iterable[Campaign]) -> list[Row]:
    """Each campaign with the state of its analysis, in one query for them all."""
    campaigns = list(campaigns)
    states = CampaignAnalysis.objects.select_related("campaign").only(
        "status", "model", "result_at", "result_revision", "campaign__edition"
    )
    found = states.in_bulk([c.pk for c in campaigns])
    return [(campaign, found.get(campaign.pk)) for campaign in campaigns]


@register.filter
def any_generating(rows: list[Row]) -> bool:
    return any(found and found.status == AnalysisStatus.GENERATING for _campaign, found in rows)


register.filter("model_label", model_label)
