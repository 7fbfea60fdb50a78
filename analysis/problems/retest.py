"""A small campaign that plays a problem's cases again, with some passing ones as controls."""

import math
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Count, Min, Q, QuerySet
from django.utils.translation import gettext as _

from analysis.models import CampaignAnalysis, FollowUp
from analysis.problems.follow_up import find_problem
from campaigns.execution.blueprint import Blueprint, plan_again, plan_campaign
from campaigns.library.additions import free_name
from campaigns.library.from_runs import own_spec, replayed
from campaigns.models import Campaign, Run
from campaigns.specs.base import SpecFault
from campaigns.vocabulary import FAILURES, RunStatus
from config.lib.errors import Refusal
from config.lib.language import in_analysis_language
from config.lib.text import shorten

MAX_CASES, MAX_CONTROLS, MAX_RUNS = 10, 3, 250
MIN_REPEATS = 5
# Repeats are added until a fault that is still there would go unseen only this often.
WANTED_CHANCE_TO_MISS = 0.05


@dataclass
class Retest:
    analysis: CampaignAnalysis
    problem_id: str
    blueprint: Blueprint
    plan: dict[str, Any]
    controls: int

    @transaction.atomic
    def start(self) -> Campaign:
        campaign = self.blueprint.start()
        noted = {"retest": campaign, "retest_plan": self.plan}
        FollowUp.objects.update_or_create(
            analysis=self.analysis, problem_id=self.problem_id, defaults=noted
        )
        return campaign


def plan_retest(
    campaign: Campaign, problem_id: str, *, target_id: str = "", rubric: str = ""
) -> Retest:
    analysis, problem = find_problem(campaign, problem_id)
    is_imported = not hasattr(campaign, "playback")
    if is_imported and not (target_id and rubric.strip()):
        raise Refusal(
            _(
                "An imported campaign has no target and no checks. Choose a target, and write"
                " a rubric."
            )
        )
    cited = Q(pattern_id__in=problem["pattern_ids"]) | Q(pk__in=problem["evidence_run_ids"])
    showing = campaign.runs.filter(cited, status__in=FAILURES)
    failing = _one_for_each_case(showing, MAX_CASES)
    nearby = campaign.runs.filter(scenario__in={run.scenario_id for run in failing})
    controls = _controls(nearby, failing) or _controls(campaign.runs.all(), failing)

    scenarios: dict[str, dict[str, Any]] = {}
    tested = []
    for run in [*failing, *controls]:
        if spec := replayed(run, [{"judge": rubric}]) if is_imported else own_spec(run):
            models = {
                f"{purpose}_model": model["name"]
                for purpose, model in run.scenario.bound_models.items()
            }
            name = shorten(run.scenario.name, 200)
            cases = scenarios.setdefault(name, {"name": name, "cases": [], **models})["cases"]
            cases.append(
                {**spec, "name": free_name(spec["name"], {case["name"] for case in cases})}
            )
            tested += [[name, cases[-1]["name"]]] if run in failing else []
    if not tested:
        raise Refusal(_("This problem cites no conversation that could be played again."))

    played = sum(len(scenario["cases"]) for scenario in scenarios.values())
    miss_once = math.prod(1 - _rate(showing, run) for run in failing)
    needed = math.ceil(math.log(WANTED_CHANCE_TO_MISS, miss_once)) if miss_once else 0
    repeats = max(min(needed, MAX_RUNS // played), MIN_REPEATS)
    with in_analysis_language():
        name = shorten(_("Retest: %s") % problem["title"], 200)
    changes = {
        "name": name,
        "scenarios": list(scenarios.values()),
        "repeats": repeats,
        "schedule": None,
        "analyze": False,
    }
    try:
        blueprint = (
            plan_campaign({**changes, "target_id": target_id})
            if is_imported
            else plan_again(campaign, **changes)
        )
    except SpecFault as fault:  # Its place is in a definition that the user never saw.
        raise Refusal(fault.message) from None
    about_errors = all(run.status == RunStatus.ERRORED for run in failing)
    plan = {"cases": tested, "about_errors": about_errors, "chance_to_miss": miss_once**repeats}
    return Retest(analysis, problem_id, blueprint, plan, played - len(tested))


def _one_for_each_case(runs: QuerySet[Run], most: int) -> list[Run]:
    """The cases with the most of these runs first."""
    named = (
        runs.exclude(case_name="")
        .values("scenario_id", "case_name")
        .annotate(runs=Count("pk"), first=Min("pk"))
    )
    ids = [case["first"] for case in named.order_by("-runs", "first")[:most]]
    ids += (
        runs.filter(case_name="").order_by("number").values_list("pk", flat=True)[: most - len(ids)]
    )
    found = Run.objects.select_related("scenario").in_bulk(ids)
    return [found[pk] for pk in ids]


def _controls(runs: QuerySet[Run], failing: list[Run]) -> list[Run]:
    shaky = {
        *runs.filter(status=RunStatus.FAILED).values_list("case_name", flat=True).distinct(),
        *(run.case_name for run in failing),
    }
    passing = _one_for_each_case(runs.filter(status=RunStatus.PASSED), 100)
    return [run for run in passing if not run.case_name or run.case_name not in shaky][
        :MAX_CONTROLS
    ]


def _rate(showing: QuerySet[Run], run: Run) -> float:
    """How often the run's case showed the problem."""
    if not run.case_name:
        return 1
    same_case = Q(scenario=run.scenario_id, case_name=run.case_name)
    scored = Run.objects.filter(same_case, status__in=[RunStatus.PASSED, *FAILURES])
    return showing.filter(same_case).count() / scored.count()
