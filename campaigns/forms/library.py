from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from campaigns.library.drafts import Proposal
from campaigns.models import LibraryScenario
from campaigns.specs.base import SpecFault
from campaigns.specs.scenario import CaseSpec
from config.forms.versions import GuardsEdits
from config.lib.text import one_line, printable
from modelconfigs.models import ModelConfig, Purpose

_AUTOMATIC = forms.NumberInput(attrs={"placeholder": _("Automatic")})


def helper_model_field(label: Any, current: str = "") -> forms.ChoiceField:
    """A judge or generation model by name. One that is bound but gone stays in sight."""
    default = ModelConfig.objects.default_for(Purpose.JUDGE)
    choices = {"": _("Default model (%s)") % (default or _("not set"))}
    choices |= {config.name: config.name for config in ModelConfig.objects.real_chat_models()}
    choices.setdefault(current, _("%s (unavailable)") % current)
    return forms.ChoiceField(label=label, choices=list(choices.items()), required=False)


class ScenarioForm(GuardsEdits, forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = LibraryScenario
        fields = ["name", "description", "critical", "judge_model", "generation_model"]
        labels = {"name": _("Name"), "description": _("Description"), "critical": _("Critical")}
        help_texts = {
            "description": _("What the agent should do here. Drafted cases start from it."),
            "critical": _("It must hold in every run, or every gate fails."),
        }
        error_messages = {"name": {"unique": _("This name is taken.")}}
        widgets = {"description": forms.Textarea(attrs={"rows": 4})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for key, label in (
            ("judge_model", _("Judge model")),
            ("generation_model", _("Generation model")),
        ):
            self.fields[key] = helper_model_field(label, getattr(self.instance, key))

    def clean_name(self) -> str:
        return one_line(printable(self.cleaned_data["name"]))


class LibraryUploadForm(forms.Form):
    file = forms.FileField(label=_("YAML, CSV or xlsx file"), allow_empty_file=True)
    header_row = forms.IntegerField(
        label=_("Header row"), required=False, min_value=1, widget=_AUTOMATIC
    )
    last_row = forms.IntegerField(
        label=_("Last row"), required=False, min_value=1, widget=_AUTOMATIC
    )


class DraftRequestForm(forms.Form):
    document = forms.CharField(
        label=_("Document"),
        required=False,
        widget=forms.Textarea(attrs={"rows": 10}),
        help_text=_("Optional: a policy, an FAQ or a manual. It is sent to the generation model."),
    )
    count = forms.IntegerField(label=_("Number of cases"), initial=8, min_value=1, max_value=30)


class ProposalForm(forms.Form):
    keep = forms.BooleanField(label=_("Keep"), required=False)
    name = forms.CharField(label=_("Name"), required=False)
    messages = forms.CharField(
        label=_("The user's messages, one a line"),
        required=False,
        widget=forms.Textarea(attrs={"rows": 2}),
    )
    rubric = forms.CharField(label=_("Rubric"), required=False)
    reference = forms.CharField(label=_("Reference answer"), required=False)

    @staticmethod
    def initial_for(proposal: Proposal) -> dict[str, Any]:
        messages = "\n".join(map(one_line, proposal.messages))
        return {**proposal.model_dump(), "messages": messages, "keep": True}

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("keep") and not self.errors:
            turns = [{"user": line} for line in data["messages"].splitlines() if line.strip()]
            check = {"judge": data["rubric"], "reference": data["reference"] or None}
            try:
                data["case"] = CaseSpec.parse(
                    {"name": data["name"], "turns": turns, "checks": [check]}
                )
            except SpecFault as fault:
                raise forms.ValidationError(str(fault)) from None
        return data


ProposalFormSet = forms.formset_factory(ProposalForm, extra=0)
