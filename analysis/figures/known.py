"""The true figures, each with what it is a figure of."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from analysis.figures.mentions import Kind, plain
from analysis.schema import Finding
from campaigns.reporting.schema import Pattern, PatternInScenario, Report, Shift

# The subject of a campaign's own figures.
WHOLE = "whole"
# A sentence has to name these metrics. With them, almost any number would match by chance.
NAMED_ONLY = ("interval", "goal", "pass_k", "repeats", "read", "blamed", "mean_score")
_COUNTS = ("runs", "scored", "passed", "failed", "errored", "unscored", "cancelled", "cases")


class Figure(NamedTuple):
    kind: Kind
    # Empty where it is unknown, as for a column of free SQL.
    metric: str
    value: float | datetime
    # With several, it is the figure of where they meet: one problem in one scenario.
    subjects: frozenset[str]
    # "start" or "end", for the figures of a shift.
    side: str = ""


@dataclass
class KnownFigures:
    by_subject: dict[str, list[Figure]] = field(default_factory=lambda: defaultdict(list))
    # By name in lower case, the subjects that it may mean.
    names: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # By subject, the titles of problems and patterns, which prose seldom repeats exactly.
    titles: dict[str, str] = field(default_factory=dict)
    # What "overall" refers to.
    wholes: set[str] = field(default_factory=set)

    def name(self, subject: str, name: str) -> None:
        if name := plain(name).strip().lower():
            self.names[name].add(subject)

    def add(self, kind: Kind, subjects: Iterable[str], side: str = "", /, **values: Any) -> None:
        """By metric, a value or a list of them. The metric `any` is an unknown one."""
        about = frozenset(subjects)
        if values.get("pass_rate") is not None and kind == Kind.RATE:
            values["failure_rate"] = 1 - values["pass_rate"]
        for metric, given in values.items():
            for value in given if isinstance(given, list) else [given]:
                for subject in about if value is not None else ():
                    figure = Figure(kind, metric.removeprefix("any"), value, about, side)
                    self.by_subject[subject].append(figure)

    def add_cause(self, subject: str, title: str) -> None:
        self.name(subject, title)
        self.titles[subject] = plain(title).lower()

    def add_report(
        self,
        report: Report,
        breakdown: Mapping[str, list[PatternInScenario]] | None = None,
        whole: str = WHOLE,
    ) -> None:
        """A scenario's subject is `scenario:ID`, and a pattern's is its id."""
        self.wholes.add(whole)
        goal = report["pass_goal"]
        self._add_figures(whole, report["summary"], goal)
        self.add(Kind.COUNT, [whole], scenarios=len(report["scenarios"]))
        self.add(Kind.COUNT, [whole], critical=report["critical"]["broken"])
        for variant in report["variants"]:
            self.name(subject := f"variant:{variant['name']}", variant["name"])
            self._add_figures(subject, variant, goal)
        for scenario in report["scenarios"]:
            self.name(subject := scenario_subject(scenario["id"]), scenario["name"])
            self._add_figures(subject, scenario, goal)
            for entry in (breakdown or {}).get(scenario["id"], ()):
                self.add_share([entry["pattern_id"], subject], entry["count"], scenario)
        for pattern in report["patterns"]:
            self._add_pattern(pattern, report)
        for shift in report["shifts"]:
            self._add_shift(shift, whole)

    def add_share(self, subjects: list[str], count: int, among: Mapping[str, Any]) -> None:
        """So many runs, as a part of the failures of `among` and of all its runs."""
        totals = (among["failed"] + among["errored"], among["runs"])
        self.add(Kind.COUNT, subjects, affected=count)
        self.add(Kind.RATE, subjects, share=[count / total for total in totals if total])

    def add_sampled(self, subject: str, finding: Finding, summary: Mapping[str, Any]) -> None:
        """A problem's rate or estimate, where it has one."""
        if rate := finding.get("rate"):
            self.add(Kind.COUNT, [subject], affected=rate["runs"], read=rate["sample"])
            self.add(Kind.RATE, [subject], share=rate["value"], interval=rate["ci"])
        if estimate := finding.get("estimate"):
            self.add_share([subject], estimate["runs"], summary)
            self.add(Kind.COUNT, [subject], affected=estimate["ci"])

    def _add_figures(self, subject: str, figures: Mapping[str, Any], goal: float) -> None:
        about, rate, up = [subject], figures["pass_rate"], figures["availability"]
        self.add(
            Kind.COUNT,
            about,
            **{key: figures[key] for key in _COUNTS},
            failures=figures["failed"] + figures["errored"],
            repeats=[int(k) for k in figures["pass_k"]],
        )
        self.add(
            Kind.RATE,
            about,
            pass_rate=rate,
            availability=up,
            error_rate=None if up is None else 1 - up,
            interval=figures["pass_rate_ci"],
            mean_score=figures["mean_score"],
            goal=goal,
            pass_k=list(figures["pass_k"].values()),
            **{f"pass_{k}": value for k, value in figures["pass_k"].items()},
        )
        self.add(Kind.POINTS, about, difference=None if rate is None else abs(goal - rate))
        self.add(Kind.MILLISECONDS, about, **figures["latency_ms"])

    def _add_pattern(self, pattern: Pattern, report: Report) -> None:
        about = [pattern["id"]]
        self.add_cause(pattern["id"], pattern["label"])
        self.add_share(about, pattern["count"], report["summary"])
        self.add(Kind.COUNT, about, cases=pattern["cases"], scenarios=len(pattern["scenario_ids"]))
        for name, count in pattern["variants"].items():
            self.add(Kind.COUNT, [*about, f"variant:{name}"], affected=count)

    def _add_shift(self, shift: Shift, whole: str) -> None:
        about = [scenario_subject(shift["scenario_id"]) if shift["scenario_id"] else whole]
        is_latency = shift["metric"] == "latency"
        metric, kind = ("p50", Kind.MILLISECONDS) if is_latency else (shift["metric"], Kind.RATE)
        for side, value, at in (
            ("start", shift["before"], shift["at"]),
            ("end", shift["after"], shift["until"]),
        ):
            self.add(kind, about, side, **{metric: value})
            self.add(Kind.TIME, about, side, **{metric: datetime.fromisoformat(at) if at else None})
        if shift["until"]:  # It went back to where it began.
            self.add(kind, about, "end", **{metric: shift["before"]})
        if not is_latency:
            self.add(Kind.POINTS, about, difference=abs(shift["after"] - shift["before"]))


def scenario_subject(scenario_id: object) -> str:
    return f"scenario:{scenario_id}"
