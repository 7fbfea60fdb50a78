"""Whether the agent is good enough, in one sentence that code decides."""

from django.utils.translation import gettext as _

from campaigns.reporting.gates import is_thinly_scored, scoring_faults
from campaigns.reporting.phrases import is_worse
from campaigns.reporting.schema import Report, ScenarioFigures

# A scenario with this many runs, and half of them failing, is broken whatever the total says.
BROKEN_RUNS = 5


def standing(report: Report) -> str:
    """From the worst to the best, so that a further failure can only move it up this list."""
    summary, goal = report["summary"], report["pass_goal"]
    rate, broken = summary["pass_rate"], _broken_scenario(report)
    low, high = summary["pass_rate_ci"] or (0, 1)
    if report["critical"]["broken"]:
        sentence = _(
            "The agent is not good enough, whatever the goal of %(goal)s: critical runs failed."
        )
    elif rate is None:
        sentence = _("There is no pass rate to hold against the goal of %(goal)s.")
    elif high < goal and not is_thinly_scored(summary):
        sentence = _("The agent is not good enough: its pass rate is below the goal of %(goal)s.")
    elif rate < goal and not is_thinly_scored(summary):
        sentence = _(
            "The pass rate is below the goal of %(goal)s, though more cases are needed to be sure."
        )
    elif (
        report["critical"]["unproven"]
        or scoring_faults(report)
        or report["judged_for_single_problems"]
    ):
        sentence = _(
            "Verdicts are missing, so the agent cannot be said to meet the goal of %(goal)s."
        )
    elif any((variant["pass_rate"] or 0) < goal for variant in report["variants"]):
        sentence = _("Not every variant meets the goal of %(goal)s.")
    elif broken:
        sentence = _("The pass rate meets the goal of %(goal)s, but “%(name)s” mostly fails.")
    elif any(map(is_worse, report["shifts"])):
        sentence = _(
            "The pass rate meets the goal of %(goal)s, but things got worse during the campaign."
        )
    elif low < goal:
        sentence = _(
            "The pass rate meets the goal of %(goal)s, though more cases are needed to be sure."
        )
    elif summary["failed"]:  # Whether they can be lived with is not for a count to say.
        sentence = _("The pass rate is good enough: it meets the goal of %(goal)s.")
    else:
        sentence = _("The agent is good enough on these cases: it meets the goal of %(goal)s.")
    return sentence % {"goal": goal_text(goal), "name": broken and broken["name"]}


def goal_text(goal: float) -> str:
    """As the user wrote it: 90%, or 99.95%."""
    return f"{goal * 100:.6g}%"


def _broken_scenario(report: Report) -> ScenarioFigures | None:
    broken = (
        scenario
        for scenario in report["scenarios"]
        if scenario["scored"] >= BROKEN_RUNS
        and (rate := scenario["pass_rate"] or 0) <= 0.5
        and rate < report["pass_goal"]
    )
    return next(broken, None)
