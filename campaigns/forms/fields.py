"""Fields that the forms of campaigns and agents share."""

from typing import Any

from django import forms
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from campaigns.models import Agent
from campaigns.specs.base import as_label, as_rate
from campaigns.vocabulary import MAX_NAME_LENGTH


class GoalField(forms.Field):
    def __init__(self, label: Any, help_text: Any) -> None:
        super().__init__(label=label, required=False, help_text=help_text)

    def to_python(self, value: Any) -> Any:
        try:
            return None if value in self.empty_values else as_rate(value)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class NameField(forms.CharField):
    def __init__(self, label: Any, **kwargs: Any) -> None:
        super().__init__(label=label, max_length=MAX_NAME_LENGTH, **kwargs)

    def to_python(self, value: Any) -> str:
        return as_label(super().to_python(value) or "")


class _AgentInput(forms.TextInput):
    """Offers the known agents, and takes a new name as well."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        attrs = {**(attrs or {}), "list": "known-agents", "autocomplete": "off"}
        names = Agent.objects.listed().values_list("name")
        return format_html(
            '{}<datalist id="known-agents">{}</datalist>',
            super().render(name, value, attrs, renderer),
            format_html_join("", '<option value="{}"></option>', names),
        )


def agent_field(help_text: Any) -> NameField:
    return NameField(_("Agent"), required=False, help_text=help_text, widget=_AgentInput)


def release_field() -> NameField:
    help_text = _("The version of the agent, such as 2.10. It may be empty.")
    return NameField(_("Release"), required=False, help_text=help_text)
