from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from campaigns.models import Campaign
from campaigns.models.campaign import MAX_NAME_LENGTH
from config.text import one_line, printable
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


class RenameForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=MAX_NAME_LENGTH)

    def rename(self, campaign: Campaign) -> None:
        campaign.name = one_line(printable(self.cleaned_data["name"])) or campaign.name
        campaign.save(update_fields=["name"])
