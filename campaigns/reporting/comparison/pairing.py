"""Which results of two campaigns are compared with which."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Case(NamedTuple):
    scenario: str
    # Empty unless the sides are compared variant by variant.
    variant: str
    # A run with no case has a number instead, which no run of the other side has.
    name: str | int


# For each case, its trials and its hits.
Counts = dict[Case, tuple[int, int]]

# A 2 x 2 table: one case on both sides, or a group of cases from each. The base comes first.
TABLE = np.dtype([("trials", "i8", 2), ("hits", "f8", 2), ("weight", "f8")])
Tables = NDArray[np.void]

# Cases that agree say little about the next, so a few unseen ones are taken to be extreme.
UNSEEN_RATES = (0, 0, 1, 1)


@dataclass(frozen=True)
class Stratum:
    """One scenario under one variant. Nothing is ever compared across strata."""

    scenario: str
    variant: str
    matched: list[Case]
    # A table for each matched case.
    pairs: Tables
    base_only: list[Case]
    new_only: list[Case]
    # One table for the cases that do not match, or none if a side has no such case.
    rest: Tables

    @property
    def is_unpaired(self) -> bool:
        """Whether most cases of the smaller side have no match, so that the rest must count."""
        return len(self.matched) < min(len(self.base_only), len(self.new_only))

    @property
    def compared(self) -> Tables:
        return np.concatenate([self.pairs, self.rest]) if self.is_unpaired else self.pairs


def stratify(before: Counts, after: Counts) -> list[Stratum]:
    split: dict[tuple[str, str], tuple[Counts, Counts]] = defaultdict(lambda: ({}, {}))
    for side, counts in enumerate((before, after)):
        for case, tally in counts.items():
            split[case[:2]][side][case] = tally
    return [_stratum(*names, *sides) for names, sides in split.items()]


def joined(tables: Iterable[Tables]) -> Tables:
    return np.concatenate([np.zeros(0, TABLE), *tables])


def swapped(tables: Tables) -> Tables:
    """With the sides exchanged, so that a test for a fall finds a rise."""
    result = tables.copy()
    for field in ("trials", "hits"):
        result[field] = tables[field][:, ::-1]
    return result


def _stratum(scenario: str, variant: str, before: Counts, after: Counts) -> Stratum:
    matched = [case for case in before if case in after]
    base_only = [case for case in before if case not in after]
    new_only = [case for case in after if case not in before]
    pairs = np.ones(len(matched), TABLE)
    rest = np.zeros(1 if base_only and new_only else 0, TABLE)
    for side, (counts, own) in enumerate(((before, base_only), (after, new_only))):
        pairs["trials"][:, side], pairs["hits"][:, side] = _columns(counts, matched)
        if len(rest):
            rest["trials"][0, side], rest["hits"][0, side] = _effective(*_columns(counts, own))
    # The harmonic mean, which is also the 1 that a matched case weighs.
    rest["weight"] = 2 * len(base_only) * len(new_only) / max(len(base_only) + len(new_only), 1)
    return Stratum(scenario, variant, matched, pairs, base_only, new_only, rest)


def _columns(counts: Counts, cases: list[Case]) -> NDArray[np.int64]:
    return np.array([counts[case] for case in cases], np.int64).reshape(-1, 2).T


def _effective(trials: NDArray[np.int64], hits: NDArray[np.int64]) -> tuple[int, float]:
    """The independent trials and hits that a sample of cases is worth.

    A case is worth one trial, and more only as far as the cases are seen to be alike.
    """
    rates, cases = hits / trials, len(trials)
    padded = np.concatenate([rates, UNSEEN_RATES])
    # The share of the variance that lies within cases, and that repeats therefore reduce.
    alike = (padded * (1 - padded)).mean() / (padded.mean() * (1 - padded.mean()))
    size = min(int(cases / (1 - alike)), int(trials.sum()))
    return size, size * float(rates.mean())
