"""Numbers as people type them: decimal commas, thousands separators, percentages and units."""

import math
import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Any

from django.utils.translation import gettext as _

from campaigns.ingest.advice import Unclear
from campaigns.ingest.files.tables.cells import SECONDS
from campaigns.ingest.files.verdict_words import BLANKS, word
from config.lib.errors import Refusal
from config.lib.text import shorten

_WITH_UNIT = re.compile(rf"(.*?)\s*(%|ms|毫秒|{'|'.join(SECONDS)}|分)?", re.DOTALL)
_GROUPED = {
    "point": re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d*)?(?:e[-+]?\d+)?"),
    "comma": re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d*)?(?:e[-+]?\d+)?"),
}


def _readings(value: Any) -> tuple[dict[str, float], str]:
    """The number under each convention that allows it, and its unit."""
    match = _WITH_UNIT.fullmatch(word(value).removeprefix("'").replace("−", "-"))
    assert match is not None
    text = re.sub(r"(?<=\d)[ '’](?=\d{3})", "", match[1])
    plain = {"point": text.replace(",", ""), "comma": text.replace(".", "").replace(",", ".")}
    has_digit = re.match(r"[^e]*\d", text)
    return {
        k: float(plain[k]) for k, shape in _GROUPED.items() if has_digit and shape.fullmatch(text)
    }, match[2] or ""


def decimal_mark(values: Iterable[Any]) -> str | None:
    """The convention that some of the values prove, if they agree."""
    proven = {
        next(iter(found))
        for value in values
        if isinstance(value, str) and len(found := _readings(value)[0]) == 1
    }
    return proven.pop() if len(proven) == 1 else None


def number(value: Any, mark: str | None) -> tuple[float | None, str]:
    """The number and its unit. A percentage becomes a fraction."""
    if value is None:
        return None, ""
    if isinstance(value, str) and value.isdecimal() and len(value) < 20:  # The usual case.
        return float(value), ""
    if isinstance(value, int | float) and abs(value) < 1e300:
        return float(value), ""
    if isinstance(value, time):  # A workbook's cell with a duration's format.
        value = datetime.combine(date.min, value) - datetime.combine(date.min, time())
    if isinstance(value, timedelta):
        return value.total_seconds(), "s"
    if word(value) in BLANKS:
        return None, ""
    found, unit = _readings(value)
    if len(set(found.values())) > 1 and mark is None and "," in str(value):
        fault = _("“%s” may have a decimal comma or a thousands separator. Say which.")
        raise Unclear(fault % value, decimal=["comma", "point"])
    result = found.get(mark or "point", next(iter(found.values()), math.nan))
    if not math.isfinite(result):
        raise Refusal(_("“%s” is not a number.") % shorten(str(value), 40))
    return (result / 100, "") if unit == "%" else (result, unit)
