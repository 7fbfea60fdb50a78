from typing import Any

from django import forms
from django.db import transaction
from django.utils.translation import gettext_lazy as _

from campaigns.forms.fields import GoalField, NameField, agent_field, release_field
from campaigns.models import Campaign
from campaigns.reporting.report_cache import mark_out_of_date
from campaigns.vocabulary import MAX_NAME_LENGTH
from config.forms.versions import GuardsEdits
from modelconfigs.models import ModelConfig, Purpose


class AnalysisModelField(forms.ModelChoiceField):  # type: ignore[type-arg]
    """The enabled chat models, after a first choice that follows the analysis default."""

    def __init__(self) -> None:
        default = ModelConfig.objects.default_for(Purpose.ANALYSIS)
        super().__init__(
            ModelConfig.objects.analysts(),
            label=_("Analysis model"),
            required=False,
            empty_label=_("Global default (%s)") % (default or _("not set")),
        )


class ImportForm(forms.Form):
    file = forms.FileField(label=_("Result file"), allow_empty_file=True)
    name = forms.CharField(
        label=_("Name"),
        required=False,
        max_length=MAX_NAME_LENGTH,
        help_text=_("Leave empty to use the file's name."),
    )
    agent = agent_field(_("Leave empty to use the campaign's name."))
    release = release_field()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["analysis_model"] = AnalysisModelField()


class DetailsForm(GuardsEdits):
    """An agent, a release or a goal that is not sent stays as it is."""

    name = NameField(_("Name"))
    agent = agent_field(_("Another name moves the campaign to that agent, which may be new."))
    release = release_field()
    pass_goal = GoalField(_("Goal"), _("The pass rate that counts as good enough."))

    def clean_agent(self) -> str:
        if "agent" in self.data and not self.cleaned_data["agent"]:
            raise forms.ValidationError(_("This is required."))
        return str(self.cleaned_data["agent"])

    @transaction.atomic
    def apply(self, campaign: Campaign) -> None:
        campaign.name = self.cleaned_data["name"]
        if "release" in self.data:
            campaign.release = self.cleaned_data["release"]
        if (goal := self.cleaned_data["pass_goal"]) not in (None, campaign.pass_goal):
            # An analysis names the goal.
            mark_out_of_date(campaign, change=(campaign.pass_goal, goal))
            campaign.pass_goal = goal
        campaign.save(update_fields=["name", "release", "pass_goal"])
        if agent := self.cleaned_data["agent"]:
            campaign.move_to(agent)
