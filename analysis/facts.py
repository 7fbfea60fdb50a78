"""Everything that an analysis may draw on, read from the database once."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any

from campaigns.conversation import steps_of
from campaigns.models import Campaign, Run
from campaigns.models.run import goals_of
from campaigns.reporting.report import Report, report_of, stored_report, worst_first

CONVERSATIONS_A_SCENARIO = 3


@dataclass(frozen=True)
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
        return cls(report_of(campaign), stored_report(campaign).breakdown)

    @cached_property
    def scenarios(self) -> list[dict[str, Any]]:
        return worst_first(self.report["scenarios"])

    @cached_property
    def scenario_names(self) -> dict[str, str]:
        return {scenario["id"]: scenario["name"] for scenario in self.scenarios}

    @cached_property
    def patterns(self) -> dict[str, dict[str, Any]]:
        return {pattern["id"]: pattern for pattern in self.report["patterns"]}

    def patterns_in(self, scenario_id: str) -> list[dict[str, Any]]:
        return self.breakdown.get(scenario_id, [])

    def example_ids(self, scenario_id: str) -> list[str]:
        """One run from each of the largest patterns, and a second only when patterns run out."""
        return in_turns([entry["run_ids"] for entry in self.patterns_in(scenario_id)])


def in_turns(lists: list[list[str]], count: int = CONVERSATIONS_A_SCENARIO) -> list[str]:
    return [item for item in chain.from_iterable(zip_longest(*lists)) if item][:count]


def load_examples(run_ids: list[str]) -> dict[str, Example]:
    examples: dict[str, Example] = {}
    for start in range(0, len(run_ids), 500):
        runs = list(
            Run.objects.filter(pk__in=run_ids[start : start + 500]).prefetch_related("turns")
        )
        goals = goals_of(runs)
        examples |= {str(run.pk): Example(run, goals[run.pk]) for run in runs}
    return examples
