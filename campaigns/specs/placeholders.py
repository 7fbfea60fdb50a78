"""{{name}} in a definition. Values go in after parsing, and in one pass, so they stay data."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from modelconfigs.gateway.replies import as_text

PLACEHOLDER = re.compile(r"\{\{\s*(vars\.[^{}]*[^{}\s]|\w+)\s*\}\}")
VARS = "vars."


def names_in(template: object) -> set[str]:
    return set(PLACEHOLDER.findall(json.dumps(template, ensure_ascii=False)))


def variables_in(template: object) -> set[str]:
    return {name.removeprefix(VARS) for name in names_in(template) if name.startswith(VARS)}


def as_values(variables: Mapping[str, Any]) -> dict[str, Any]:
    return {VARS + name: value for name, value in variables.items()}


def filled(template: Any, values: Mapping[str, Any]) -> Any:
    """A placeholder that is a whole string gives its value's own type. An unknown one stays."""
    if isinstance(template, dict):
        return {key: filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [filled(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if (whole := PLACEHOLDER.fullmatch(template)) and whole[1] in values:
        return values[whole[1]]
    return filled_text(template, values)


def filled_text(
    template: str, values: Mapping[str, Any], escape: Callable[[str], str] = str
) -> str:
    def value(found: re.Match[str]) -> str:
        return escape(as_text(values[found[1]])) if found[1] in values else found[0]

    return PLACEHOLDER.sub(value, template) if "{{" in template else template
