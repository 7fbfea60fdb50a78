from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from config.forms.secrets import KeepsSecrets, SecretField
from config.forms.versions import GuardsEdits
from config.security.vault import UnusableKey
from modelconfigs.models import ModelConfig, provider_choices
from modelconfigs.providers import BUILTIN


class ModelConfigForm(KeepsSecrets, GuardsEdits, forms.ModelForm):  # type: ignore[type-arg]
    key = SecretField(
        label=_("Key"),
        help_text=_("Stored encrypted and never shown again. Leave empty to keep the stored key."),
    )
    forget_key = forms.BooleanField(label=_("Remove the stored key"), required=False)

    instance: ModelConfig

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if isinstance(provider := self.fields.get("provider"), forms.ChoiceField):
            provider.choices = [choice for choice in provider_choices() if choice[0] != BUILTIN]

    def _post_clean(self) -> None:
        # A key is sealed to its host, which the instance has only after this step.
        super()._post_clean()  # type: ignore[misc]
        if self.errors or self.instance.is_builtin:
            return
        try:
            if self.cleaned_data["key"] or self.cleaned_data["forget_key"]:
                self.instance.set_key(self.cleaned_data["key"])
            self.instance.key()
        except ValidationError as error:
            self.add_error("key", error)
        except UnusableKey:
            self.add_error("key", _("The stored key belongs to another host. Type the key again."))
