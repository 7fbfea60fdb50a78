"""Lasting changes and bounded episodes, for one scenario or for all. See docs/findings.md."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from campaigns.reporting.metrics import ANSWERED, CANCELLED, ERRORED, FAILED, PASSED, Runs, groups
from campaigns.reporting.scan import Integers, Span, best_span, residuals
from campaigns.reporting.trend import local_time

Mask = NDArray[np.bool_]

BINS = 288
# The evidence needed when there is one series. It grows with the log of their number.
NEEDED_EVIDENCE = 4.5
# An unfinished campaign is looked at again and again.
EXTRA_WHILE_LIVE = 2.0
MAX_SHIFTS_A_METRIC = 12
# Smaller changes may be real, but are not worth anyone's attention.
LEAST_RATE_CHANGE = {"pass_rate": 0.05, "availability": 0.02}
LEAST_LATENCY_FACTOR, LEAST_LATENCY_MS = 1.25, 20
# A hiccup of the measuring machine can add less than this to a few replies in a row.
LEAST_EPISODE_MS = 100
# In a shorter campaign, cases that are played once come in the order of their file.
ONE_OFF_CASES_NEED_SECONDS = 1800


@dataclass
class _Shift:
    scenario: int | None
    at: float
    until: float | None
    rises: bool

    def scope(self, runs: Runs) -> Mask:
        return (
            np.full(len(runs), True) if self.scenario is None else runs["scenario"] == self.scenario
        )

    def covers(self, runs: Runs) -> Mask:
        return self.scope(runs) & (runs["at"] >= self.at) & (runs["at"] < (self.until or math.inf))


def find_shifts(runs: Runs, *, finished: bool = True) -> list[dict[str, Any]]:
    timed = runs[~np.isnan(runs["at"]) & (runs["status"] != CANCELLED)]
    timed = timed[np.argsort(timed["at"], kind="stable")]
    # Errors are left to availability, so that an outage is reported once.
    judged = timed[timed["status"] <= FAILED]
    answered = timed[np.isin(timed["status"], ANSWERED) & ~np.isnan(timed["latency_ms"])]
    measures = {
        "availability": (timed, timed["status"] != ERRORED),
        "pass_rate": (judged, judged["status"] == PASSED),
        "latency": (answered, answered["latency_ms"]),
    }
    extra = 0 if finished else EXTRA_WHILE_LIVE
    found = [
        entry
        for metric, (rows, values) in measures.items()
        if len(rows) and rows["at"][0] < rows["at"][-1]
        for entry in _Search(metric, rows, values.astype(float), extra).entries(timed)
    ]
    return sorted(found, key=lambda entry: entry["at"])


class _Search:
    """Takes the strongest shift, allows for it, and looks again."""

    def __init__(self, metric: str, runs: Runs, values: NDArray[np.float64], extra: float) -> None:
        self._metric, self._runs, self._values = metric, runs, values
        self._bins = _bins(runs["at"])
        self._strata = self._first_strata()
        self._usable = np.full(len(runs), True)
        everything = np.arange(len(runs))
        self._series: dict[int | None, Integers] = dict(groups(everything, runs["scenario"]))
        # The whole counts as much as all the scenarios together.
        self._needed = {
            key: NEEDED_EVIDENCE + extra + math.log(len(self._series)) for key in self._series
        }
        if len(self._series) == 1:
            self._series = {}
        self._series[None], self._needed[None] = everything, NEEDED_EVIDENCE + extra

    def entries(self, all_runs: Runs) -> list[dict[str, Any]]:
        shifts: list[_Shift] = []
        spans = {key: self._scan(key) for key in self._series}
        while len(shifts) < MAX_SHIFTS_A_METRIC:
            strong = {
                k: span for k, span in spans.items() if span and span.evidence > self._needed[k]
            }
            if not strong:
                break
            key = max(strong, key=lambda k: strong[k].evidence)
            if key is None and len(strong) > 1 and not self._is_broad(strong[None]):
                key = max(strong.keys() - {None}, key=lambda k: strong[k].evidence)
            shifts.append(self._take(key, strong[key]))
            spans |= {k: self._scan(k) for k in self._series if key is None or k in (key, None)}
        return [entry for shift in shifts if (entry := self._entry(shift, shifts, all_runs))]

    def _first_strata(self) -> Integers:
        """A case that is played at several times is a stratum. The rest pool by scenario."""
        runs = self._runs
        variants = int(runs["variant"].max()) + 1
        cases = np.unique(runs["case"] * variants + runs["variant"], return_inverse=True)[1]
        first, last = np.full(cases.max() + 1, 10 * BINS), np.full(cases.max() + 1, -10 * BINS)
        np.minimum.at(first, cases, self._bins)
        np.maximum.at(last, cases, self._bins)
        pooled = (last - first <= 1)[cases]
        if (
            self._metric != "availability"
            and runs["at"][-1] - runs["at"][0] < ONE_OFF_CASES_NEED_SECONDS
        ):
            pooled &= ~runs["named"]
        return np.where(pooled, -1 - (runs["scenario"] * variants + runs["variant"]), cases)

    def _rows(self, key: int | None) -> Integers:
        return self._series[key][self._usable[self._series[key]]]

    def _scan(self, key: int | None) -> Span | None:
        rows, binary = self._rows(key), self._metric != "latency"
        return best_span(
            self._values[rows],
            self._strata[rows],
            self._runs["case"][rows],
            self._bins[rows],
            binary=binary,
        )

    def _inside(self, span: Span, rows: Integers) -> Mask:
        last = math.inf if span.last_bin is None else span.last_bin
        return (self._bins[rows] >= span.first_bin) & (self._bins[rows] <= last)

    def _is_broad(self, span: Span) -> bool:
        """Whether it still shows without the half of the scenarios that show it most."""
        rows = self._rows(None)
        residual = residuals(
            self._values[rows], self._strata[rows], ranked=self._metric == "latency"
        )[0]
        inside = self._inside(span, rows)
        scenarios = np.unique(self._runs["scenario"][rows][inside], return_inverse=True)[1]
        sums, sizes = (
            np.bincount(scenarios, residual[inside] * (1 if span.rises else -1)),
            np.bincount(scenarios),
        )
        weakest = np.argsort(sums / sizes)[: (len(sizes) + 1) // 2]
        return len(sizes) > 1 and bool(
            sums[weakest].sum() / sizes[weakest].sum() > 0.25 * sums.sum() / sizes.sum()
        )

    def _take(self, key: int | None, span: Span) -> _Shift:
        rows = self._rows(key)
        inside, bins, times = self._inside(span, rows), self._bins[rows], self._runs["at"][rows]
        values = np.log1p(self._values[rows]) if self._metric == "latency" else self._values[rows]
        # Positive where a run looks more like those inside the span than those outside.
        likeness = (values - (values[inside].mean() + values[~inside].mean()) / 2) * (
            1 if span.rises else -1
        )

        def edge(at_bin: int, direction: int) -> float:
            """To the run, within a bin on either side. Those bins take no further part."""
            low, high = np.searchsorted(bins, [at_bin - 1, at_bin + 1])
            self._usable[rows[low:high]] = False
            cut = low + int(np.r_[0, np.cumsum(likeness[low:high] * direction)].argmin())
            return float(times[min(cut, len(times) - 1)])

        at = edge(span.first_bin, 1)
        until = None if span.last_bin is None else edge(span.last_bin + 1, -1)
        if until is not None and until <= at:
            at, until = float(times[inside][0]), float(times[np.flatnonzero(inside)[-1] + 1])
        shift = _Shift(key, at, until, span.rises)
        self._strata = self._strata * 2 + shift.covers(self._runs)
        return shift

    def _entry(self, shift: _Shift, shifts: list[_Shift], all_runs: Runs) -> dict[str, Any] | None:
        def sides(runs: Runs) -> tuple[Mask, Mask]:
            """Before it and within it, as far as the neighbouring shifts allow."""
            within = shift.covers(runs)
            before = shift.scope(runs) & (runs["at"] < shift.at)
            for other in shifts:
                if other is shift or (other.scenario not in (None, shift.scenario)):
                    continue
                covered = other.covers(runs)
                narrowed = before & (
                    covered if other.until is None and other.at < shift.at else ~covered
                )
                before = narrowed if narrowed.any() else before
                within = (
                    within & ~covered
                    if other.at > shift.at and (within & ~covered).any()
                    else within
                )
            return before, within

        masks = sides(self._runs)
        if not all(mask.any() for mask in masks):
            return None
        average = np.median if self._metric == "latency" else np.mean
        before, after = (float(average(self._values[mask])) for mask in masks)
        if (after > before) != shift.rises or not self._matters(shift, before, after):
            return None
        return {
            "metric": self._metric,
            "scenario_id": None if shift.scenario is None else str(shift.scenario),
            "at": local_time(shift.at).isoformat(timespec="seconds"),
            "until": local_time(shift.until).isoformat(timespec="seconds") if shift.until else None,
            "before": before,
            "after": after,
            "patterns": self._grown(*(all_runs[mask] for mask in sides(all_runs))),
        }

    def _matters(self, shift: _Shift, before: float, after: float) -> bool:
        low, high = sorted((before, after))
        if self._metric == "latency":
            least = LEAST_EPISODE_MS if shift.until else LEAST_LATENCY_MS
            return high >= low * LEAST_LATENCY_FACTOR and high - low >= least
        return high - low >= LEAST_RATE_CHANGE[self._metric]

    def _grown(self, before: Runs, within: Runs) -> list[int]:
        """The indexes of the patterns that account for most of the new failures."""
        if self._metric == "latency":
            return []
        status = ERRORED if self._metric == "availability" else FAILED
        size = int(max(before["pattern"].max(), within["pattern"].max())) + 1
        earlier, later = (
            np.bincount(r["pattern"][r["status"] == status], minlength=size) / len(r)
            for r in (before, within)
        )
        growth = later - earlier
        notable = [
            int(i)
            for i in np.argsort(-growth, kind="stable")[:3]
            if growth[i] > 0.15 * growth.sum()
        ]
        return notable if growth.sum() > 0 else []


def _bins(times: NDArray[np.float64]) -> Integers:
    """Of equal width. A few stray times do not stretch them."""
    low, high = np.percentile(times, [1, 99])
    width = ((high - low) or (times[-1] - times[0])) / BINS
    return np.clip(np.round((times - low) / width), -BINS // 8, BINS + BINS // 8).astype(np.int64)
