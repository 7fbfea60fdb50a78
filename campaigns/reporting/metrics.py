"""Every figure that Yanpan shows is computed here. docs/metrics.md gives the definitions."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from campaigns.vocabulary import RunStatus

Figures = dict[str, Any]

Z_95 = 1.959963984540054
MAX_K = 8
STATUS_CODES = {status: code for code, status in enumerate(RunStatus.values)}
PASSED, FAILED, ERRORED, UNSCORED, CANCELLED = range(5)
ANSWERED = (PASSED, FAILED, UNSCORED)

# Missing scores, times and latencies are NaN. `at` is in seconds since the epoch.
RUN_FIELDS = np.dtype(
    [
        ("number", "i8"),
        ("scenario", "i8"),
        ("variant", "i4"),
        ("case", "i8"),
        ("named", "?"),
        ("status", "i1"),
        ("score", "f8"),
        ("at", "f8"),
        ("latency_ms", "f8"),
        ("pattern", "i4"),
    ]
)
Runs = NDArray[np.void]


@dataclass(frozen=True)
class Outcomes:
    runs: Runs
    # A row for each answered reply: its run's, with the reply's own latency.
    replies: Runs

    @classmethod
    def of(cls, runs: Runs, timed_runs: ArrayLike = (), latencies: ArrayLike = ()) -> Self:
        """`timed_runs` holds, for each timed turn, the index of its run."""
        index = np.array(timed_runs, dtype=np.int64)
        of_turns = runs[index]
        of_turns["latency_ms"] = latencies
        whole = np.isin(runs["status"], ANSWERED) & ~np.isnan(runs["latency_ms"])
        whole[index] = False
        return cls(runs, np.concatenate([of_turns, runs[whole]]))

    def by(self, key: Callable[[Runs], NDArray[Any]]) -> dict[int, "Outcomes"]:
        """Grouped by a whole number. A group that has no runs is there when asked for, empty."""
        none = self.runs[:0]
        replies = dict(groups(self.replies, key(self.replies)))
        found = {
            k: Outcomes(runs, replies.get(k, none)) for k, runs in groups(self.runs, key(self.runs))
        }
        return defaultdict(lambda: Outcomes(none, none), found)


def counted_figures(counts: list[int]) -> Figures:
    """Those that follow from the number of runs with each status."""
    scored, attempted = sum(counts[: ERRORED + 1]), sum(counts[:CANCELLED])
    return {
        "runs": sum(counts),
        **dict(zip(STATUS_CODES, counts, strict=True)),
        "scored": scored,
        "pass_rate": rate(counts[PASSED], scored),
        "availability": rate(attempted - counts[ERRORED], attempted),
    }


def figures(outcomes: Outcomes) -> Figures:
    runs = outcomes.runs
    scored = runs[runs["status"] <= ERRORED]
    return {
        **counted_figures(np.bincount(runs["status"], minlength=len(STATUS_CODES)).tolist()),
        "cases": len(np.unique(runs["case"])),
        "pass_rate_ci": _interval(scored, scored["status"] == PASSED),
        "availability_ci": _availability_interval(runs),
        "mean_score": _mean_score(scored),
        "pass_k": _pass_k(scored),
        "latency_ms": _latency(outcomes.replies["latency_ms"]),
    }


def rate(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def groups(runs: NDArray[Any], keys: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
    order = np.argsort(keys, kind="stable")
    values, starts = np.unique(keys[order], return_index=True)
    for value, members in zip(values.tolist(), np.split(order, starts[1:]), strict=False):
        yield value, runs[members]


def wilson(share: float, size: float) -> list[float]:
    spread = Z_95**2 / size
    centre = (share + spread / 2) / (1 + spread)
    half = math.sqrt(share * (1 - share) * spread + spread**2 / 4) / (1 + spread)
    return [0.0 if share == 0 else centre - half, 1.0 if share == 1 else centre + half]


def effective_size(trials: NDArray[np.int64], hits: NDArray[np.int64]) -> float:
    """How many independent runs these repeated cases are worth.

    It is the size at which a binomial has the variance seen between cases, held between the
    number of runs (repeats tell as much as new cases) and of cases (repeats tell nothing).
    """
    runs, cases = int(trials.sum()), len(trials)
    share = int(hits.sum()) / runs
    fewest = runs**2 / int((trials**2).sum())
    if cases == 1 or share in (0, 1):
        return fewest
    variance = math.fsum(((hits - share * trials) ** 2).tolist()) / runs**2 * cases / (cases - 1)
    return min(max(share * (1 - share) / variance, fewest), runs) if variance else runs


def tally(
    cases: NDArray[Any], hit: NDArray[np.bool_]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each case, its trials and its hits."""
    _, index, trials = np.unique(cases, return_inverse=True, return_counts=True)
    return trials, np.bincount(index[hit], minlength=len(trials))


def _interval(runs: Runs, hit: NDArray[np.bool_]) -> list[float] | None:
    if not len(runs):
        return None
    return wilson(int(hit.sum()) / len(runs), effective_size(*tally(runs["case"], hit)))


def _availability_interval(runs: Runs) -> list[float] | None:
    attempted = runs[runs["status"] != CANCELLED]
    return _interval(attempted, attempted["status"] != ERRORED)


def _mean_score(scored: Runs) -> float | None:
    if not len(scored):
        return None
    scores = np.where(np.isnan(scored["score"]), scored["status"] == PASSED, scored["score"])
    return float(scores[scored["status"] != ERRORED].sum()) / len(scored)


def _pass_k(scored: Runs) -> dict[str, float]:
    if not len(scored):
        return {}
    # The same case under another model or prompt is not a repeat.
    case_in_variant = scored["case"] * (int(scored["variant"].max()) + 1) + scored["variant"]
    trials, passes = tally(case_in_variant, scored["status"] == PASSED)
    alike = Counter(zip(trials.tolist(), passes.tolist(), strict=True))
    return {
        str(k): math.fsum(n * (math.comb(c, k) / math.comb(t, k)) for (t, c), n in alike.items())
        / len(trials)
        for k in range(1, min(int(trials.min()), MAX_K) + 1)
    }


def _latency(answered: NDArray[np.float64]) -> dict[str, float | None]:
    values = (
        np.percentile(answered, [50, 95, 99]).round(3).tolist() if len(answered) else [None] * 3
    )
    return dict(zip(("p50", "p95", "p99"), values, strict=True))
