"""How the analysis gets into the pages of `campaigns`, whose code knows nothing of it."""

from collections.abc import Iterable
from typing import Any

from django import template

from analysis.models import AnalysisStatus, CampaignAnalysis, Occurrence
from analysis.problems.listing import standings
from analysis.problems.tracking import bring_up_to_date
from analysis.report import model_label
from analysis.views.panel import panel_context
from campaigns.models import Agent, Campaign, Run
from campaigns.vocabulary import FAILURES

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


@register.inclusion_tag("analysis/problem_list.html")
def problems_of_agent(agent: Agent) -> dict[str, Any]:
    return {"standings": standings(agent.pk)}


@register.inclusion_tag("analysis/run_problems.html", takes_context=True)
def problems_of_run(context: template.Context, run: Run) -> dict[str, Any]:
    found: dict[int, Occurrence] = {}
    if run.status in FAILURES:
        bring_up_to_date(run.campaign.agent_id)
        rows = Occurrence.objects.filter(run=run).select_related("checkup__problem")
        found = {occurrence.checkup_id: occurrence for occurrence in rows.order_by("position")}
    passed_on = {key: context[key] for key in ("is_engineer", "csrf_token")}
    return passed_on | {"run": run, "occurrences": list(found.values())}
