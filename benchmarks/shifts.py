"""Counts false and found shifts in seeded campaigns with sessions, daily cycles and declines.

python -m benchmarks.shifts [--trials N] [--first-seed N] [--only TEXT]
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import scratch_home, seconds_for, set_up_django
from benchmarks.planting import DAY, MIDNIGHT

HOUR = 3600
PLANTED_DAYS, TRIALS, FIRST_SEED = 400, 60, 10_000


class Truth(NamedTuple):
    metric: str
    scenario_id: str | None = None
    gradual: bool = False
    # How far from the planted time its date may be.
    seconds: float = 1.5 * HOUR

    def is_kind_of(self, shift: dict[str, Any]) -> bool:
        return (shift["metric"], shift["scenario_id"]) == (self.metric, self.scenario_id)

    def is_told_by(self, shift: dict[str, Any], began: float) -> bool:
        error = abs(datetime.fromisoformat(shift["at"]).timestamp() - began)
        return self.is_kind_of(shift) and shift["gradual"] == self.gradual and error <= self.seconds


def planted_day(seed: int, fault: str = "") -> tuple[Any, float]:
    """2,400 runs of cases that differ in difficulty and speed, and the time that `fault` began.

    Faults are "drop", "latency" and "outage". "mix" and "bursts" are steady days that mislead.
    """
    from campaigns.reporting import metrics

    chance, size = np.random.default_rng(seed), 2400
    began = MIDNIGHT + chance.uniform(0.25, 0.75) * DAY
    times = np.sort(MIDNIGHT + chance.uniform(0, DAY, size))
    odds, speed = chance.beta(6, 0.8, 48), chance.lognormal(6.5, 0.4, 48)
    cases = chance.integers(0, 48, size)
    if fault == "mix":  # Later on, mostly the hard and slow cases are played.
        odds, speed = (
            np.where(np.arange(48) % 3 == 0, 0.4, odds),
            np.where(np.arange(48) % 3 == 0, 3000, speed),
        )
        cases = np.where((times > began) & (chance.random(size) < 0.7), cases // 3 * 3 % 24, cases)
    luck, jitter, down = (
        chance.random(size),
        chance.lognormal(0, 0.35, size),
        chance.random(size) < 0.01,
    )
    if fault == "bursts":  # Four repeats at a time, which share their fate.
        times, cases, luck, jitter, down = (
            np.repeat(a[::4], 4) for a in (times, cases, luck, jitter, down)
        )
    hit = (cases // 6 == 0) & (times >= began)
    if fault == "outage":
        down |= (times >= began) & (times < began + 2400)

    runs = np.zeros(size, metrics.RUN_FIELDS)
    runs["scenario"], runs["case"], runs["named"], runs["at"] = cases // 6, cases, True, times
    # Scaled, so that the scenario's pass rate falls by 35 points however hard its cases are.
    passing = odds[cases] * np.where(hit & (fault == "drop"), 1 - 0.35 / odds[:6].mean(), 1)
    runs["status"] = np.where(
        down, metrics.ERRORED, np.where(luck < passing, metrics.PASSED, metrics.FAILED)
    )
    runs["latency_ms"] = speed[cases] * jitter * np.where(hit & (fault == "latency"), 2, 1)
    return runs, began


@dataclass(frozen=True)
class Traffic:
    """Users' runs over some days, with one fault or none."""

    days: float = 1
    runs_a_day: int = 2400
    scenarios: int = 1
    # Test cases in each scenario, which differ in speed. With 0, runs have no case.
    cases: int = 0
    # The mean number of runs in a session, and the seconds between them.
    session_runs: float = 1
    spacing: float = 20
    lengths: str = "geometric"
    # Whether a session's runs share a case name, and whether each picks its own scenario.
    named: bool = False
    wandering: bool = False
    # The share of sessions that go badly, the metric that they harm, and how often they do.
    bad_sessions: float = 0
    harmed: str = "pass_rate"
    harm: float = 0.8
    # The metric that has a daily cycle, which is a wave or else a busy time of so many hours.
    cycle: str = ""
    busy_hours: float = 0
    # "step", "episode" or "decline". Its size is the share of runs that it spoils. Latency
    # grows by that share.
    fault: str = ""
    metric: str = "pass_rate"
    size: float = 0.3
    # Of an episode or a decline. With 0, a decline takes the whole campaign.
    hours: float = 0

    def play(self, seed: int) -> tuple[Any, float]:
        """The runs, and the time that the fault began."""
        from campaigns.reporting import metrics

        chance = np.random.default_rng(seed)
        sessions, times = self._sessions(chance)
        count, each = len(times), sessions.max() + 1
        bad = (chance.random(each) < self.bad_sessions)[sessions]
        tide = self._tide(times, chance.uniform(0, DAY))
        began, strength = self._fault(times, chance.uniform(0.25, 0.75))

        def spoiled(metric: str, usually: float, at_the_peak: float) -> Any:
            odds = usually + (at_the_peak - usually) * tide * (self.cycle == metric)
            odds = np.where(bad & (self.harmed == metric), self.harm, odds)
            planted = chance.random(count) < strength * (self.metric == metric)
            return (chance.random(count) < odds) | planted

        runs = np.zeros(count, metrics.RUN_FIELDS)
        runs["at"], runs["named"] = MIDNIGHT + times, self.named or self.cases > 0
        scenarios = chance.integers(0, self.scenarios, count)
        runs["scenario"] = scenarios if self.wandering else scenarios[sessions]
        runs["case"], speed = sessions if self.named else np.arange(count), np.full(count, 800.0)
        if self.cases:
            runs["case"] = runs["scenario"] * self.cases + chance.integers(0, self.cases, count)
            speed = chance.lognormal(6.5, 0.4, self.scenarios * self.cases)[runs["case"]]
        runs["status"] = np.select(
            [spoiled("availability", 0.005, 0.12), spoiled("pass_rate", 0.04, 0.3)],
            [metrics.ERRORED, metrics.FAILED],
            metrics.PASSED,
        )
        runs["latency_ms"] = (
            speed
            * chance.lognormal(0, 0.3, count)
            * (1 + tide * (self.cycle == "latency"))
            * (1 + 2 * bad * (self.harmed == "latency"))
            * (1 + strength * (self.metric == "latency"))
        )
        return runs, MIDNIGHT + began

    def _sessions(self, chance: np.random.Generator) -> tuple[Any, Any]:
        """For each run, its session and its time."""
        count = round(self.days * self.runs_a_day / self.session_runs)
        lengths = {
            "geometric": chance.geometric(1 / self.session_runs, count),
            "fixed": np.full(count, round(self.session_runs)),
            "lognormal": np.ceil(self.session_runs * chance.lognormal(-0.5, 1, count)).astype(int),
        }[self.lengths]
        sessions = np.repeat(np.arange(count), lengths)
        turns = np.arange(len(sessions)) - (np.cumsum(lengths) - lengths)[sessions]
        times = chance.uniform(0, self.days * DAY, count)[sessions] + turns * self.spacing
        return sessions, times % (self.days * DAY)

    def _tide(self, times: Any, offset: float) -> Any:
        """From 0 at the calmest time of day to 1 at the worst."""
        if self.busy_hours:
            return (times + offset) % DAY < self.busy_hours * HOUR
        return (1 + np.sin(2 * np.pi * (times + offset) / DAY)) / 2

    def _fault(self, times: Any, share: float) -> tuple[float, Any]:
        """When it began, and how strong it is at each run."""
        whole, length = self.days * DAY, self.hours * HOUR
        if self.fault == "decline":
            began = share * (whole - length) if length else 0
            return began, self.size * np.clip((times - began) / (length or whole), 0, 1)
        began = share * whole
        ended = {"": began, "step": whole, "episode": began + length}[self.fault]
        return began, self.size * ((times >= began) & (times < ended))

    def truth(self) -> Truth | None:
        if self.fault == "decline":
            return Truth(self.metric, gradual=True, seconds=self.days * DAY / 3)
        return Truth(self.metric, seconds=1.5 * HOUR * self.days) if self.fault else None


SESSIONS = Traffic(session_runs=8, bad_sessions=0.1)
WEEK = Traffic(days=7, runs_a_day=720, scenarios=4)
TWO_DAYS = replace(WEEK, days=2, runs_a_day=2400)
OUTAGE: dict[str, Any] = {"fault": "episode", "metric": "availability", "size": 1, "hours": 2 / 3}
SHORT_OUTAGE = OUTAGE | {"hours": 1 / 6}
SLOWER: dict[str, Any] = {"metric": "latency", "size": 0.6}

PLANTED = {
    "drop": Truth("pass_rate", "0"),
    "latency": Truth("latency", "0"),
    "outage": Truth("availability"),
    "": None,
    "mix": None,
    "bursts": None,
}
TRAFFIC = {
    "Sessions, and no change": {
        "8 runs, 20 s apart": SESSIONS,
        "3 runs": replace(SESSIONS, session_runs=3),
        "25 runs": replace(SESSIONS, session_runs=25),
        "always 10 runs, all failing": replace(SESSIONS, session_runs=10, lengths="fixed", harm=1),
        "a few very long ones": replace(SESSIONS, lengths="lognormal"),
        "interleaved, 5 min apart": replace(SESSIONS, spacing=300),
        "interleaved, 20 runs 3 min apart": replace(SESSIONS, session_runs=20, spacing=180),
        "3% go badly": replace(SESSIONS, bad_sessions=0.03),
        "30% go badly": replace(SESSIONS, bad_sessions=0.3, harm=0.5),
        "600 runs a day": replace(SESSIONS, runs_a_day=600),
        "sharing a case name": replace(SESSIONS, named=True),
        "sharing a name, interleaved": replace(SESSIONS, named=True, spacing=300),
        "in 8 scenarios": replace(SESSIONS, scenarios=8),
        "across 4 scenarios": replace(SESSIONS, scenarios=4, wandering=True, spacing=120),
        "with errors": replace(SESSIONS, harmed="availability"),
        "with slow replies": replace(SESSIONS, harmed="latency"),
    },
    "Sessions, and a change": {
        "30% more fail": replace(SESSIONS, fault="step"),
        "15% more fail": replace(SESSIONS, fault="step", size=0.15),
        "30% more fail, interleaved": replace(SESSIONS, fault="step", spacing=300),
        "30% more fail, sharing a name": replace(SESSIONS, fault="step", named=True, spacing=120),
        "all fail for 40 min": replace(SESSIONS, **OUTAGE | {"metric": "pass_rate"}),
        "40 min outage": replace(SESSIONS, **OUTAGE),
        "10 min outage": replace(SESSIONS, **SHORT_OUTAGE),
        "10 min outage, sharing a name": replace(SESSIONS, named=True, **SHORT_OUTAGE),
        "40 min outage, among errors": replace(SESSIONS, harmed="availability", **OUTAGE),
    },
    "A daily cycle, and no change": {
        "latency, 2 days": replace(TWO_DAYS, cycle="latency"),
        "latency, 7 days": replace(WEEK, cycle="latency"),
        "latency, 3 busy hours, 48 cases": replace(
            TWO_DAYS, days=3, cycle="latency", busy_hours=3, cases=12
        ),
        "pass rate, 2 days": replace(TWO_DAYS, cycle="pass_rate"),
        "pass rate, 14 days": replace(WEEK, days=14, cycle="pass_rate"),
        "pass rate, 3.5 days of sessions": replace(SESSIONS, days=3.5, cycle="pass_rate"),
        "availability, 2 busy hours, 2 days": replace(TWO_DAYS, cycle="availability", busy_hours=2),
        "availability, 7 days": replace(WEEK, cycle="availability"),
    },
    "A daily cycle, and a change": {
        "60% slower, 2 days": replace(TWO_DAYS, cycle="latency", fault="step", **SLOWER),
        "60% slower, 7 days": replace(WEEK, cycle="latency", fault="step", **SLOWER),
        "60% slower for 3 hours, 2 days": replace(
            TWO_DAYS, cycle="latency", fault="episode", hours=3, **SLOWER
        ),
        "15% more fail, 7 days": replace(WEEK, cycle="pass_rate", fault="step", size=0.15),
        "40 min outage, 7 days": replace(WEEK, cycle="availability", **OUTAGE),
        "10 min outage, 2 days": replace(TWO_DAYS, cycle="availability", **SHORT_OUTAGE),
    },
    "A gradual decline": {
        "25% more fail over 7 days": replace(WEEK, fault="decline", size=0.25),
        "10% more fail over 7 days": replace(WEEK, fault="decline", size=0.1),
        "50% more fail over 8 hours of a day": Traffic(fault="decline", size=0.5, hours=8),
        "60% slower over 7 days": replace(WEEK, fault="decline", **SLOWER),
        "60% slower, with a daily cycle": replace(WEEK, fault="decline", cycle="latency", **SLOWER),
        "40% more fail, in sessions": replace(SESSIONS, days=3, fault="decline", size=0.4),
    },
}


class Design(NamedTuple):
    group: str
    name: str
    play: Callable[[int], tuple[Any, float]]
    truth: Truth | None
    seeds: range


def designs(trials: int | None, first_seed: int) -> Iterator[Design]:
    for fault, truth in PLANTED.items():
        play, seeds = partial(planted_day, fault=fault), range(trials or PLANTED_DAYS)
        yield Design("A day of test cases", fault or "steady", play, truth, seeds)
    seeds = range(first_seed, first_seed + (trials or TRIALS))
    for group, kinds in TRAFFIC.items():
        for name, traffic in kinds.items():
            yield Design(group, name, traffic.play, traffic.truth(), seeds)


def outcome(design: Design) -> str:
    """Found is of the right metric and scope. Told right is also of the right date and shape."""
    from campaigns.reporting.shifts.search import find_shifts

    found = told = false = 0
    truth, trials = design.truth, len(design.seeds)
    for seed in design.seeds:
        runs, began = design.play(seed)
        shifts = find_shifts(runs)
        is_found = bool(truth and any(truth.is_kind_of(shift) for shift in shifts))
        found += is_found
        told += bool(truth and any(truth.is_told_by(shift, began) for shift in shifts))
        false += len(shifts) > is_found
    hits = f"{found / trials:7.1%}{told / trials:12.1%}" if truth else ""
    return f"{hits:19}{false / trials:14.1%}"


def time_a_million_runs() -> None:
    from campaigns.reporting.shifts.search import find_shifts

    day = Traffic(runs_a_day=1_000_000, scenarios=8, cases=50, fault="step")
    week = replace(day, days=7, runs_a_day=142_857, cycle="latency")
    print("Seconds for a million runs")
    for name, traffic in {"a day with a step": day, "a week with a cycle and a step": week}.items():
        print(f"  {name:<38}{seconds_for(partial(find_shifts, traffic.play(0)[0])):7.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, help="campaigns of each design")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--only", default="", help="the designs whose group has this text")
    options, group = parser.parse_args(), ""
    for design in designs(options.trials, options.first_seed):
        if options.only not in design.group:
            continue
        if design.group != group:
            group = design.group
            print(f"{f'{group} ({len(design.seeds)} each)':<42}Found  Told right  False alarms")
        print(f"  {design.name:<38}{outcome(design)}", flush=True)
    if not options.only:
        time_a_million_runs()


if __name__ == "__main__":
    with scratch_home():
        set_up_django()
        main()
