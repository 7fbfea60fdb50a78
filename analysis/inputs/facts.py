"""Everything that an analysis may draw on, read from the database once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest

from analysis.models import Checkup, Occurrence
from analysis.problems.listing import dismissed_checkups
from campaigns.models import Campaign
from campaigns.reporting.patterns.failures import is_mixed
from campaigns.reporting.ranking import worst_first
from campaigns.reporting.report import whole_report
from campaigns.reporting.report_cache import stored_report
from campaigns.reporting.schema import (
    Counts,
    Pattern,
    PatternInScenario,
    Report,
    ScenarioFigures,
    Shift,
)
from config.lib.language import in_analysis_language


@dataclass(frozen=True)
class Dismissed:
    """A problem of this campaign that a person has said is none."""

    id: str
    title: str
    note: str
    # By pattern, how many of its runs.
    patterns: Counter[str]

    @classmethod
    def of(cls, checkup: Checkup) -> "Dismissed":
        shown = Occurrence.objects.filter(checkup=checkup, is_observed=False).standing()
        rows = shown.values_list("position", "run__pattern_id", "run__further_pattern_ids")
        patterns = Counter(
            key
            for position, main, further in rows.iterator(5000)
            for key in [main or "", *(further or "").split()][position : position + 1]
        )
        return cls(
            checkup.problem.key, checkup.problem.title, checkup.problem.review_note, patterns
        )


@dataclass(frozen=True)
class Facts:
    campaign: Campaign
    report: Report
    # By scenario id, the largest first.
    breakdown: dict[str, list[PatternInScenario]]
    dismissed: Sequence[Dismissed] = ()

    @classmethod
    def of(cls, campaign: Campaign) -> "Facts":
        stored = stored_report(campaign)
        dismissed = [Dismissed.of(checkup) for checkup in dismissed_checkups(campaign)]
        return cls(campaign, whole_report(campaign, stored), stored.breakdown, dismissed)

    @property
    def has_times(self) -> bool:
        return bool(self.report["trend"])

    @cached_property
    def dismissed_patterns(self) -> set[str]:
        counts = sum((problem.patterns for problem in self.dismissed), Counter[str]())
        return {key for key, pattern in self.patterns.items() if counts[key] >= pattern["count"]}

    @cached_property
    def mixed_patterns(self) -> set[str]:
        with in_analysis_language():
            return {key for key, p in self.patterns.items() if is_mixed(p["kind"], p["label"])}

    @cached_property
    def scenarios(self) -> list[ScenarioFigures]:
        """Those with a harmful failure first, then by the number of failures."""
        harmed = {key for p in self.report["patterns"] if p["harmful"] for key in p["scenario_ids"]}
        return sorted(worst_first(self.report["scenarios"]), key=lambda s: s["id"] not in harmed)

    @cached_property
    def by_id(self) -> dict[str, ScenarioFigures]:
        return {scenario["id"]: scenario for scenario in self.scenarios}

    @cached_property
    def scenario_names(self) -> dict[str, str]:
        return {scenario["id"]: scenario["name"] for scenario in self.scenarios}

    @cached_property
    def patterns(self) -> dict[str, Pattern]:
        """By id, the harmful ones first and then the largest."""
        return {pattern["id"]: pattern for pattern in self.report["patterns"]}

    def patterns_in(self, scenario_id: str) -> list[PatternInScenario]:
        """Without the dismissed ones."""
        found = self.breakdown.get(scenario_id, [])
        entries = [entry for entry in found if entry["pattern_id"] not in self.dismissed_patterns]
        return sorted(entries, key=lambda entry: not self.patterns[entry["pattern_id"]]["harmful"])

    def places_of(self, pattern: Pattern) -> list[tuple[str, PatternInScenario]]:
        """The pattern's scenarios, each with its count and examples there, the largest first."""
        places = [
            (scenario_id, entry)
            for scenario_id in pattern["scenario_ids"]
            for entry in self.breakdown[scenario_id]
            if entry["pattern_id"] == pattern["id"]
        ]
        return sorted(places, key=lambda place: -place[1]["count"])

    def shifts_in(self, scenario_id: str) -> list[Shift]:
        return [
            shift for shift in self.report["shifts"] if shift["scenario_id"] in (None, scenario_id)
        ]


def failures(figures: Counts) -> int:
    return figures["failed"] + figures["errored"]


def in_turns(lists: list[list[str]]) -> list[str]:
    """The first of each list, then the second of each, and so on."""
    return [item for item in chain.from_iterable(zip_longest(*lists)) if item]
