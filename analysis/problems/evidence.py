"""What is known of a problem from the campaigns that showed it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from analysis.models import Checkup, Occurrence
from campaigns.models import Campaign, Case, Run
from campaigns.reporting.patterns.failures import FailedRun, failed_runs
from campaigns.runs.case_identity import CaseKey, Cases, counterparts
from campaigns.specs.scenario import CaseSpec
from campaigns.vocabulary import FAILURES, RunStatus
from config.lib.language import in_analysis_language

# A run's id, and which of its failures is meant.
Failure = tuple[int, int]


class Result(NamedTuple):
    """How a run ended. Repeats of a case mostly end alike, and are then weighed once."""

    variant: str
    status: str
    # Each check's name, and whether it passed.
    checks: tuple[tuple[str, bool | None], ...]
    is_overruled: bool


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
    def variants(self) -> dict[str, dict[CaseKey, Counter[str]]]:
        """For each variant, its cases' runs by status."""
        found: dict[str, dict[CaseKey, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
        rows = self.campaign.runs.values_list("pk", "scenario_id", "case_name", "variant", "status")
        for pk, scenario, name, variant, status in rows.iterator(5000):
            found[variant][self.key_of(pk, scenario, name)][status] += 1
        return found

    @cached_property
    def results(self) -> dict[CaseKey, dict[Result, list[int]]]:
        """The ids of each case's runs, by how they ended."""
        found: dict[CaseKey, dict[Result, list[int]]] = defaultdict(lambda: defaultdict(list))
        columns = ("pk", "scenario_id", "case_name", "variant", "status", "checks", "overruled")
        rows = self.campaign.runs.exclude(status=RunStatus.CANCELLED).values_list(*columns)
        for pk, scenario, name, variant, status, checks, overruled in rows.iterator(5000):
            held = tuple((check["name"], check["passed"]) for check in checks or ())
            result = Result(variant, status, held, bool(overruled))
            found[self.key_of(pk, scenario, name)][result].append(pk)
        return found

    @cached_property
    def statuses(self) -> dict[CaseKey, Counter[str]]:
        found: dict[CaseKey, Counter[str]] = defaultdict(Counter)
        for cases in self.variants.values():
            for key, statuses in cases.items():
                found[key].update(statuses)
        return dict(found)

    @cached_property
    def variant_of(self) -> dict[int, str]:
        """Of each failed run."""
        return dict(self.campaign.runs.filter(status__in=FAILURES).values_list("pk", "variant"))

    @cached_property
    def _specs(self) -> dict[CaseKey, Any]:
        rows = Case.objects.filter(scenario__campaign=self.campaign)
        return {
            CaseKey(pk, name): spec
            for pk, name, spec in rows.values_list("scenario_id", "name", "spec")
        }

    def rules(self, key: CaseKey) -> list[tuple[str, str]]:
        """Each check of a defined case: its name in runs, and what it demands."""
        from campaigns.scoring.checks import describe  # It loads the checks' libraries.

        checks = [
            check for _turn, check in CaseSpec.parse(self._specs[key]).with_vars().placed_checks()
        ]
        with in_analysis_language():
            return [(describe(c), c.model_dump_json(exclude={"name", "critical"})) for c in checks]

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

    @cached_property
    def variants(self) -> set[str]:
        return {self.source.variant_of[run.id] for run in self.failures}

    @property
    def played(self) -> int:
        """Its runs that could have shown the problem."""
        statuses = sum(
            (self.source.variants[name][self.key] for name in self.variants), Counter[str]()
        )
        could = statuses[RunStatus.PASSED] + statuses[RunStatus.FAILED]
        if any(run.status == RunStatus.ERRORED for run in self.failures):
            could = statuses.total() - statuses[RunStatus.CANCELLED]
        return max(could, self.shown)

    @cached_property
    def checks(self) -> set[str | None]:
        """Those that saw it, as in FailedRun. An error needs none: any answer disproves it."""
        return {run.check for run in self.failures if run.status != RunStatus.ERRORED}

    def checks_in(self, later: Played, key: CaseKey) -> set[str | None]:
        """Those checks under the later case's names. None stands for one that it has lost."""
        if not (self.source.defined and later.defined):
            return self.checks
        rules, names = self.source.rules(self.key), {rule: name for name, rule in later.rules(key)}
        undefined = self.checks.difference(name for name, _rule in rules)
        return undefined | {names.get(rule) for name, rule in rules if name in self.checks}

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
    is_dismissed: bool = False
    cases: list[Affected] = field(default_factory=list)
    # By label, or where there is none, by status and reason.
    symptoms: dict[tuple[str, str], Symptom] = field(default_factory=dict)

    @classmethod
    def of(cls, checkups: Iterable[Checkup], campaigns: Campaigns) -> "Evidence":
        evidence, cases = cls(), dict[tuple[str, str | int], Affected]()
        for checkup in sorted(checkups, key=lambda checkup: -checkup.campaign_id):
            evidence.is_dismissed = checkup.problem.is_dismissed
            rows = Occurrence.objects.filter(checkup=checkup, is_removed=False, is_observed=False)
            for run_id, position, is_typical in rows.order_by("run_id").values_list(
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
        """With None for a case that was not played, or that now asks something else."""

        def counterpart(case: Affected) -> CaseKey | None:
            key = later.cases_from(case.source).get(case.key)
            was, now = case.source.defined.get(case.key), later.defined.get(key) if key else None
            return None if was and now and was.said != now.said else key

        return [(case, counterpart(case)) for case in self.cases]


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
