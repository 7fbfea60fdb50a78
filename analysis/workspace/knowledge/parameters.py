"""From what someone typed to the values that are bound to a metric's SQL."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.workspace.knowledge.entries import Choice, Metric, Parameter
from analysis.workspace.queries.executor import execute
from analysis.workspace.queries.guard import placeholders
from analysis.workspace.queries.sources import DataSource
from config.lib.errors import Refusal
from config.lib.text import shorten


@dataclass
class Bound:
    parameter: Parameter
    choices: list[Choice]
    # As a form holds it.
    text: str
    value: Any = None
    fault: str = ""

    @property
    def options(self) -> list[tuple[str, str]]:
        """Values and labels. A row that is looked up by id shows the id, since names may repeat."""
        return [
            (c.value, f"{c.label} (#{c.value})" if self._is_an_id(c) else str(c.label))
            for c in self.choices
        ]

    def _is_an_id(self, choice: Choice) -> bool:
        is_a_number = choice.value.isdecimal() and choice.value != str(choice.label)
        return is_a_number and choice not in self.parameter.choices

    @property
    def shown(self) -> str:
        return dict(self.options).get(str(self.value), str(self.value))


def bind(metric: Metric, source: DataSource, given: Mapping[str, Any]) -> dict[str, Bound]:
    bound = fill(metric, source, given)
    if fault := next((one.fault for one in bound.values() if one.fault), None):
        raise Refusal(fault)
    return bound


def fill(metric: Metric, source: DataSource, given: Mapping[str, Any]) -> dict[str, Bound]:
    """As far as it can. In order, since a lookup's options may depend on earlier parameters."""
    if unknown := given.keys() - metric.parameters.keys():
        raise Refusal(
            _("This metric has no parameter “%s”.") % shorten(min(unknown), 60)
            + " "
            + _("Use one of: %s.") % ", ".join(metric.parameters)
        )
    bound: dict[str, Bound] = {}
    for name, parameter in metric.parameters.items():
        earlier = {key: bound[key].value for key in placeholders(parameter.options) if key in bound}
        can_look_up = parameter.options and None not in earlier.values()
        rows = execute(source, parameter.options, earlier)["rows"] if can_look_up else []
        choices = parameter.choices + [
            Choice.parse({"value": str(row[0]), "label": str(row[-1]) or "—"}) for row in rows
        ]
        if parameter.options and parameter.default == "" and all(c.value for c in choices):
            choices.insert(0, Choice.parse({"value": "", "label": "—"}))
        first = next((c.value for c in choices[:1] if parameter.first_by_default), None)
        candidates = (given.get(name), parameter.default, first, "")
        text = next(str(value) for value in candidates if value is not None)
        bound[name] = one = Bound(parameter, choices, text)
        try:
            value = typed(parameter, text, choices)
            # A lookup's value goes back to the database with the type that it came with.
            one.value = next((row[0] for row in rows if str(row[0]) == value), value)
            one.text = value if choices else text
        except Refusal as refusal:
            one.fault = str(refusal)
    return bound


def typed(parameter: Parameter, text: str, choices: list[Choice]) -> Any:
    names = {"label": parameter.label, "value": shorten(text, 60), "type": parameter.type}
    if parameter.options and not choices:
        raise Refusal(_("“%s” needs a value, and there is none to choose.") % parameter.label)
    if not text and parameter.default is None and all(c.value for c in choices):
        raise Refusal(_("“%s” needs a value.") % parameter.label)
    if choices:
        by_label = {c.value for c in choices if text in (c.label.zh, c.label.en)}
        if any(c.value == text for c in choices):
            return text
        if len(by_label) == 1:
            return by_label.pop()
        known = shorten(", ".join(sorted(by_label) or [c.value for c in choices if c.value]), 300)
        raise Refusal(
            _("“%(label)s” cannot be “%(value)s”.") % names + " " + _("Use one of: %s.") % known
        )
    try:
        # An empty default makes the parameter optional.
        return "" if text == parameter.default == "" else _READERS[parameter.type](text.strip())
    except ValueError:
        raise Refusal(
            _("“%(label)s” cannot be “%(value)s”.") % names
            + " "
            + _("Its type is %(type)s.") % names
        ) from None


def _number(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def _time(text: str) -> str:
    moment = datetime.fromisoformat(text)
    return f"{timezone.localtime(moment) if moment.tzinfo else moment:%Y-%m-%d %H:%M:%S}"


_READERS: dict[str, Callable[[str], Any]] = {
    "text": str,
    "integer": int,
    "number": _number,
    "date": lambda text: date.fromisoformat(text).isoformat(),
    "time": _time,
}
