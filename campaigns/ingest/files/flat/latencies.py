"""The unit of latencies that are bare numbers."""

import re
from collections.abc import Iterable
from contextlib import suppress
from statistics import median
from typing import Any

from django.utils.translation import gettext as _

from campaigns.ingest.advice import Unclear
from campaigns.ingest.files.flat import columns, numbers
from campaigns.ingest.files.verdict_words import word
from config.lib.errors import Refusal

# A typical latency below this may as well be seconds.
_PLAINLY_MILLISECONDS = 10
# The same, where the text around the table speaks of seconds.
_TOO_SLOW_FOR_SECONDS = 600
_SPEAKS_OF_SECONDS = re.compile(
    r"(?<!毫)秒(?!杀)|(?<![a-z])(?:seconds|secs?|(?<![’'\d])s)(?![a-z])"
)


def unit(header: str, values: Iterable[Any], mark: str | None, *, around: str) -> str:
    if stated := columns.unit_of(header):
        return stated
    bare = []
    for value in values:
        with suppress(Refusal):  # Reported later, with its line.
            amount, own_unit = numbers.number(value, mark)
            bare += [amount] if amount and not own_unit else []
    is_hinted = _SPEAKS_OF_SECONDS.search(word(f"{header} {around}"))
    if bare and median(bare) < (_TOO_SLOW_FOR_SECONDS if is_hinted else _PLAINLY_MILLISECONDS):
        fault = _("“%s” may be in seconds or in milliseconds. Say which.")
        raise Unclear(fault % header, latency_unit=["s", "ms"])
    return "ms"
