from typing import Any

from django import forms
from django.db import transaction
from django.utils.translation import gettext_lazy as _

from campaigns.models import Campaign
from campaigns.reporting.report_cache import mark_out_of_date
from campaigns.reporting.standing import goal_text
from campaigns.specs.base import as_rate
from campaigns.vocabulary import DEFAULT_PASS_GOAL, MAX_NAME_LENGTH
from config.forms.versions import GuardsEdits
from config.lib.text import one_line, printable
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

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["analysis_model"] = AnalysisModelField()


class GoalField(forms.Field):
    def __init__(self) -> None:
        super().__init__(
            label=_("Goal"),
            required=False,
            initial=goal_text(DEFAULT_PASS_GOAL),
            help_text=_("The pass rate that counts as good enough."),
        )

    def to_python(self, value: Any) -> Any:
        try:
            return None if value in self.empty_values else as_rate(value)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class NameAndGoalForm(GuardsEdits):
    name = forms.CharField(label=_("Name"), max_length=MAX_NAME_LENGTH)
    pass_goal = GoalField()

    @transaction.atomic
    def apply(self, campaign: Campaign) -> None:
        campaign.name = one_line(printable(self.cleaned_data["name"])) or campaign.name
        if (goal := self.cleaned_data["pass_goal"]) not in (None, campaign.pass_goal):
            # An analysis names the goal.
            mark_out_of_date(campaign, change=(campaign.pass_goal, goal))
            campaign.pass_goal = goal
        campaign.save(update_fields=["name", "pass_goal"])
