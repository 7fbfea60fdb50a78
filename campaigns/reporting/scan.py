"""The span of time in which a measure differs most from the rest, and how surprising that is.

A run is only ever compared with runs of its own stratum, usually its case. So a change in which
cases are played cannot look like a change in the agent.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

MIN_RUNS = 5
# Below this, an estimate of the extra variance between bins is mostly its own noise.
NOTABLE_DISPERSION = 1.3
# More runs of a case than this in one bin are a stream, not a burst of repeats.
LARGEST_BURST = 20
# Where both fit, the simpler story of a lasting change wins.
EPISODE_HANDICAP = 0.7
STRATA_AT_ONCE = 4000


@dataclass(frozen=True)
class Span:
    first_bin: int
    # None if it lasts to the end.
    last_bin: int | None
    # The log of the likelihood ratio against "no change", averaged over the spans tried.
    evidence: float
    rises: bool


def residuals(values: Floats, strata: Integers, *, ranked: bool) -> tuple[Floats, Integers]:
    """Each value less its stratum's mean, and the strata numbered from 0.

    Latencies are ranked within their strata first, so that one slow reply proves nothing.
    """
    _, strata, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    if ranked:
        order = np.lexsort((values, strata))
        fresh = np.r_[True, (np.diff(values[order]) != 0) | (np.diff(strata[order]) != 0)]
        ties = np.cumsum(fresh) - 1
        values = np.empty(len(values))
        values[order] = (np.bincount(ties, np.arange(len(values))) / np.bincount(ties))[ties]
    centred = values - (np.bincount(strata, values) / sizes)[strata]
    return centred / sizes[strata] if ranked else centred, strata


def best_span(
    values: Floats, strata: Integers, cases: Integers, bins: Integers, *, binary: bool
) -> Span | None:
    if len(values) < 2 * MIN_RUNS:
        return None
    residual, strata = residuals(values, strata, ranked=not binary)
    # A stratum that never varies tells nothing.
    varies = (np.bincount(strata, residual**2) > 1e-9)[strata]
    if varies.sum() < 2 * MIN_RUNS:
        return None
    values, residual = values[varies], residual[varies]
    strata = np.unique(strata[varies], return_inverse=True)[1]
    used_bins, bins = np.unique(bins[varies], return_inverse=True)
    count = len(used_bins)

    def up_to(weights: Floats | None) -> Floats:
        return np.r_[0, np.cumsum(np.bincount(bins, weights, count))]

    # Spans run from `start` up to, but not including, `end`. One from the very start mirrors a
    # lasting change, and is left to that.
    start, end = np.triu_indices(count + 1, 1)
    runs_before, variances = up_to(None), _variances(residual, strata, bins, count)
    inside = runs_before[end] - runs_before[start]
    usable = (start > 0) & (np.minimum(inside, len(values) - inside) >= MIN_RUNS)
    usable &= variances[start, end] > 1e-6
    if not usable.any():
        return None
    start, end, inside = start[usable], end[usable], inside[usable]
    excess_before, variance = up_to(residual), variances[start, end]
    excess = excess_before[end] - excess_before[start]
    if binary:
        hits = up_to(values)
        ratio = _binomial_ratio(hits[end] - hits[start], excess, variance, inside, values)
    else:
        ratio = excess**2 / (2 * variance)

    ratio /= max(
        _burst_effect(residual, cases[varies], bins),
        _dispersion(np.diff(excess_before), np.diagonal(variances, 1)),
    )
    # Averaged over the candidates, so that trying many of them is no advantage.
    lasts = end == count
    evidence, kind = max(
        (
            (float(np.logaddexp.reduce(ratio[kind]) - np.log(kind.sum()) - handicap), kind)
            for kind, handicap in ((lasts, 0), (~lasts, EPISODE_HANDICAP))
            if kind.any()
        ),
        key=lambda pair: pair[0],
    )
    best = int(np.flatnonzero(kind)[ratio[kind].argmax()])
    if kind is lasts:
        # The likelihood's median dates a change more surely than its peak does.
        alike = np.flatnonzero(lasts & ((excess > 0) == (excess[best] > 0)))
        mass = np.cumsum(np.exp(ratio[alike] - ratio[best]))
        best = int(alike[np.searchsorted(mass, mass[-1] / 2)])
    last_bin = None if kind is lasts else int(used_bins[end[best] - 1])
    return Span(int(used_bins[start[best]]), last_bin, evidence, bool(excess[best] > 0))


def _burst_effect(residual: Floats, cases: Integers, bins: Integers) -> float:
    """Repeats that are played together often share their fate, and then count for less."""
    bursts = np.unique(cases * (bins.max() + 1) + bins, return_inverse=True)[1]
    return min(
        float((np.bincount(bursts, residual) ** 2).sum() / (residual**2).sum()), LARGEST_BURST
    )


def _variances(residual: Floats, strata: Integers, bins: Integers, count: int) -> Floats:
    """For each span, the variance of its summed residuals if runs were shuffled within strata."""
    sizes = np.bincount(strata)
    scale = np.bincount(strata, residual**2) / (sizes * (sizes - 1.0))
    linear, square = np.zeros(count + 1), np.zeros((count + 1, count + 1))
    for low in range(0, len(sizes), STRATA_AT_ONCE):
        part, chosen = (
            slice(low, low + STRATA_AT_ONCE),
            (strata >= low) & (strata < low + STRATA_AT_ONCE),
        )
        cells = (strata[chosen] - low) * (count + 1) + bins[chosen] + 1
        before = (
            np.bincount(cells, minlength=len(sizes[part]) * (count + 1))
            .reshape(-1, count + 1)
            .cumsum(1)
        )
        linear += (scale[part] * sizes[part]) @ before
        square += (before.T * scale[part]) @ before.astype(float)
    own = np.diag(square)
    variances: Floats = (linear - linear[:, None]) - (own + own[:, None] - 2 * square)
    return variances


def _binomial_ratio(
    hits: Floats, excess: Floats, variance: Floats, inside: Floats, values: Floats
) -> Floats:
    """The normal curve would make a few rare failures in a row look far too surprising."""
    sides = (
        (hits, hits - excess, inside),
        (values.sum() - hits, values.sum() - hits + excess, len(values) - inside),
    )
    ratio, precision = np.zeros(len(hits)), np.zeros(len(hits))
    for seen, expected, runs in sides:
        for part, whole in ((seen, expected), (runs - seen, runs - expected)):
            ratio += part * np.log(np.maximum(part, 1e-12) / whole)
        precision += runs / (expected * (runs - expected))
    # From a plain binomial's variance to the one that the strata give.
    return ratio / precision / variance


def _dispersion(excess: Floats, variance: Floats) -> float:
    """How much more bins differ from their neighbours than independent runs would. At least 1."""
    steps = np.sort(np.diff(excess / np.sqrt(np.maximum(variance, 1e-9))) ** 2)
    # The largest steps may be the very edges that we are looking for.
    steps = steps[: len(steps) - min(4, len(steps) // 3)]
    estimate = float(steps.mean()) / 2 if len(steps) >= 4 else 1
    return estimate if estimate > NOTABLE_DISPERSION else 1
