"""Finding the rates, counts, latencies and times that a sentence states."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from analysis.figures.numerals import CHINESE, DIGITS, ENGLISH, in_digits


class Kind(Enum):
    RATE = auto()
    # A difference between two rates.
    POINTS = auto()
    COUNT = auto()
    MILLISECONDS = auto()
    TIME = auto()


@dataclass(frozen=True)
class Mention:
    kind: Kind
    start: int
    end: int
    value: float = 0
    # How far the true value may be from it, given how it was rounded. For a time, in minutes.
    slack: float = 0
    # Of a time: its month and day, and its minute of the day, where it gives them.
    day: tuple[int, int] | None = None
    minute: int | None = None
    # It is one end of a range, as in 32–52%.
    is_bound: bool = False
    # It has no percent sign, as in 0.42, so it may be any other number.
    is_fraction: bool = False

    def agrees_with(self, value: float | datetime) -> bool:
        if not isinstance(value, datetime):
            return abs(self.value - value) <= self.slack + 1e-9
        return self.day in (None, (value.month, value.day)) and (
            self.minute is None or abs(self.minute - value.hour * 60 - value.minute) <= self.slack
        )

    def repeats(self, other: "Mention") -> bool:
        return (
            (self.kind, self.value) == (other.kind, other.value)
            and self.day in (None, other.day)
            and self.minute in (None, other.minute)
        )


_SENTENCE = re.compile(r".+?(?:[。！？；!?;]+[”」』\"')）]*|\.(?=\s)|\n|$)\s*", re.DOTALL)
_NUMBER = rf"{DIGITS}|{CHINESE}|{ENGLISH}"
_SIGN = r"\s*(?:%|percent\b(?!age)|per cent\b)"
_RANGE = r"\s*(?:[-–—~至到]|to\b)\s*"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY = (
    r"(?:\d{4}[-/](?=\d\d?[-/]\d)|(?=\d\d-\d\d[ T]\d\d?:))(?P<m1>\d\d?)[-/](?P<d1>\d\d?)"
    r"|(?P<m2>\d\d?)\s*月\s*(?P<d2>\d\d?)\s*[日号]"
    rf"|\b(?P<m3>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.? (?P<d3>\d\d?)(?:st|nd|rd|th)?\b(?!\s*%)"
    rf"|(?P<d4>\d\d?)(?:st|nd|rd|th)? (?P<m4>{'|'.join(_MONTHS)})"
    r"(?:r?uary|ch|il|e|y|ust|[a-z]*ber)?\b"
)
_CLOCK = (
    r"(?P<half>[上下]午|晚上|凌晨)?\s*(?<![\d:.])"
    r"(?P<hour>[012]?\d|(?<=[午上晨从自])[一两二三四五六七八九十]{1,3}(?=点))"
    r"(?::(?P<minute>[0-5]\d)(?::\d\d)?(?!\d)|\s*[点时](?:\s*(?P<minutes>\d\d?)\s*分|(?P<thirty>半))?"
    r"|(?=\s?[ap]\.?m\b))(?:\s?(?P<meridiem>[ap])\.?m\b)?"
)
_ROUGHLY = re.compile(r"约|左右|前后|附近|about|around|roughly", re.I)
# In order: what one has taken, no later one sees.
_FORMS = {
    name: re.compile(pattern, re.I)
    for name, pattern in {
        # The name of our intervals, and numbers that are part of a name.
        "nothing": r"95\s*%\s*的?\s*(?=置信|区间|wilson|ci\b|confidence|interval)"
        r"|(?:置信度|置信水平)\D{0,3}95\s*%|pass[_^@]?\d+|(?<![a-z])p\d\d|#\d+"
        r"|(?:slowest|最慢的?)\s*\d+%"
        rf"|(?:第|\bturns? |\bhttp )\s*(?:{_NUMBER})",
        "time": rf"(?=\S)(?<!\d)(?:{_DAY})(?:[\sT,]*(?:at )?{_CLOCK})?",
        "clock": rf"(?=\S){_CLOCK}",
        "points": rf"(?P<n>{_NUMBER})\s*(?:个?百分点|(?:percentage )?points\b|pp\b)",
        "percent": rf"(?P<n>{DIGITS}|{ENGLISH})(?:{_SIGN}|(?={_RANGE}{DIGITS}{_SIGN}))",
        "hundredths": rf"百分之\s*(?P<n>{DIGITS}|{CHINESE})",
        "tenths": r"(?<![\d第])(?P<n>[1-9一二两三四五六七八九])\s?成(?![功为本了员人年交立果熟])",
        "duration": rf"(?P<n>{DIGITS})\s*(?:(?P<ms>ms\b|毫秒|milliseconds?)|s\b|秒|seconds?)",
        "fraction": r"(?<![\d.])(?P<n>0\.\d+|1\.0+)(?!\d|\.\d)",
        "count": rf"(?<![A-Za-z_$¥-])(?P<n>{_NUMBER})(?:\s*(?P<myriad>万))?",
    }.items()
}
_RANGE_AFTER = re.compile(rf"{_RANGE}[\d.]+", re.I)
_RANGE_BEFORE = re.compile(rf"\d%?{_RANGE}$", re.I)


def sentences(text: str) -> list[str]:
    return _SENTENCE.findall(text)


def plain(text: str) -> str:
    """In ordinary widths. A Chinese comma stays, since it never groups a number's digits."""
    parts = re.sub(r"\*\*|`", "", text).split("，")
    return "，".join(unicodedata.normalize("NFKC", part) for part in parts)


def blanked(text: str, start: int, end: int) -> str:
    return text[:start] + "□" * (end - start) + text[end:]


def mentions(text: str) -> list[Mention]:
    """Those of a plain text, in order. Whether a number is a claim at all is decided later."""
    found, left = list[Mention](), text
    for name, form in _FORMS.items():
        if name != "nothing":
            found += [one for match in form.finditer(left) for one in _read(name, match, text)]
        left = form.sub(lambda match: "□" * len(match[0]), left)
    return sorted(found, key=lambda mention: mention.start)


def _read(name: str, match: re.Match[str], text: str) -> Iterator[Mention]:
    start, end = match.span()
    if name in ("time", "clock"):
        yield _time(match, bool(_ROUGHLY.search(text, max(start - 8, 0), end + 4)))
        return
    digits = in_digits(match["n"])
    kind, scale = {
        "points": (Kind.POINTS, 0.01),
        "tenths": (Kind.RATE, 0.1),
        "fraction": (Kind.RATE, 1),
        "duration": (Kind.MILLISECONDS, 1 if match.groupdict().get("ms") else 1000),
        "count": (Kind.COUNT, 10_000 if match.groupdict().get("myriad") else 1),
    }.get(name, (Kind.RATE, 0.01))
    # "One" is more often an article than a count.
    if name != "count" or match["n"].lower() not in ("一", "one"):
        yield Mention(
            kind,
            start,
            end,
            value=float(digits) * scale,
            slack=0.5 * 10 ** -len(digits.partition(".")[2]) * scale,
            is_bound=bool(
                _RANGE_AFTER.match(text, end)
                or _RANGE_BEFORE.search(text[max(start - 8, 0) : start])
            ),
            is_fraction=name == "fraction",
        )


def _time(match: re.Match[str], is_rough: bool) -> Mention:
    parts, day, minute = match.groupdict(), None, None
    if month := parts.get("m1") or parts.get("m2") or parts.get("m3") or parts.get("m4"):
        number = int(month) if month.isdigit() else _MONTHS.index(month.lower()) + 1
        day = number, int(parts["d1"] or parts["d2"] or parts["d3"] or parts["d4"])
    past = parts["minute"] or parts["minutes"] or (parts["thirty"] and "30")
    if parts["hour"]:
        hour = int(in_digits(parts["hour"]))
        is_late = parts["half"] in ("下午", "晚上") or parts["meridiem"] in ("p", "P")
        minute = (hour + 12 * (is_late and hour < 12)) * 60 + int(past or 0)
    slack = 0 if past and not is_rough else 30
    return Mention(Kind.TIME, *match.span(), slack=slack, day=day, minute=minute)
