"""Exact distributions of counts, and the p-values that come from them.

scipy has the hypergeometric one, but is far slower at it, and takes most of a second to load.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Leaving out the far tails keeps a sum over 100,000 runs short.
NEGLIGIBLE = 1e-15


@dataclass(frozen=True, eq=False)
class Distribution:
    """The chances of `first`, `first` + 1, and so on."""

    first: int
    chances: Floats

    @classmethod
    def trimmed(cls, first: int, chances: Floats) -> "Distribution":
        kept = np.flatnonzero(chances > NEGLIGIBLE)
        return cls(first + int(kept[0]), chances[kept[0] : kept[-1] + 1])

    def __add__(self, other: "Distribution") -> "Distribution":
        return self.trimmed(self.first + other.first, np.convolve(self.chances, other.chances))

    def times(self, count: int) -> "Distribution":
        """The sum of that many independent draws."""
        if count == 1:
            return self
        doubled = (self + self).times(count // 2)
        return doubled + self if count % 2 else doubled

    @cached_property
    def cumulative(self) -> Floats:
        return np.cumsum(self.chances)

    def at_most(self, value: int) -> float:
        index = min(value - self.first, len(self.chances) - 1)
        return float(self.cumulative[index]) if index >= 0 else 0.0


@dataclass(frozen=True)
class Observation:
    """A count, and how it is distributed if nothing has changed. A low count is the sign."""

    count: int
    null: Distribution

    @property
    def p_value(self) -> float:
        return self.null.at_most(self.count)


@lru_cache(maxsize=4096)
def hypergeometric(drawn: int, left: int, hits: int) -> Distribution:
    """How many of the hits fall among the runs that are drawn, and not among those left."""
    first, last = max(0, hits - left), min(drawn, hits)
    counts = np.arange(first, last, dtype=np.float64)
    ratios = (hits - counts) * (drawn - counts) / ((counts + 1) * (left - hits + counts + 1))
    logs = np.concatenate([[0], np.cumsum(np.log(ratios))])
    chances = np.exp(logs - logs.max())
    return Distribution.trimmed(first, chances / chances.sum())


def total(terms: Iterable[tuple[Distribution, int]]) -> Distribution:
    """The sum of independent draws, given the number of draws from each distribution."""
    return sum((term.times(count) for term, count in terms), Distribution(0, np.ones(1)))


def adjusted_p_values(family: Sequence[Observation]) -> Floats:
    """For each, how many of the family would be as extreme by chance.

    This is Bonferroni's correction, but a test too small to be so extreme costs the others nothing.
    """
    if not family:
        return np.zeros(0)
    nulls = Counter(observation.null for observation in family)
    possible = np.concatenate([null.cumulative for null in nulls])
    chances = np.concatenate([null.chances * count for null, count in nulls.items()])
    order = np.argsort(possible)
    expected = np.concatenate([[0], np.cumsum(chances[order])])
    # Equal p-values may differ in their last digits.
    found = np.array([observation.p_value for observation in family]) * (1 + 1e-9)
    return expected[np.searchsorted(possible[order], found, side="right")]


def surprise(p_values: Floats) -> NDArray[np.int64]:
    """Points for a low p-value: 7 for a case going from 5/5 to 0/5, and none for 5/5 to 3/5.

    They follow the log-likelihood that about one test in fifty has a real change behind it.
    """
    return np.rint(4 * np.log1p(0.02 / np.maximum(p_values, 1e-9))).astype(np.int64)


def combined_p_value(family: Sequence[Observation]) -> float:
    """Whether there is more surprise in the family than chance explains.

    Flaky cases add next to nothing, and a case that rose cannot cancel one that fell.
    """
    nulls = Counter(observation.null for observation in family)
    points = surprise(np.array([observation.p_value for observation in family]))
    null = total((_negated_surprise(null), count) for null, count in nulls.items())
    return null.at_most(-int(points.sum()))


def _negated_surprise(null: Distribution) -> Distribution:
    chances = np.bincount(surprise(null.cumulative), null.chances).astype(np.float64)
    return Distribution.trimmed(1 - len(chances), chances[::-1])
