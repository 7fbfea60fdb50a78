"""A shift as the report tells it: the levels on its two sides, and the patterns that grew."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from campaigns.reporting.metrics import ERRORED, FAILED, Runs
from campaigns.reporting.shifts.daily_cycle import DAY
from campaigns.reporting.shifts.series import Floats, Integers, Mask, residuals
from campaigns.reporting.shifts.shapes import progress
from campaigns.reporting.trend import local_time

# Smaller changes may be real, but are not worth anyone's attention.
LEAST_RATE_CHANGE = {"pass_rate": 0.05, "availability": 0.02}
LEAST_LATENCY_FACTOR, LEAST_LATENCY_MS = 1.25, 20
# A hiccup of the measuring machine can add less than this to a few replies in a row.
LEAST_EPISODE_MS = 100
# A gradual shift is cut into this many stages, within each of which little changes.
STAGES = 8
CLOCK_SLOT_SECONDS = 600


@dataclass(frozen=True, eq=False)
class Shift:
    scenario: int | None
    at: float
    until: float | None
    rises: bool
    # When a gradual shift reached its last level. None for a sudden one.
    settled: float | None = None
    # Whether it lies on top of a daily cycle.
    cyclic: bool = False

    def scope(self, runs: Runs) -> Mask:
        return (
            np.full(len(runs), True) if self.scenario is None else runs["scenario"] == self.scenario
        )

    def covers(self, runs: Runs) -> Mask:
        return self.scope(runs) & (runs["at"] >= self.at) & (runs["at"] < (self.until or math.inf))

    def stages(self, runs: Runs) -> Integers:
        """Runs are at one level, as far as this shift goes, if they have the same number."""
        if self.settled is None:
            return self.covers(runs).astype(np.int64)
        return self.covers(runs) * (1 + self.stage_at(runs["at"]))

    def stage_at(self, times: Floats) -> Integers:
        return (progress(times, self.at, self.settled or math.inf) * STAGES).astype(np.int64)


@dataclass(frozen=True)
class Measure:
    metric: str
    # Those that have a value, in order of time.
    runs: Runs
    values: Floats

    @property
    def is_rate(self) -> bool:
        return self.metric != "latency"

    def evened(self, rows: Integers | Mask) -> Floats:
        """The values on a scale where a mean is not ruled by a few slow replies."""
        return self.values[rows] if self.is_rate else np.log1p(np.maximum(self.values[rows], 0))


def entry(
    measure: Measure, shift: Shift, shifts: list[Shift], all_runs: Runs
) -> dict[str, Any] | None:
    """None if the shift is too small to report, or is told by another."""
    if any(_continues(shift, other) for other in shifts[: shifts.index(shift)]):
        return None
    masks = _sides(shift, shifts, measure.runs)
    if not all(mask.any() for mask in masks):
        return None
    if shift.settled:
        before, after = _ends_of_ramp(measure, shift, shifts)
    else:
        average = np.mean if measure.is_rate else np.median
        before, after = (float(average(measure.values[mask])) for mask in masks)
    if (after > before) != shift.rises or not _matters(measure.metric, shift, before, after):
        return None
    return {
        "metric": measure.metric,
        "scenario_id": None if shift.scenario is None else str(shift.scenario),
        "at": local_time(shift.at).isoformat(timespec="seconds"),
        "until": local_time(shift.until).isoformat(timespec="seconds") if shift.until else None,
        "gradual": shift.settled is not None,
        "before": before,
        "after": after,
        "patterns": _grown(
            measure.metric, *(all_runs[mask] for mask in _sides(shift, shifts, all_runs))
        ),
    }


def _continues(shift: Shift, other: Shift) -> bool:
    """A decline that is not a straight line may be found in pieces."""
    if not shift.settled or not other.settled or other.scenario not in (None, shift.scenario):
        return False
    return shift.rises == other.rises and shift.at <= other.settled and other.at <= shift.settled


def _neighbours(shift: Shift, shifts: list[Shift]) -> list[Shift]:
    return [s for s in shifts if s is not shift and s.scenario in (None, shift.scenario)]


def _sides(shift: Shift, shifts: list[Shift], runs: Runs) -> tuple[Mask, Mask]:
    """Before it and within it, as far as the neighbouring shifts allow."""
    # A gradual shift may have begun with the first run, so it is split in its middle.
    turn = (shift.at + shift.settled) / 2 if shift.settled else shift.at
    before = shift.scope(runs) & (runs["at"] < turn)
    within = shift.covers(runs) & ~before
    if shift.cyclic and shift.until and not shift.settled:
        # On the first day, only later days show what is usual for the hour.
        before = before if shift.at - runs["at"][0] >= DAY else shift.scope(runs) & ~within
    for other in _neighbours(shift, shifts):
        covered = other.covers(runs)
        if other.settled:
            stage = other.stage_at(np.array([shift.at]))
            alike = other.stage_at(runs["at"]) == stage
            before, within = _narrowed(before, alike), _narrowed(within, alike)
            continue
        before = _narrowed(before, covered if not other.until and other.at < shift.at else ~covered)
        if other.at > shift.at:
            within = _narrowed(within, ~covered)
    if shift.cyclic:
        slots = _clock_slots(runs)
        before = _narrowed(before, np.isin(slots, slots[within]))
        within = _narrowed(within, np.isin(slots, slots[before]))
    return before, within


def _narrowed(mask: Mask, wanted: Mask) -> Mask:
    return mask & wanted if (mask & wanted).any() else mask


def _clock_slots(runs: Runs) -> Integers:
    return (runs["at"] % DAY // CLOCK_SLOT_SECONDS).astype(np.int64)


def _ends_of_ramp(measure: Measure, shift: Shift, shifts: list[Shift]) -> tuple[float, float]:
    """The levels at which a fitted line starts and ends."""
    rows = shift.scope(measure.runs)
    for other in _neighbours(shift, shifts):
        if other.until:
            rows = _narrowed(rows, ~other.covers(measure.runs))
    runs, values = measure.runs[rows], measure.evened(rows)
    along = progress(runs["at"], shift.at, shift.settled or math.inf)
    centred = residuals(along, _clock_slots(runs)) if shift.cyclic else along - along.mean()
    change = centred @ values / max(centred @ centred, 1e-9)
    if measure.is_rate:
        first = np.mean(values - change * along)
        return float(np.clip(first, 0, 1)), float(np.clip(first + change, 0, 1))
    first = np.median(values - change * along)
    return float(np.expm1(first)), float(np.expm1(first + change))


def _matters(metric: str, shift: Shift, before: float, after: float) -> bool:
    low, high = sorted((before, after))
    if metric == "latency":
        least = LEAST_EPISODE_MS if shift.until else LEAST_LATENCY_MS
        return high >= low * LEAST_LATENCY_FACTOR and high - low >= least
    return high - low >= LEAST_RATE_CHANGE[metric]


def _grown(metric: str, before: Runs, within: Runs) -> list[int]:
    """The indexes of the patterns that account for most of the new failures."""
    if metric == "latency":
        return []
    status = ERRORED if metric == "availability" else FAILED
    size = int(max(before["pattern"].max(), within["pattern"].max())) + 1
    earlier, later = (
        np.bincount(r["pattern"][r["status"] == status], minlength=size) / len(r)
        for r in (before, within)
    )
    growth = later - earlier
    notable = [
        int(i) for i in np.argsort(-growth, kind="stable")[:3] if growth[i] > 0.15 * growth.sum()
    ]
    return notable if growth.sum() > 0 else []
