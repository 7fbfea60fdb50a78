"""What the drawer's analysis section shows."""

from typing import Any

from django.utils.translation import gettext as _

from analysis.control import NoModel, resolve_model
from analysis.models import AnalysisStatus, CampaignAnalysis
from analysis.models.analysis import MOST_READ, QUICK, USUAL_READ
from analysis.report import analysis_of, failure_of, model_label, progress_of
from analysis.report_page import page_context
from campaigns.forms.campaign import AnalysisModelField
from campaigns.models import Campaign
from config.lib.errors import Refusal
from config.templatetags.formats import number
from modelconfigs.models import ModelConfig
from modelconfigs.providers import BUILTIN

# Stands for an override that is disabled or deleted, so that the menu never hides one.
KEEP_MODEL = "keep"


def version(analysis: CampaignAnalysis) -> str:
    """Changes whenever the status line would, so that a poll can skip a needless swap."""
    step = analysis.step or {}
    return f"{analysis.status}-{analysis.scenarios_done}-{step.get('step')}-{step.get('done')}"


def panel_context(campaign: Campaign, *, refusal: Refusal | None = None) -> dict[str, Any]:
    analysis = analysis_of(campaign)
    generating = analysis is not None and analysis.status == AnalysisStatus.GENERATING
    next_model = None
    try:
        next_model = resolve_model(campaign)
    except Refusal as obstacle:
        # Beside a finished report, a missing default matters only once someone asks for another.
        unasked = isinstance(obstacle, NoModel) and analysis is not None and not analysis.failure
        refusal = refusal or (None if generating or unasked else obstacle)
    return {
        "campaign": campaign,
        "analysis": analysis,
        "state": analysis.status if analysis else "none",
        "model_name": model_label(analysis.model) if analysis else next_model,
        "progress": progress_of(analysis) if analysis else None,
        "depths": _depths(analysis.most_read if analysis else USUAL_READ),
        "version": version(analysis) if analysis else "",
        "failure": failure_of(analysis),
        "refusal": refusal,
        "needs_model": isinstance(refusal, NoModel),
        "builtin": ModelConfig.objects.analysts().filter(provider=BUILTIN).first,
        "model_choices": _model_choices(campaign),
        # A function: a poll that shows only the status never builds it.
        "get_page": lambda: page_context(campaign, analysis),
    }


def _model_choices(campaign: Campaign) -> list[tuple[str, str, bool]]:
    """Each with its value, its label and whether it is the campaign's."""
    chosen = str(campaign.analysis_model_id or (KEEP_MODEL if campaign.analysis_model_name else ""))
    choices = {str(value): str(label) for value, label in AnalysisModelField().widget.choices}
    if chosen not in choices:
        chosen = KEEP_MODEL
        choices[chosen] = _("%s (unavailable)") % campaign.analysis_model_name
    return [(value, label, value == chosen) for value, label in choices.items()]


def _depths(chosen: int) -> list[tuple[int, str, bool]]:
    labels = {count: _("Read up to %d runs") % count for count in (USUAL_READ, 200, chosen)} | {
        MOST_READ: _("Read all (up to %s)") % number(MOST_READ),
        QUICK: _("Quick: read none"),
    }
    return [(count, labels[count], count == chosen) for count in sorted(labels)]
