"""Unbroken streaks of bad runs that are far longer than any others.

A session's failures come in streaks too, but in many, and of all lengths. This tells an outage
from them where the scan, which only adds up failures, cannot.
"""

from typing import NamedTuple

import numpy as np

from campaigns.reporting.shifts.series import Floats, Integers, residuals, running

# The streaks next in length show how far apart long streaks usually are.
COMPARED_STREAKS = 10


class Rule(NamedTuple):
    most_streaks: int
    # How many times the usual lead the streaks must have over the next longest.
    needed_lead: float


# Long streaks of errors are mostly outages. Those of wrong answers are mostly sessions.
RULES = {"availability": Rule(12, 6), "pass_rate": Rule(1, 8)}


def outlying_streaks(good: Floats, strata: Integers, bursts: Integers, rule: Rule) -> list[slice]:
    """As slices of the runs. A streak within one burst is only one conversation, or one case."""
    return [
        streak
        for streak in _far_longest(good, strata, rule)
        if np.ptp(bursts[streak]) > 0 and _stands_alone(streak, good, strata)
    ]


def _far_longest(good: Floats, strata: Integers, rule: Rule) -> list[slice]:
    edges = np.flatnonzero(np.diff(good, prepend=1, append=1))
    start, end = edges[::2], edges[1::2]
    # A run counts for less if its case often goes wrong.
    surprise = running(-residuals(good, strata))
    lengths = surprise[end] - surprise[start]
    order = np.argsort(-lengths, kind="stable")[: rule.most_streaks + COMPARED_STREAKS + 1]
    longest = np.pad(lengths[order], (0, COMPARED_STREAKS + 1))
    for count in range(min(rule.most_streaks, len(order)), 0, -1):
        others = longest[count : count + COMPARED_STREAKS + 1]
        usual_lead = max(float((others[:-1] - others[-1]).mean()), 1)
        if longest[count - 1] - others[0] > rule.needed_lead * usual_lead:
            return [slice(int(start[index]), int(end[index])) for index in order[:count]]
    return []


def _stands_alone(streak: slice, good: Floats, strata: Integers) -> bool:
    """If its cases also go badly just before or after, it is a part of a longer change."""
    alike, length = np.isin(strata, strata[streak]), streak.stop - streak.start
    before = good[: streak.start][alike[: streak.start]][-length:]
    after = good[streak.stop :][alike[streak.stop :]][:length]
    return all(side.mean() > 0.5 for side in (before, after) if len(side))
