"""95% intervals for a rate over cases that may be repeated. docs/metrics.md gives the method."""

import math

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]

Z_95 = 1.959963984540054
# Each gives a valid bound, and the best of them is taken.
_OFFSETS = np.r_[0, np.geomspace(1e-5, 1e4, 120)][:, None]


def wilson(share: float, size: float) -> list[float]:
    spread = Z_95**2 / size
    centre = (share + spread / 2) / (1 + spread)
    half = math.sqrt(share * (1 - share) * spread + spread**2 / 4) / (1 + spread)
    return [0.0 if share == 0 else centre - half, 1.0 if share == 1 else centre + half]


def rate_interval(trials: Counts, hits: Counts) -> list[float]:
    """From each case's trials and hits.

    Wilson's interval holds the rates that a chi-square test cannot tell from the data. This one
    asks the same about every mix of the cases, including cases not yet seen that always or never
    hit. So repeats never stand in for cases, and turning a hit into a miss raises no bound.
    """
    runs = int(trials.sum())
    cases = runs**2 / int((trials**2).sum())
    low, high = wilson(int(hits.sum()) / runs, cases)
    if ((hits == 0) | (hits == trials)).all():
        return [low, high]
    rates, index = np.unique(hits / trials, return_inverse=True)
    weights = np.bincount(index, trials) / runs
    return [
        max(low, _lowest_mean(rates, weights, cases)),
        min(high, 1 - _lowest_mean(1 - rates, weights, cases)),
    ]


def _lowest_mean(rates: NDArray[np.float64], weights: NDArray[np.float64], cases: float) -> float:
    """Over the mixes that the test accepts, by the Cauchy-Schwarz inequality."""
    roots = np.sqrt(rates + _OFFSETS) @ weights
    return float((roots**2 / (1 + Z_95**2 / cases) - _OFFSETS[:, 0]).max())
