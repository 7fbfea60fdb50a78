"""A check as users write it: one key that names its kind, and perhaps a companion key."""

import re
from typing import Annotated, Any, Self

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic import AfterValidator, Field, field_validator, model_validator

from campaigns.specs.base import Function, JsonObject, Name, Spec, Text, Unquoted, fault_at
from campaigns.specs.matchers import compiled_regex, schema_validator
from campaigns.specs.placeholders import PLACEHOLDER

KINDS = {
    "contains": gettext_lazy("Contains"),
    "not_contains": gettext_lazy("Does not contain"),
    "any_of": gettext_lazy("Contains any of"),
    "equals": gettext_lazy("Equals"),
    "regex": gettext_lazy("Matches the regex"),
    "number": gettext_lazy("States the number"),
    "valid_json": gettext_lazy("Is valid JSON"),
    "json_schema": gettext_lazy("Fits the JSON Schema"),
    "tool_called": gettext_lazy("Calls the tool"),
    "tool_not_called": gettext_lazy("Does not call the tool"),
    "tool_order": gettext_lazy("Calls the tools in this order"),
    "max_tool_calls": gettext_lazy("Makes at most so many calls"),
    "retrieved": gettext_lazy("Retrieves a passage with"),
    "grounded": gettext_lazy("Is supported by the passages"),
    "function": gettext_lazy("Passes the function"),
    "max_latency_ms": gettext_lazy("Replies within (ms)"),
    "judge": gettext_lazy("Judged by a model"),
}
TOOL_KINDS = ("tool_called", "tool_not_called", "tool_order", "max_tool_calls")
PASSAGE_KINDS = ("retrieved", "grounded")
# Their value is only `true`, or is a list.
BARE_KINDS, LIST_KINDS = ("valid_json", "grounded"), ("any_of", "tool_order")
COMPANIONS = {
    "judge": "reference",
    "tool_called": "arguments",
    "tool_not_called": "arguments",
    "max_tool_calls": "tool",
    "number": "tolerance",
}
_COMPANION_KEYS = frozenset(COMPANIONS.values())
_AMOUNT = re.compile(r"[-+]?\d+(?:\.\d+)?")
_ANOTHER_KEY = re.compile(
    r"[，,、；]\s*(?:critical|name|reference|arguments|tool|tolerance)\s*[:：]"
)


def _valid_regex(pattern: str) -> str:
    compiled_regex(pattern)
    return pattern


def _valid_schema(schema: dict[str, Any]) -> dict[str, Any]:
    schema_validator(schema)
    return schema


def _amount(text: str, suffix: str = "") -> str:
    """As text, so that it keeps its digits and may be a variable."""
    plain = text.strip().replace(",", "")
    if PLACEHOLDER.search(text) or _AMOUNT.fullmatch(plain.removesuffix(suffix)):
        return text if PLACEHOLDER.search(text) else plain
    raise ValueError(_("Write a number."))


class CheckSpec(Spec):
    contains: Text | None = None
    not_contains: Text | None = None
    any_of: Annotated[list[Text], Field(min_length=1)] | None = None
    equals: Text | None = None
    regex: Annotated[Text, AfterValidator(_valid_regex)] | None = None
    valid_json: bool | None = None
    json_schema: Annotated[JsonObject, AfterValidator(_valid_schema)] | None = None
    tool_called: Name | None = None
    tool_not_called: Name | None = None
    tool_order: Annotated[list[Name], Field(min_length=2)] | None = None
    max_tool_calls: Annotated[int, Field(ge=0)] | None = None
    number: Annotated[Name, AfterValidator(_amount)] | None = None
    retrieved: Text | None = None
    grounded: bool | None = None
    function: Function | None = None
    max_latency_ms: Annotated[float, Field(ge=0)] | None = None
    judge: Text | None = None

    reference: Text | None = None
    arguments: JsonObject | None = None
    tool: Name | None = None
    tolerance: Annotated[Name, AfterValidator(lambda text: _amount(text, "%"))] | None = None
    # What the check stands for, in the user's words. It names the failure's pattern.
    name: Name | None = None
    critical: bool = False

    @model_validator(mode="before")
    @classmethod
    def _bare_word(cls, given: Any) -> Any:
        return {str(given): True} if given in BARE_KINDS else given

    @model_validator(mode="before")
    @classmethod
    def _no_swallowed_key(cls, given: Any) -> Any:
        """In `{not_contains: 密码，critical：true}`, YAML sees one key and one long text."""
        for key, value in given.items() if isinstance(given, dict) else ():
            if isinstance(value, Unquoted) and _ANOTHER_KEY.search(value):
                raise fault_at(
                    key, _("Write an ASCII comma between keys, and an ASCII colon after each.")
                )
        return given

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = self.__pydantic_fields_set__
        if len(given & KINDS.keys()) != 1 or self.valid_json is False or self.grounded is False:
            raise ValueError(
                _("A check needs exactly one of these, with a value: %s.") % ", ".join(KINDS)
            )
        for key in given & _COMPANION_KEYS:
            if COMPANIONS.get(self.kind) != key:
                raise fault_at(key, _("This key does not go with “%s”.") % self.kind)
        return self

    @field_validator("any_of")
    @classmethod
    def _separate_items(cls, items: list[str]) -> list[str]:
        if len(items) == 1 and re.search("[，、]", items[0]):
            raise ValueError(
                _("This is one item. Put an ASCII comma between items, or use “contains”.")
            )
        return items

    @property
    def kind(self) -> str:
        return next(iter(self.__pydantic_fields_set__ & KINDS.keys()))

    @property
    def needs_judge(self) -> bool:
        return bool(self.judge or self.grounded)

    @property
    def value(self) -> Any:
        return getattr(self, self.kind)
