"""One measure summed into bins of time, and how much those sums would vary by chance.

A run is only ever compared with runs of its own stratum, usually its case. So a change in which
cases are played cannot look like a change in the agent.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

MIN_RUNS = 5
# More runs of a case than this at one time are a stream, not a burst of repeats.
LARGEST_BURST = 20
STRATA_AT_ONCE = 4000
NO_VARIANCE = 1e-6


@dataclass(frozen=True)
class Series:
    # The numbers of the bins that hold runs. The arrays below have an item for each.
    bins: Integers
    runs: Floats
    # The runs that went well. None for a measure that is not a rate.
    hits: Floats | None
    # The sum of the runs' residuals.
    excess: Floats
    # Of one run in the bin, on average.
    run_variance: Floats
    # Of the bins' excesses, if runs were shuffled within their strata.
    covariance: Floats
    # Repeats that are played together often share their fate. So many count as one run.
    burst_effect: float

    @classmethod
    def of(
        cls, values: Floats, strata: Integers, bursts: Integers, bins: Integers, *, binary: bool
    ) -> Self | None:
        """None if too few runs differ from others of their stratum."""
        if len(values) < 2 * MIN_RUNS:
            return None
        strata = numbered(strata)
        residual = residuals(values, strata, ranked=not binary)
        # A stratum that never varies tells nothing.
        varies = (np.bincount(strata, residual**2) > 1e-9)[strata]
        if varies.sum() < 2 * MIN_RUNS:
            return None
        residual, strata, bins = residual[varies], numbered(strata[varies]), bins[varies]
        variances = np.bincount(strata, residual**2) / (np.bincount(strata) - 1)
        index = numbered(bins)
        runs = np.bincount(index)
        burst_sums = np.bincount(bursts[varies], residual)
        return cls(
            bins=bins[np.cumsum(runs) - 1],
            runs=runs.astype(float),
            hits=totals(index, values[varies]) if binary else None,
            excess=totals(index, residual),
            run_variance=totals(index, variances[strata]) / runs,
            covariance=_covariance(variances, strata, index),
            burst_effect=min(float(burst_sums @ burst_sums / (residual @ residual)), LARGEST_BURST),
        )

    def __len__(self) -> int:
        return len(self.bins)

    @cached_property
    def running_covariance(self) -> Floats:
        """Of the running totals of the excess."""
        return np.pad(self.covariance.cumsum(0).cumsum(1), (1, 0))

    def span_sums(self, start: Integers, end: Integers) -> tuple[Floats, Floats]:
        """The excess and its variance in each span, from `start` up to but not including `end`."""
        return differences(running(self.excess), self.running_covariance, start, end)

    def without(self, shapes: Floats) -> Self:
        """What is left after a fit of these shapes. Each is a row, with a height for each bin."""
        # A change may be larger where runs vary more, or the same everywhere. Both are fitted.
        evened = shapes * self.run_variance.mean() / self.run_variance
        shapes = np.vstack([shapes, evened])
        effects = shapes @ self.covariance
        fit = effects.T @ np.linalg.pinv(effects @ shapes.T, 1e-9, hermitian=True)
        return replace(
            self,
            excess=self.excess - fit @ (shapes @ self.excess),
            covariance=self.covariance - fit @ effects,
        )


def totals(groups: Integers, values: Floats, size: int = 0) -> Floats:
    return np.bincount(groups, values, size).astype(float, copy=False)


def running(values: Floats) -> Floats:
    return np.concatenate(([0], np.cumsum(values)))


def differences(
    sums: Floats, covariance: Floats, first: Integers, second: Integers
) -> tuple[Floats, Floats]:
    """For pairs of sums, the second less the first, and the variance of that."""
    own = np.diagonal(covariance)
    return sums[second] - sums[first], own[first] + own[second] - 2 * covariance[first, second]


def numbered(keys: Integers) -> Integers:
    """The same groups in the same order, numbered from 0."""
    keys = keys - keys.min()
    if keys.max() > 8 * len(keys):
        return np.unique(keys, return_inverse=True)[1]
    # Where keys are dense, counting is much faster than sorting.
    return (np.cumsum(np.bincount(keys) > 0) - 1)[keys]


def residuals(values: Floats, strata: Integers, *, ranked: bool = False) -> Floats:
    """Each value less its stratum's mean.

    Latencies are ranked within their strata first, so that one slow reply proves nothing.
    """
    strata = numbered(strata)
    sizes = np.bincount(strata)
    if ranked:
        order = np.lexsort((values, strata))
        fresh = np.r_[True, (np.diff(values[order]) != 0) | (np.diff(strata[order]) != 0)]
        ties = np.cumsum(fresh) - 1
        values = np.empty(len(values))
        values[order] = (np.bincount(ties, np.arange(len(values))) / np.bincount(ties))[ties]
    centred = values - (np.bincount(strata, values) / sizes)[strata]
    return centred / sizes[strata] if ranked else centred


def _covariance(variances: Floats, strata: Integers, bins: Integers) -> Floats:
    """`variances` is that of a run in each stratum."""
    scale = variances / np.bincount(strata)
    covariance = np.diag(totals(bins, variances[strata]))
    count = len(covariance)
    for low in range(0, len(scale), STRATA_AT_ONCE):
        scales = scale[low : low + STRATA_AT_ONCE]
        chosen = (strata >= low) & (strata < low + STRATA_AT_ONCE)
        cells = (strata[chosen] - low) * count + bins[chosen]
        runs = np.bincount(cells, minlength=len(scales) * count).reshape(-1, count)
        used = np.flatnonzero(runs.any(0))
        weighted = runs[:, used] * np.sqrt(scales)[:, None]
        covariance[np.ix_(used, used)] -= weighted.T @ weighted
    return covariance
