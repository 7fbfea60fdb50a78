"""How the analysis gets into the pages of `campaigns`, whose code knows nothing of it."""

from collections.abc import Iterable
from typing import Any

from django import template

from analysis.models import CampaignAnalysis
from analysis.panel import panel_context
from analysis.presenting import model_label
from campaigns.models import Campaign

register = template.Library()


@register.inclusion_tag("analysis/panel.html", takes_context=True)
def analysis_panel(context: template.Context, campaign: Campaign) -> dict[str, Any]:
    roles = {key: context[key] for key in ("is_engineer", "is_administrator")}
    return roles | panel_context(campaign)


@register.filter
def with_analyses(campaigns: Iterable[Campaign]) -> list[tuple[Campaign, Any]]:
    """Each campaign with the state of its analysis, in one query for them all."""
    campaigns = list(campaigns)
    found = CampaignAnalysis.objects.only("status", "model").in_bulk([c.pk for c in campaigns])
    return [(campaign, found.get(campaign.pk)) for campaign in campaigns]


register.filter("model_label", model_label)
