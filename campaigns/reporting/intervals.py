"""95% intervals for a rate over cases that may be repeated. docs/metrics.md gives the method."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # It is slow to load, and `wilson` needs none of it.
    import numpy as np
    from numpy.typing import NDArray

Z_95 = 1.959963984540054


def wilson(share: float, size: float) -> list[float]:
    spread = Z_95**2 / size
    centre = (share + spread / 2) / (1 + spread)
    half = math.sqrt(share * (1 - share) * spread + spread**2 / 4) / (1 + spread)
    return [0.0 if share == 0 else centre - half, 1.0 if share == 1 else centre + half]


def rate_interval(trials: "NDArray[np.int64]", hits: "NDArray[np.int64]") -> list[float]:
    """From each case's trials and hits. Repeats make the rate more exact, but add no cases.

    The size is not estimated from how much the cases differ. Ten cases often miss the broken one,
    and would then look very sure, and surer still after a single failure.
    """
    runs = int(trials.sum())
    return wilson(int(hits.sum()) / runs, runs**2 / int((trials**2).sum()))
