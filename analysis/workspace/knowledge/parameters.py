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
from config.errors import Refusal
from config.text import shorten


@dataclass
class Bound:
    parameter: Parameter
    choices: list[Choice]
    value: Any

    @property
    def shown(self) -> str:
        return next(
            (str(c.label) for c in self.choices if c.value == str(self.value)), str(self.value)
        )


def bind(
    metric: Metric,
    source: DataSource,
    given: Mapping[str, Any],
    suggest: Callable[[str, Parameter, list[Choice]], str | None] = lambda *_args: None,
) -> dict[str, Bound]:
    """In order, since a lookup's options may depend on the parameters before it."""
    if unknown := given.keys() - metric.parameters.keys():
        raise Refusal(
            _("This metric has no parameter “%s”.") % shorten(min(unknown), 60)
            + " "
            + _("Use one of: %s.") % ", ".join(metric.parameters)
        )
    bound: dict[str, Bound] = {}
    for name, parameter in metric.parameters.items():
        earlier = {key: bound[key].value for key in placeholders(parameter.options) if key in bound}
        rows = execute(source, parameter.options, earlier)["rows"] if parameter.options else []
        choices = parameter.choices + [
            Choice.parse({"value": str(row[0]), "label": str(row[-1]) or "—"}) for row in rows
        ]
        if parameter.options and parameter.default == "" and all(c.value for c in choices):
            choices.insert(0, Choice.parse({"value": "", "label": "—"}))
        first = choices[0].value if choices else None
        candidates = (given.get(name), suggest(name, parameter, choices), parameter.default, first)
        text = next((str(value) for value in candidates if value is not None), None)
        if text is None:
            raise Refusal(_("“%s” needs a value, and there is none to choose.") % parameter.label)
        value = typed(parameter, text, choices)
        # A lookup's value goes back to the database with the type that it came with.
        value = next((row[0] for row in rows if str(row[0]) == value), value)
        bound[name] = Bound(parameter, choices, value)
    return bound


def typed(parameter: Parameter, text: str, choices: list[Choice]) -> Any:
    names = {"label": parameter.label, "value": shorten(text, 60), "type": parameter.type}
    if choices or parameter.options:
        by_label = (c.value for c in choices if text in (c.label.zh, c.label.en))
        value = text if any(c.value == text for c in choices) else next(by_label, None)
        if value is None:
            known = shorten(", ".join(c.value for c in choices if c.value), 300)
            raise Refusal(
                _("“%(label)s” cannot be “%(value)s”.") % names + " " + _("Use one of: %s.") % known
            )
        return value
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


def still_valid(
    metric: Metric, before: Mapping[str, Any], given: Mapping[str, str]
) -> dict[str, str]:
    """Without old values of lookups whose options have changed, as scenarios do with a campaign."""
    changed = {name for name, value in given.items() if value != str(before.get(name))}
    stale = {
        name for name, one in metric.parameters.items() if changed & {*placeholders(one.options)}
    }
    return {name: value for name, value in given.items() if name in changed or name not in stale}
