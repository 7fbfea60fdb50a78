"""How much more a series varies than independent runs would make it.

Runs of one user's session tend to fail together. No session id is needed to see that: the sums
over windows of time then vary more, until the windows are longer than the sessions.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

import numpy as np

from campaigns.reporting.shifts.series import NO_VARIANCE, Floats, Series

# Below this, an estimate of the extra variance is mostly its own error.
NOTABLE_FACTOR = 1.3
# A longer window is believed when it shows this many standard errors more than a shorter one.
# One scenario needs more: there are many, and the whole speaks for each of them too.
NOTABLE_GROWTH, NOTABLE_GROWTH_IN_A_PART = 1.8, 3.5
FEWEST_WINDOWS = 8
# Traffic that is more uneven than sessions of this many runs would make it has another cause.
LARGEST_SESSION = 50


@dataclass(frozen=True)
class Noise:
    # So many runs tell as much as one independent run.
    factor: float = 1
    # The degrees of freedom of that estimate.
    freedom: float = math.inf

    def discount(self, ratios: Floats) -> Floats:
        """Log likelihood ratios for independent runs, cut to what they are worth in this noise."""
        if math.isinf(self.freedom):
            return ratios / self.factor
        # As in Student's t: a factor that rests on a few sessions may be far too low.
        return self.freedom / 2 * np.log1p(2 * ratios / (self.factor * self.freedom))


INDEPENDENT = Noise()


def measure_noise(series: Series, *, is_part: bool) -> Noise:
    growth = NOTABLE_GROWTH_IN_A_PART if is_part else NOTABLE_GROWTH
    widths = [2**power for power in range(max(len(series) // FEWEST_WINDOWS, 1).bit_length())]
    found, factor = None, 1.0
    for width in widths:
        error = math.sqrt((4 * width / 3 + 2 / (3 * width)) / len(series))
        seen = _in_windows(series, width).factor
        if seen > max(factor * (1 + growth * error), NOTABLE_FACTOR):
            found, factor = width, seen
    if found is None:
        return INDEPENDENT
    # Sessions that cross a window's edge hide a part of their effect, so look at wider ones too.
    wider = [_in_windows(series, width) for width in widths if found <= width <= 4 * found]
    return loudest(wider)


def loudest(noises: Sequence[Noise]) -> Noise:
    return max(noises, key=lambda noise: noise.factor)


def least_in_a_part(whole: Noise, parts: Sequence[Noise]) -> Noise:
    """A scenario holds few sessions and may seem calm by luck, so the whole speaks for it too.

    Sessions that keep to one scenario make it as noisy as the whole. Those that wander across
    scenarios leave only a share of their effect in each.
    """
    if not parts:
        return INDEPENDENT
    usual = median_low(part.factor for part in parts)
    factor = min(max(usual, 1 + (whole.factor - 1) / len(parts)), whole.factor)
    if factor <= NOTABLE_FACTOR:
        return INDEPENDENT
    # Only what lies above 1 is an estimate.
    return Noise(factor, whole.freedom * (factor / (factor - 1)) ** 2)


def session_size(times: Floats) -> float:
    """About how many runs share a run's session, judged by how unevenly runs arrive.

    If runs come in clumps, the variance of their number in a window is its mean times this.
    """
    if not len(times):
        return 1
    low, high = np.percentile(times, [1, 99])
    width = min((high - low) / 24, 3600)
    edges = np.linspace(low, high - 3 * width, 500)[:, None] + width * np.arange(4)
    counts = np.diff(np.searchsorted(times, edges))
    # An empty window is a pause, as between the slots of a schedule.
    counts = counts[counts.all(1)]
    if not len(counts):
        return 1
    # Second differences leave out the slow rise and fall of a day's traffic.
    variance = (np.diff(counts, 2) ** 2).mean() / 6
    return float(np.clip(variance / counts.mean(), 1, LARGEST_SESSION))


def _in_windows(series: Series, width: int) -> Noise:
    start = np.arange(len(series) - width + 1)
    excess, variance = series.span_sums(start, start + width)
    squares = excess**2
    if (variance > NO_VARIANCE).sum() < 4 or squares.sum() < NO_VARIANCE:
        return INDEPENDENT
    # For normal sums this is the number of windows. It is fewer where a few sums dominate.
    telling = 3 * squares.sum() ** 2 / (squares @ squares)
    overlap = (2 * width + 1 / width) / 3
    return Noise(float(squares.sum() / variance.sum()), float(telling / overlap))
