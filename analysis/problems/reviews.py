"""Marking a problem, with what that means for the analysis in hand."""

from contextlib import suppress

from analysis.control import start_analysis
from analysis.jobs import ANALYSIS
from analysis.models import Problem
from analysis.problems.edits import mark
from analysis.report import Current, analysis_of
from campaigns.models import Campaign
from config.lib.errors import Refusal
from modelconfigs.models import ModelConfig


def review_problem(
    problem: Problem, campaign: Campaign | None, *, review: str, by: str, note: str = ""
) -> None:
    """Rules cost nothing to apply again. A model's text stays, and shows as out of date."""
    mark(problem, review=review, by=by, note=note)
    analysis = analysis_of(campaign) if campaign else None
    if not (campaign and analysis and (model := analysis.result_model) and model["rule_based"]):
        return
    with suppress(Refusal):
        current = Current.of(analysis)
        if (
            current
            and current.is_overtaken
            and start_analysis(campaign, model=ModelConfig.objects.by_id_or_name(model["id"]))
        ):
            ANALYSIS.run_to_end(campaign.pk)
