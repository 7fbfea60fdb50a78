"""A campaign that plays a problem's cases again, with some passing ones as controls."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from analysis.models import Problem, Retest
from analysis.problems.evidence import Affected, Campaigns, Evidence, Played
from analysis.problems.listing import standing_of
from analysis.problems.outcomes import Replay
from campaigns.execution.blueprint import Blueprint, plan_again, plan_campaign
from campaigns.library.additions import free_name
from campaigns.library.from_runs import own_spec, replayed
from campaigns.models import Campaign, Run
from campaigns.specs.base import SpecFault
from campaigns.vocabulary import RunStatus
from config.lib.errors import Refusal
from config.lib.language import in_analysis_language
from config.lib.text import one_line, shorten

MAX_CONTROLS = 3
MIN_REPEATS, MAX_REPEATS = 5, 100
# A larger retest has fewer repeats, and then leaves cases out.
MAX_RUNS = 2500


@dataclass
class RetestPlan:
    problem: Problem
    blueprint: Blueprint
    check_name: str
    cases: int
    left_out: int
    controls: int

    @transaction.atomic
    def start(self) -> Campaign:
        campaign = self.blueprint.start()
        Retest.objects.create(campaign=campaign, problem=self.problem, check_name=self.check_name)
        return campaign


class Retester:
    """`campaign` gives the target and the controls."""

    def __init__(self, campaign: Campaign, problem: Problem) -> None:
        self._campaign, self._problem, campaigns = campaign, problem, Campaigns()
        self._source = campaigns[campaign.pk]
        self._cases = Evidence.of(standing_of(problem).checkups, campaigns).cases
        self.needs_target = not hasattr(campaign, "playback")

    @property
    def usual_rubric(self) -> str:
        """Empty where the cases' own checks can see the problem."""
        unseen = [case for case in self._cases if _needs_judge(case)]
        if not unseen or self._problem.rubric:
            return self._problem.rubric if unseen else ""
        reasons = dict.fromkeys(one_line(run.reason) for case in unseen for run in case.failures)
        said = dict.fromkeys(filter(None, [self._problem.title, *islice(reasons, 3)]))
        with in_analysis_language():
            return _("The agent does not make this mistake: %s") % shorten("; ".join(said), 800)

    def plan(self, *, target_id: str = "", rubric: str = "", release: str = "") -> RetestPlan:
        if self.needs_target and not (target_id and rubric.strip()):
            raise Refusal(
                _(
                    "An imported campaign has no target and no checks. Choose a target, and write"
                    " a rubric."
                )
            )
        rubric = rubric.strip() or self.usual_rubric
        with in_analysis_language():
            name = shorten(_("Retest: %s") % self._problem.title, 200)
        added = {"judge": rubric, "name": name}
        scenarios: dict[str, dict[str, Any]] = {}
        chosen = self._cases[: MAX_RUNS - MAX_CONTROLS]
        tested = [c for c in chosen if _add(scenarios, c.example(), added, _needs_judge(c))]
        if not tested:
            raise Refusal(_("This problem cites no conversation that could be played again."))
        controls = sum(_add(scenarios, run, added, False) for run in self._controls())
        needed = max(Replay(case.shown, case.played).runs_needed for case in tested)
        changes = {
            "name": name,
            "release": release.strip() or None,
            "scenarios": list(scenarios.values()),
            "repeats": min(
                max(needed, MIN_REPEATS), MAX_REPEATS, MAX_RUNS // (len(tested) + controls)
            ),
            "schedule": None,
            "analyze": False,
        }
        try:
            blueprint = (
                plan_campaign(
                    {**changes, "target_id": target_id, "agent": self._campaign.agent.name}
                )
                if self.needs_target
                else plan_again(self._campaign, **changes)
            )
        except SpecFault as fault:  # Its place is in a definition that the user never saw.
            why = _("No check of its cases can see this problem, so a judge must look for it.")
            is_for_judge = rubric and "judge_model" in fault.path
            raise Refusal(f"{why} {fault.message}" if is_for_judge else fault.message) from None
        left_out = len(self._cases) - len(tested)
        return RetestPlan(self._problem, blueprint, name, len(tested), left_out, controls)

    def _controls(self) -> list[Run]:
        """Cases that always passed, from the problem's own scenarios first."""
        source: Played = self._source
        affected = {source.cases_from(case.source).get(case.key) for case in self._cases}
        nearby = {key.scenario_id for key in affected if key}
        steady = [
            key
            for key, statuses in source.statuses.items()
            if key not in affected and statuses.keys() == {RunStatus.PASSED}
        ]
        wanted = set(sorted(steady, key=lambda key: key.scenario_id not in nearby)[:MAX_CONTROLS])
        found = {}
        runs = self._campaign.runs.filter(
            status=RunStatus.PASSED, scenario__in={k[0] for k in wanted}
        )
        for run in runs.select_related("scenario").order_by("number").iterator(500):
            if (key := source.key_of(run.pk, run.scenario_id, run.case_name)) in wanted:
                found[key] = run
                if len(found) == len(wanted):
                    break
        return list(found.values())


def _needs_judge(case: Affected) -> bool:
    """A person alone saw it, or another tool did."""
    return None in case.checks or not case.source.defined


def _add(
    scenarios: dict[str, dict[str, Any]], run: Run, added: dict[str, str], needs_judge: bool
) -> bool:
    """Whether the run's case can be played again."""
    if spec := own_spec(run):
        checks = [check for check in spec.get("checks", ()) if check.get("name") != added["name"]]
        spec = {**spec, "checks": [*checks, added]} if needs_judge else spec
    elif (spec := replayed(run, [added])) is None:
        return False
    models = {f"{key}_model": model["name"] for key, model in run.scenario.bound_models.items()}
    name = shorten(run.scenario.name, 200)
    cases = scenarios.setdefault(name, {"name": name, "cases": [], **models})["cases"]
    cases.append({**spec, "name": free_name(spec["name"], {case["name"] for case in cases})})
    return True
