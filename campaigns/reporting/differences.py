"""Whether two sets of results differ by more than noise."""

import math
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from campaigns.reporting.intervals import Z_95, rate_interval

# For each case: its trials, and its hits.
Tally = tuple[NDArray[np.int64], NDArray[np.int64]]

# The three ways to a verdict share a 5% chance of a false one, with some to spare.
OVERALL_LEVEL, SCENARIO_LEVEL, CASE_LEVEL = 0.025, 0.01, 0.005
# Above this, cases differ between the campaigns for reasons of their own, and none stands out.
QUIET_DISPERSION = 1.5


@dataclass(frozen=True)
class Difference:
    value: float
    low: float
    high: float
    p_value: float

    def direction(self, level: float) -> int:
        return 0 if self.p_value >= level else 1 if self.value > 0 else -1


def paired(base: Tally, new: Tally) -> Difference:
    """A t-test over cases, each of which counts once however often it was repeated."""
    gaps, cases = new[1] / new[0] - base[1] / base[0], len(base[0])
    # Cases that agree by luck must not make the result look surer than their repeats allow.
    least = (
        _sampling_variances(base, new).sum() / cases**2
        + 1 / (min(base[0].sum(), new[0].sum()) + 2) ** 2
    )
    error = math.sqrt(max(gaps.var(ddof=1) / cases if cases > 1 else 0, least))
    freedom = cases - 1 or 1000
    value, reach = float(gaps.mean()), _t_for_95(freedom) * error
    return Difference(
        value, max(value - reach, -1), min(value + reach, 1), _t_tails(abs(value) / error, freedom)
    )


def unpaired(base: Tally, new: Tally) -> Difference:
    """Newcombe's interval, from the two Wilson intervals on effective sizes."""
    was, now = (float(hits.sum() / trials.sum()) for trials, hits in (base, new))
    (was_low, was_high), (now_low, now_high) = rate_interval(*base), rate_interval(*new)
    down, up = math.hypot(now - now_low, was_high - was), math.hypot(now_high - now, was - was_low)
    # With few cases, their variance is itself uncertain.
    freedom = max(min(len(base[0]), len(new[0])) - 1, 1)
    z = Z_95 * abs(now - was) / (down if now > was else up) if now != was else 0
    return Difference(now - was, now - was - down, now - was + up, _t_tails(z, freedom))


def clear_changes(base: Tally, new: Tally) -> NDArray[np.int64]:
    """For each case, 1 or -1 if its own repeats show a change beyond doubt, and otherwise 0."""
    variances, gaps = _sampling_variances(base, new), new[1] / new[0] - base[1] / base[0]
    corrected = np.maximum(np.abs(gaps) - (1 / base[0] + 1 / new[0]) / 2, 0)
    clear = corrected > NormalDist().inv_cdf(1 - CASE_LEVEL / 2 / len(gaps)) * np.sqrt(variances)
    others = ~clear & (variances > 0)
    if others.any() and (gaps[others] ** 2 / variances[others]).mean() > QUIET_DISPERSION:
        clear[:] = False
    return (np.sign(gaps) * clear).astype(np.int64)


def _sampling_variances(base: Tally, new: Tally) -> NDArray[np.float64]:
    pooled = (base[1] + new[1]) / (base[0] + new[0])
    variances: NDArray[np.float64] = pooled * (1 - pooled) * (1 / base[0] + 1 / new[0])
    return variances


def _t_tails(t: float, freedom: int) -> float:
    """P(|T| > t). With x = sqrt(freedom) * tan(a), the density is a power of cos(a)."""
    angles = np.linspace(math.atan(t / math.sqrt(freedom)), math.pi / 2, 20_001)
    whole = (
        math.sqrt(math.pi) / 2 * math.exp(math.lgamma(freedom / 2) - math.lgamma((freedom + 1) / 2))
    )
    return min(float(np.trapezoid(np.cos(angles) ** (freedom - 1), angles)) / whole, 1)


@cache
def _t_for_95(freedom: int) -> float:
    low, high = 1.9, 13.0
    while high - low > 1e-4:
        middle = (low + high) / 2
        low, high = (middle, high) if _t_tails(middle, freedom) > 0.05 else (low, middle)
    return high
