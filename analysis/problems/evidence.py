"""What is known of a problem from the campaigns that showed it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from analysis.models import Checkup, Occurrence
from campaigns.models import Campaign, Run
from campaigns.reporting.patterns.failures import FailedRun, failed_runs
from campaigns.runs.case_identity import CaseKey, Cases, counterparts
from campaigns.vocabulary import RunStatus
from config.lib.language import in_analysis_language

# A run's id, and which of its failures is meant.
Failure = tuple[int, int]


class Played(Cases):
    """A finished campaign, read once for all the problems that need it."""

    def __init__(self, campaign: Campaign) -> None:
        super().__init__(campaign)
        self._counterparts: dict[int, dict[CaseKey, CaseKey]] = {}

    @cached_property
    def failures(self) -> dict[Failure, FailedRun]:
        with in_analysis_language():
            return {(run.id, run.position): run for run in failed_runs(self.campaign.runs.all())}

    @cached_property
    def statuses(self) -> dict[CaseKey, Counter[str]]:
        found: dict[CaseKey, Counter[str]] = defaultdict(Counter)
        rows = self.campaign.runs.values_list("pk", "scenario_id", "case_name", "status")
        for pk, scenario, name, status in rows.iterator(5000):
            found[self.key_of(pk, scenario, name)][status] += 1
        return dict(found)

    def case_of(self, run: FailedRun) -> CaseKey:
        return self.key_of(run.id, run.scenario_id, run.case)

    def cases_from(self, other: "Played") -> dict[CaseKey, CaseKey]:
        """For each of the other campaign's cases, the same case here."""
        if (key := other.campaign.pk) not in self._counterparts:
            self._counterparts[key] = counterparts(other.marks, self.marks)
        return self._counterparts[key]


class Campaigns(dict[int, Played]):
    def __missing__(self, campaign_id: int) -> Played:
        return self.setdefault(campaign_id, Played(Campaign.with_hidden.get(pk=campaign_id)))


@dataclass
class Affected:
    """A case that showed the problem, as the latest campaign to show it there had it."""

    source: Played
    key: CaseKey
    failures: list[FailedRun] = field(default_factory=list)

    @property
    def shown(self) -> int:
        return len({run.id for run in self.failures})

    @property
    def played(self) -> int:
        """Its runs that could have shown the problem."""
        statuses = self.source.statuses[self.key]
        could = statuses[RunStatus.PASSED] + statuses[RunStatus.FAILED]
        if any(run.status == RunStatus.ERRORED for run in self.failures):
            could = statuses.total() - statuses[RunStatus.CANCELLED]
        return max(could, self.shown)

    @cached_property
    def checks(self) -> set[str | None]:
        """Those that saw it, as in FailedRun. An error needs none: any answer disproves it."""
        return {run.check for run in self.failures if run.status != RunStatus.ERRORED}

    @cached_property
    def failed_checks(self) -> set[str | None]:
        """All that those runs failed, for this problem or another."""
        found, failures = set(), self.source.failures
        for run_id in {run.id for run in self.failures}:
            position = 0
            while (run := failures.get((run_id, position))) is not None:
                found.add(run.check)
                position += 1
        return found

    def example(self) -> Run:
        return Run.objects.select_related("scenario").get(pk=self.failures[0].id)


class Symptom(NamedTuple):
    # One of the failures that had it.
    example: FailedRun
    # Whether it is the problem in any case, and not only in those that had it.
    is_typical: bool


@dataclass
class Evidence:
    cases: list[Affected] = field(default_factory=list)
    # By label, or where there is none, by status and reason.
    symptoms: dict[tuple[str, str], Symptom] = field(default_factory=dict)

    @classmethod
    def of(cls, checkups: Iterable[Checkup], campaigns: Campaigns) -> "Evidence":
        evidence, cases = cls(), dict[tuple[str, str | int], Affected]()
        for checkup in sorted(checkups, key=lambda checkup: -checkup.campaign_id):
            rows = Occurrence.objects.filter(checkup=checkup, is_removed=False).order_by("run_id")
            for run_id, position, is_typical in rows.values_list(
                "run_id", "position", "is_typical"
            ):
                source = campaigns[checkup.campaign_id]
                if (run := source.failures.get((run_id, position))) is None:
                    continue
                key = source.case_of(run)
                case = cases.setdefault(source.name_of(key), Affected(source, key))
                if case.source is source:
                    case.failures.append(run)
                # What code merely recognised is no ground for recognising more.
                if checkup.is_reported and (is_typical or look(run) not in evidence.symptoms):
                    evidence.symptoms[look(run)] = Symptom(run, is_typical)
        evidence.cases = _without_former_names(list(cases.values()))
        return evidence

    def cases_in(self, later: Played) -> list[tuple[Affected, CaseKey | None]]:
        return [(case, later.cases_from(case.source).get(case.key)) for case in self.cases]


def _without_former_names(cases: list[Affected]) -> list[Affected]:
    """A renamed case counts once. They come with the latest campaign's first."""
    kept: dict[Played, set[CaseKey]] = defaultdict(set)
    for case in cases:
        later = (played for played in kept if played is not case.source)
        if not any(
            played.cases_from(case.source).get(case.key) in kept[played] for played in later
        ):
            kept[case.source].add(case.key)
    return [case for case in cases if case.key in kept[case.source]]


def look(run: FailedRun) -> tuple[str, str]:
    return ("", run.label) if run.label else (run.status, run.reason.strip())
