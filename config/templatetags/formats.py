"""How figures read, in pages, exports and rule-based prose alike."""

import json
from collections.abc import Sequence
from datetime import datetime

from django import template
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from config.lib.text import markdown_text

register = template.Library()

NO_VALUE = "—"


@register.filter
def percent(rate: float | None) -> str:
    if not isinstance(rate, int | float):
        return NO_VALUE
    # One failure in a million must not read as 100.0%, nor one pass as 0.0%.
    return f"{min(max(rate, 0.001), 0.999) if 0 < rate < 1 else rate:.1%}"


@register.filter
def interval(bounds: Sequence[float] | None) -> str:
    return f"{percent(bounds[0])}–{percent(bounds[1])}" if bounds else NO_VALUE


@register.filter
def milliseconds(value: float | None) -> str:
    if not isinstance(value, int | float):
        return NO_VALUE
    return f"{value:.0f} ms" if value < 10_000 else f"{value / 1000:.1f} s"


@register.filter
def decimal(value: float | None) -> str:
    return f"{value:.3f}" if isinstance(value, int | float) else NO_VALUE


@register.filter
def number(value: int | None) -> str:
    return f"{value:,}" if isinstance(value, int) else NO_VALUE


@register.filter
def moment(value: datetime | None) -> str:
    if not value:
        return NO_VALUE
    local = timezone.localtime(value)
    return f"{local:%Y-%m-%d %H:%M} {_offset(local)}"


@register.simple_tag
def zone_note(at: str = "") -> str:
    """For times too many or too short to name it each. `at` is one of them, in ISO 8601."""
    local = datetime.fromisoformat(at) if at else timezone.localtime()
    return _("Times are in %s.") % _offset(local)


def _offset(local: datetime) -> str:
    """Not the zone's abbreviation: CST is both China's and Chicago's."""
    sign, hours, minutes = (text := f"{local:%z}")[0], int(text[1:3]), text[3:5]
    if minutes != "00":
        return f"UTC{sign}{hours}:{minutes}"
    return f"UTC{sign}{hours}" if hours else "UTC"


@register.filter
def markdown(text: object) -> str:
    return markdown_text(str(text))


@register.filter
def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


@register.filter
def duration(seconds: float) -> str:
    """In the units of a campaign file, to the two largest."""
    left, parts = round(seconds), []
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)):
        count, left = divmod(left, size)
        parts += [f"{count}{unit}"] if count else []
    return " ".join(parts[:2]) or "0s"


@register.filter
def points(difference: float | None) -> str:
    """A difference between two rates, in percentage points."""
    return f"{difference * 100:+.1f}" if isinstance(difference, int | float) else NO_VALUE


@register.filter
def case_count(count: int) -> str:
    """For a sentence whose own plural follows another number."""
    return ngettext("%s case", "%s cases", count) % number(count)
