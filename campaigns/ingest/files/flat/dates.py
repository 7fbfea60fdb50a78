"""Times as people and spreadsheets spell them."""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any

from django.utils.translation import gettext as _

from campaigns.ingest.advice import Unclear
from campaigns.ingest.files.tables.number_formats import EXCEL_EPOCH
from campaigns.ingest.files.verdict_words import BLANKS, word
from config.lib.errors import Refusal
from config.lib.text import shorten

_YEAR_LAST = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2(\d{4}|\d{2})(?!\d)")
_CHINESE_HALF = re.compile(r"(上午|下午)\s*([\d:]+)")
# Two defaults that differ in every part of the date show which parts a text leaves out.
_DEFAULTS = datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-03")


def date_order(values: Iterable[Any]) -> str | None:
    """Whichever the first date that can be read only one way shows."""
    for value in values:
        if (
            isinstance(value, str)
            and (found := _YEAR_LAST.match(word(value)))
            and (order := _proven(found))
        ):
            return order
    return None


def has_year_last(value: Any) -> bool:
    return isinstance(value, str) and bool(_YEAR_LAST.match(word(value)))


def is_whole(value: Any) -> bool:
    with suppress(Refusal):
        return has_year_last(value) or moment(value, None) is not None
    return False


def moment(value: Any, order: str | None) -> datetime | float | None:
    """A datetime, with or without a zone, or Unix time."""
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime.combine(value, time())
    if (text := word(value).upper()).lower() in BLANKS:
        return None
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return EXCEL_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    if re.fullmatch(r"1\d{9}(\.\d+|\d{3})?", text):
        return float(text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
        from dateutil import parser

        readings = {parser.parse(_tidied(text, order), default=default) for default in _DEFAULTS}
        if len(readings) == 1:
            return readings.pop()
    raise Refusal(
        _("“%s” is not a full date and time. Write it as 2026-11-03 14:20:05.")
        % shorten(str(value), 40)
    )


def _proven(found: re.Match[str]) -> str | None:
    return "dmy" if int(found[1]) > 12 or found[2] == "." else "mdy" if int(found[3]) > 12 else None


def _tidied(text: str, order: str | None) -> str:
    if found := _YEAR_LAST.match(text):
        first, second = int(found[1]), int(found[3])
        if order is None and first != second:
            fault = _("In “%s” the day and the month could swap. Say which comes first.")
            raise Unclear(fault % text, date_order=["dmy", "mdy"])
        day, month = (first, second) if order == "dmy" else (second, first)
        text = (
            date(
                int(found[4]) % 2000 + 2000 if len(found[4]) == 2 else int(found[4]), month, day
            ).isoformat()
            + text[found.end() :]
        )
    text = re.sub("[年月]", "-", re.sub("[时点分](?=\\d)", ":", text))
    text = re.sub("[日号分秒]|(?:星期|周).", " ", text)
    # People write GMT+8 for eight hours ahead, and the library would read it as behind.
    text = re.sub(r"(?:GMT|UTC)(?=[+-])", "", text)
    return _CHINESE_HALF.sub(lambda half: f" {half[2]} {'AM' if half[1] == '上午' else 'PM'}", text)
