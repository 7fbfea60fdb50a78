"""A percentage in a model's prose must be one that it was given."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from campaigns.reporting.standing import goal_text

_NUMBER = r"\d+(?:\.\d+)?"
_SIGN = r"\s*(?:%|percent\b(?!age)|per cent\b)"
_CLAIM = re.compile(
    # The first number of a range, as in 32–52%, is a percentage too.
    rf"(?<![\d.])(?P<digits>{_NUMBER})(?={_SIGN}|\s*(?:[-–—~至到]|to)\s*{_NUMBER}{_SIGN})"
    rf"|百分之\s*(?:(?P<after>{_NUMBER})|(?P<words>[零一二两三四五六七八九十百]+(?:点[零一二三四五六七八九]+)?))",
    re.IGNORECASE,
)
# The name of our intervals, and no finding.
_CONFIDENCE = re.compile(
    r"95\s*%\s*(?:的)?\s*(?:置信|区间|wilson|ci\b|confidence|interval)|(?:置信度|置信水平)\D{0,3}95\s*%",
    re.I,
)
_ABOUT_AN_INTERVAL = re.compile(
    r"区间|置信|[上下][限界]|范围|之间|interval|\bci\b|bound|between"
    r"|[\d%％]\s*(?:[-–—~～至到]|to)\s*\d",
    re.I,
)
_ABOUT_REPEATS = re.compile(
    r"pass[_^@]?[k\d]|重复|连续|稳定|[全都均]部?通过|每次|repeat|times|in a row|consisten", re.I
)
_GOAL = "目标|达标|门槛|合格线|[Gg]oal|[Tt]arget|[Tt]hreshold"
_SENTENCE = re.compile(r".+?(?:[。！？；!?;]+[”」』\"')）]*|\.(?=\s)|\n|$)\s*", re.DOTALL)
_NUMERALS = {character: value for value, character in enumerate("零一二三四五六七八九")} | {"两": 2}


def sentences(text: str) -> list[str]:
    return _SENTENCE.findall(text)


def claims(text: str) -> Iterator[str]:
    """Each percentage as it was written, in digits."""
    for found in _CLAIM.finditer(_CONFIDENCE.sub("", unicodedata.normalize("NFKC", text))):
        yield found["digits"] or found["after"] or _in_digits(found["words"])


def without_goal(sentence: str, goal: float) -> str:
    """The goal is no finding, where the sentence gives it as the goal."""
    number = rf"(?<![\d.]){re.escape(goal_text(goal).removesuffix('%'))}(?:\.0)?\s*[%％]"
    named = rf"(?:{_GOAL})(?:通过率|值|线|[\s:：(（为是]|of|is|pass rate)*{number}"
    return re.sub(rf"{named}|{number}(?:[\s的]|通过率|pass(?:.rate)?)*(?:{_GOAL})", "", sentence)


def matches(claim: str, rates: Collection[float]) -> bool:
    """Whether one of the rates, or its complement, rounds to the claim."""
    slack = 0.5 * 10 ** -len(claim.partition(".")[2]) + 1e-9
    return any(
        abs(float(claim) - 100 * value) <= slack
        for rate in rates
        # The model saw three decimals, so it may have rounded twice.
        for shown in (rate, round(rate, 3))
        for value in (shown, 1 - shown)
    )


def rates_in(figures: Mapping[str, Any], sentence: str) -> set[float]:
    """Interval bounds and pass^k count only where the sentence speaks of them.

    Otherwise there would be so many rates that almost any number matched one by chance.
    """
    rates = [figures["pass_rate"], figures["availability"]]
    rates += figures["pass_rate_ci"] or () if _ABOUT_AN_INTERVAL.search(sentence) else ()
    rates += figures["pass_k"].values() if _ABOUT_REPEATS.search(sentence) else ()
    return {rate for rate in rates if rate is not None}


def _in_digits(words: str) -> str:
    whole, _point, fraction = words.partition("点")
    total = digit = 0
    for character in whole:
        if character in "十百":
            total, digit = total + (digit or 1) * (10 if character == "十" else 100), 0
        else:
            digit = _NUMERALS[character]
    decimals = "".join(str(_NUMERALS[character]) for character in fraction)
    return f"{total + digit}.{decimals}" if decimals else str(total + digit)
