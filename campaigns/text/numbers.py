"""The numbers that a reply states in digits."""

import re
from collections.abc import Iterator
from decimal import Decimal

_WIDE = str.maketrans("０１２３４５６７８９．－−", "0123456789.--")
# Not one that is part of a code, a date, a time or a power, such as A102, 2026-11-03 or 10².
_NUMBER = re.compile(
    r"(?<![A-Za-z0-9_])(?<!\d[.:/-])(?P<sign>(?<![^\s(（:：=为是$¥￥])-)?"
    r"(?P<digits>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,30})(?:\.\d{1,30})?)"
    r"(?![\d²³]|[.:/]\d|-\d+-\d)(?:\s?(?P<unit>[万亿]))?",
    re.ASCII,
)
_UNITS = {None: 1, "万": 10**4, "亿": 10**8}


def numbers_in(text: str) -> Iterator[Decimal]:
    for found in _NUMBER.finditer(text.translate(_WIDE)):
        yield (
            Decimal((found["sign"] or "") + found["digits"].replace(",", ""))
            * _UNITS[found["unit"]]
        )
