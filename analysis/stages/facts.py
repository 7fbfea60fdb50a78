"""Everything that an analysis may draw on, read from the database once."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any

from campaigns.models import Campaign, Run
from campaigns.models.run import goals_of
from campaigns.reporting.report import Report, whole_report, worst_first
from campaigns.reporting.report_cache import stored_report
from campaigns.runs.conversation import steps_of


@dataclass
class Example:
    """A failed run, with its turns loaded."""

    run: Run
    goal: str

    @property
    def failing_turn(self) -> int:
        return self.run.failure_turn or len(self.run.turns.all())

    def passages(self) -> list[tuple[int | None, str]]:
        """Each piece of text that may be quoted, with its turn."""
        found: list[tuple[int | None, str]] = []
        for turn in self.run.turns.all():
            steps = chain.from_iterable((step.arguments, step.text) for step in steps_of(turn))
            found += [(turn.number, text) for text in (turn.reply, turn.user, *steps) if text]
        return [*found, (self.run.failure_turn, self.run.reason)]


@dataclass(frozen=True)
class Facts:
    report: Report
    # By scenario id: {"pattern_id", "count", "run_ids"}, the largest first.
    breakdown: dict[str, list[dict[str, Any]]]

    @classmethod
    def of(cls, campaign: Campaign) -> "Facts":
        stored = stored_report(campaign)
        return cls(whole_report(campaign, stored), stored.breakdown)

    @cached_property
    def scenarios(self) -> list[dict[str, Any]]:
        """Those with a harmful failure first, then by the number of failures."""
        harmed = {key for p in self.report["patterns"] if p["harmful"] for key in p["scenario_ids"]}
        return sorted(worst_first(self.report["scenarios"]), key=lambda s: s["id"] not in harmed)

    @cached_property
    def by_id(self) -> dict[str, dict[str, Any]]:
        return {scenario["id"]: scenario for scenario in self.scenarios}

    @cached_property
    def scenario_names(self) -> dict[str, str]:
        return {scenario["id"]: scenario["name"] for scenario in self.scenarios}

    @cached_property
    def patterns(self) -> dict[str, dict[str, Any]]:
        """By id, the harmful ones first and then the largest."""
        return {pattern["id"]: pattern for pattern in self.report["patterns"]}

    def patterns_in(self, scenario_id: str) -> list[dict[str, Any]]:
        entries = self.breakdown.get(scenario_id, [])
        return sorted(entries, key=lambda entry: not self.patterns[entry["pattern_id"]]["harmful"])

    def shifts_in(self, scenario_id: str) -> list[dict[str, Any]]:
        return [
            shift for shift in self.report["shifts"] if shift["scenario_id"] in (None, scenario_id)
        ]


def failures(figures: dict[str, Any]) -> int:
    return int(figures["failed"] + figures["errored"])


def in_turns(lists: list[list[str]]) -> list[str]:
    """The first of each list, then the second of each, and so on."""
    return [item for item in chain.from_iterable(zip_longest(*lists)) if item]


def load_examples(run_ids: list[str]) -> dict[str, Example]:
    examples: dict[str, Example] = {}
    for start in range(0, len(run_ids), 500):
        runs = list(
            Run.objects.filter(pk__in=run_ids[start : start + 500]).prefetch_related("turns")
        )
        goals = goals_of(runs)
        examples |= {str(run.pk): Example(run, goals[run.pk]) for run in runs}
    return examples
