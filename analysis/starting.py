"""Choosing the model, and asking for an analysis."""

from typing import Any

from django.db import transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils.translation import gettext as _

from analysis.generating import generate, give_up
from analysis.models import AnalysisStatus, CampaignAnalysis, Trigger
from campaigns.models import Campaign
from config.errors import Refusal
from config.jobs.dispatch import JobKind
from modelconfigs.models import ModelConfig, Purpose

ANALYSIS = JobKind("analysis", work=generate, give_up=give_up, threads=4)


class NoModel(Refusal):
    """Neither the campaign nor the configuration centre names an analysis model."""


def resolve_model(campaign: Campaign, chosen: ModelConfig | None = None) -> ModelConfig:
    """The chosen model, else the campaign's, else the default. Never a stand-in for any of them."""
    config = chosen or campaign.analysis_model
    if config is None and campaign.analysis_model_name:
        raise Refusal(
            _("This campaign's analysis model “%s” was deleted. Choose another.")
            % campaign.analysis_model_name
        )
    config = config or ModelConfig.objects.default_for(Purpose.ANALYSIS)
    if config is None:
        raise NoModel(
            _(
                "No analysis model is set. Set an analysis default in the model configuration "
                "centre (/admin/modelconfigs/modelconfig/), or choose the rule-based “builtin”."
            )
        )
    if not config.can_analyse:
        raise Refusal(
            _(
                "The analysis model “%s” is disabled or is no chat model. Enable it, or "
                "choose another."
            )
            % config.name
        )
    return config


def require_terminal(campaign: Campaign) -> None:
    if not campaign.is_terminal:
        raise Refusal(_("Available once the campaign has finished"))


def start_analysis(
    campaign: Campaign, *, model: ModelConfig | None = None, trigger: Trigger = Trigger.MANUAL
) -> bool:
    """Returns False, and starts nothing, while one is being generated."""
    require_terminal(campaign)
    with transaction.atomic():
        # Two clicks at once take turns here.
        Campaign.with_hidden.select_for_update().get(pk=campaign.pk)
        analysis = CampaignAnalysis.objects.filter(campaign=campaign).first()
        if analysis and analysis.status == AnalysisStatus.GENERATING:
            return False
        snapshot = resolve_model(campaign, model).snapshot()
        analysis = analysis or CampaignAnalysis(campaign=campaign)
        # A retry builds on the failed attempt's answers, so it carries on that attempt's bill.
        if analysis.status != AnalysisStatus.FAILED or analysis.model != snapshot:
            analysis.spent = {}
        analysis.status, analysis.failure = AnalysisStatus.GENERATING, None
        analysis.model, analysis.triggered_by = snapshot, trigger
        analysis.scenarios_done, analysis.scenarios_total = 0, campaign.scenarios.count()
        analysis.save()
        ANALYSIS.submit(campaign.pk)
    return True


@receiver(post_delete, sender=CampaignAnalysis)
def stop_spending(instance: CampaignAnalysis, **kwargs: Any) -> None:
    ANALYSIS.cancel(instance.pk)
