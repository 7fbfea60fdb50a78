"""How far a rate moved in a set of 2 x 2 tables, and how likely that is by chance."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from campaigns.reporting.comparison.distributions import Observation, hypergeometric, total
from campaigns.reporting.comparison.pairing import Tables
from campaigns.reporting.intervals import Z_95


@dataclass(frozen=True)
class Difference:
    """Both rates are for the same mix of cases and scenarios."""

    base: float
    new: float
    standard_error: float

    @property
    def value(self) -> float:
        # Rounded, so that changes which cancel give zero.
        return round(self.new - self.base, 12) + 0.0

    @property
    def interval(self) -> list[float]:
        reach = Z_95 * self.standard_error
        return [max(self.value - reach, -1.0), min(self.value + reach, 1.0)]


def difference(tables: Tables) -> Difference | None:
    if not len(tables):
        return None
    trials, weights = tables["trials"], tables["weight"]
    rates, runs = tables["hits"] / trials, trials.sum(axis=1)
    pooled = tables["hits"].sum(axis=1) / runs
    variances = np.maximum(
        pooled * (1 - pooled) * (1 / trials).sum(axis=1) * runs / (runs - 1),
        (rates * (1 - rates) / trials).sum(axis=1),
    )
    # Runs that agree by luck must not make the result look surer than their number allows.
    least = 2 / (trials.sum(axis=0).min() + 2) ** 2
    error = math.sqrt(weights**2 @ variances / weights.sum() ** 2 + least)
    base, new = np.average(rates, axis=0, weights=weights).tolist()
    return Difference(base, new, error)


def new_hits(tables: Tables) -> Observation:
    """The new side's hits in all tables, given each table's totals.

    This is the exact Cochran-Mantel-Haenszel test: Fisher's for one table, and McNemar's for
    cases that were played once.
    """
    (base, new), hits = tables["trials"].T, tables["hits"].sum(axis=1).round(6)
    # An effective number of hits need not be whole. Each rounding is against finding a fall.
    whole = np.where(2 * hits < base + new, np.ceil(hits), np.floor(hits)).astype(np.int64)
    count = tables["hits"][:, 1].sum() + ((whole - hits) * new / (base + new)).sum()
    margins = Counter(zip(new.tolist(), base.tolist(), whole.tolist(), strict=True))
    null = total((hypergeometric(*margin), alike) for margin, alike in margins.items())
    return Observation(math.ceil(round(count, 4)), null)


def new_hits_of_each(pairs: Tables) -> list[Observation]:
    """Fisher's exact test of each matched case."""
    columns = np.column_stack([pairs["trials"], pairs["hits"].astype(np.int64)])
    return [
        Observation(now, hypergeometric(new, base, was + now))
        for base, new, was, now in columns.tolist()
    ]
