"""A form knows which version it was opened on, so that no save undoes another unseen."""

import hashlib
import json
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

CHANGED_MEANWHILE = _(
    "Nothing was saved, because this was changed elsewhere after you opened it. Open this page "
    "in another tab to see that version. If you save again, yours replaces it."
)


def version_of(stored: object) -> str:
    return hashlib.sha256(json.dumps(stored, sort_keys=True, default=str).encode()).hexdigest()[:16]


class GuardsEdits(forms.Form):
    """For a form whose `initial` is what is stored."""

    version = forms.CharField(required=False, widget=forms.HiddenInput)

    def get_initial_for_field(self, field: forms.Field, field_name: str) -> Any:
        if field_name != "version":
            return super().get_initial_for_field(field, field_name)
        is_new = isinstance(self, forms.ModelForm) and self.instance.pk is None
        return "" if is_new else version_of([self.initial, self.sealed_secrets()])

    def sealed_secrets(self) -> list[str]:
        """They are stored too, but no form shows them."""
        stored = vars(self.instance) if isinstance(self, forms.ModelForm) else {}
        return [value for name, value in sorted(stored.items()) if name.startswith("sealed_")]

    def clean_version(self) -> str:
        stored = str(self["version"].initial)
        if self.cleaned_data["version"] not in ("", stored):
            self.add_error(None, CHANGED_MEANWHILE)
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data[self.add_prefix("version")] = stored
        return stored
