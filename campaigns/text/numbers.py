"""The numbers that a reply states in digits."""

import re
from collections.abc import Iterator
from decimal import Decimal

_PLAIN = str.maketrans("０１２３４５６７８９．－−～", "0123456789.--~")
_DECORATION = re.compile(r"\*\*|\b(?:RMB|CNY|USD|EUR)|[$¥￥€£]", re.ASCII)
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"
)
# Digits that are no amount.
_NO_AMOUNT = "|".join(
    [
        r"\d{4} ?年 ?\d{1,2} ?月(?: ?\d{1,2} ?[日号])?|\d{1,2} ?月 ?\d{1,2} ?[日号]",
        rf"{_MONTH}\.? \d{{1,2}}(?:,? \d{{4}})?(?!\d)|\d{{1,2}} {_MONTH}\b(?:,? \d{{4}})?",
        r"\d{1,9}(?:-\d{1,9}){2,9}|\d{1,9}(?:[:/]\d{1,9}){1,9}|\d{1,9}(?:\.\d{1,9}){2,9}",
        r"[A-Za-z_](?:-?\d{1,40}){1,9}(?:\.\d{1,9}){0,9}|\d{1,9}[²³]",
        r"^[ \t]{0,8}\d{1,2}(?:[.)] (?=\S)|、(?!\d))",
    ]
)
_UNITS = {
    **{
        "万亿": 12,
        "千亿": 11,
        "百亿": 10,
        "亿": 8,
        "千万": 7,
        "百万": 6,
        "万": 4,
        "千": 3,
        "百": 2,
    },
    **{"billion": 9, "million": 6, "thousand": 3},
}
# Not the 千 of 千克.
_UNIT = rf"(?!千[克米瓦卡焦赫]|百分)(?:{'|'.join(_UNITS)})"
_DIGITS = (
    r"(?:(?:\d{1,3}(?:,\d{3}){1,9}|\d{1,30})(?!\d)(?:\.\d{1,30})?"
    r"|(?<![^\s:：=为是约])\.\d{1,30})"
)
_DECIMAL = rf"{_DIGITS}(?:[eE][-+]?\d{{1,2}}(?!\d))?"
_PART = re.compile(rf"({_DECIMAL}) ?({_UNIT})?", re.ASCII)
_NUMBER = re.compile(
    rf"(?<!\d)(?:{_NO_AMOUNT})"
    # After an amount, as in 3-5 or 3天-5天, a hyphen is no sign.
    r"|(?P<sign>(?<![\d%])(?<!\d[^\s,，;；、:：(（])-|负|零下)?(?<!\d)"
    rf"(?P<amount>(?:{_DIGITS} ?{_UNIT}){{1,4}}(?:\d{{1,4}}(?![\d.]))?"
    rf"|{_DECIMAL})"
    rf"(?=(?: ?[-~到至] ?(?P<end>{_DIGITS}) ?(?P<end_unit>{_UNIT}))?)",
    re.ASCII | re.MULTILINE,
)


def numbers_in(text: str) -> Iterator[Decimal]:
    for found in _NUMBER.finditer(_DECORATION.sub("", text.translate(_PLAIN))):
        if found["amount"]:
            amount = _amount(found["amount"])
            if found["end"] and amount < _amount(found["end"]):  # 3-5万
                amount = amount.scaleb(_UNITS[found["end_unit"]])
            yield -amount if found["sign"] else amount


def _amount(text: str) -> Decimal:
    total, power = Decimal(0), 0
    for digits, unit in _PART.findall(text):
        # 3万5 is 3万5千.
        power = _UNITS[unit] if unit else power - 1 if power and len(digits) == 1 else 0
        total += Decimal(digits.replace(",", "")).scaleb(power)
    return total
