"""Marks on problems, and what their retests showed."""

from collections import Counter
from typing import Any

from django.db.models import Count
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from analysis.models import CampaignAnalysis, FollowUp, Review
from analysis.stages.findings import Problem
from campaigns.models import Campaign, CampaignStatus
from campaigns.reporting.gates import is_thinly_scored
from config.lib.errors import Refusal

OUTCOMES = {
    "running": gettext_lazy("Running"),
    "reproduced": gettext_lazy("Reproduced"),
    "flaky": gettext_lazy("Flaky"),
    "fixed": gettext_lazy("Fixed"),
    "unknown": gettext_lazy("No verdict"),
}
# A clean retest is weak proof if the fault would have missed it this often anyway.
WEAK_PROOF = 0.1


def find_problem(campaign: Campaign, problem_id: str) -> tuple[CampaignAnalysis, Problem]:
    analysis = CampaignAnalysis.objects.filter(campaign=campaign).first()
    for problem in analysis.result["problems"] if analysis and analysis.result else ():
        if analysis and problem["id"] == problem_id:
            return analysis, problem
    raise Refusal(_("The analysis no longer has this problem. It may have been regenerated."))


def mark_problem(campaign: Campaign, problem_id: str, *, review: str, by: str) -> None:
    """Anything but a known mark clears it."""
    mark = (
        {"review": review, "reviewed_by": by}
        if review in Review.values
        else {"review": "", "reviewed_by": ""}
    )
    analysis = find_problem(campaign, problem_id)[0]
    FollowUp.objects.update_or_create(analysis=analysis, problem_id=problem_id, defaults=mark)


def follow_ups(analysis: CampaignAnalysis) -> dict[str, dict[str, Any]]:
    return {
        noted.problem_id: {
            "review": noted.review or None,
            "review_label": noted.get_review_display() or None,
            "reviewed_by": noted.reviewed_by or None,
            "retest": _retest(noted.retest, noted.retest_plan)
            if noted.retest and noted.retest_plan and not noted.retest.hidden
            else None,
        }
        for noted in analysis.follow_ups.select_related("retest")
    }


def _retest(campaign: Campaign, plan: dict[str, Any]) -> dict[str, Any]:
    tested: Counter[str] = Counter()
    controls: Counter[str] = Counter()
    for scenario, case, status, count in campaign.runs.values_list(
        "scenario__name", "case_name", "status"
    ).annotate(Count("pk")):
        (tested if [scenario, case] in plan["cases"] else controls)[status] += count
    # An outage during the retest says nothing about a wrong answer, nor the other way round.
    judged = tested["passed"] + tested["failed"]
    failed, runs = (
        (tested["errored"], judged + tested["unscored"] + tested["errored"])
        if plan["about_errors"]
        else (tested["failed"], judged)
    )
    if not campaign.is_terminal:
        outcome = "running"
    elif failed:
        outcome = "reproduced" if 2 * failed >= runs else "flaky"
    else:
        # The runs that got through are no proof of a fix for those that did not.
        is_thin = is_thinly_scored({"runs": tested.total(), "scored": runs})
        whole = campaign.status == CampaignStatus.COMPLETED and not is_thin and runs > 0
        outcome = "fixed" if whole else "unknown"
    counts = {
        "failed": failed,
        "runs": runs,
        "controls_passed": controls["passed"],
        "controls": controls.total() - controls["cancelled"],
    }
    text = (
        ngettext(
            "%(failed)d of %(runs)d run failed",
            "%(failed)d of %(runs)d runs failed",
            runs,
        )
        % counts
    )
    if counts["controls"]:
        text += (
            ngettext(
                "; %(controls_passed)d of %(controls)d control passed",
                "; %(controls_passed)d of %(controls)d controls passed",
                counts["controls"],
            )
            % counts
        )
    if outcome == "fixed" and plan["chance_to_miss"] > WEAK_PROOF:
        text += _("; but it was too rare for this to prove much")
    return {
        "campaign_id": str(campaign.pk),
        "outcome": outcome,
        **counts,
        "text": f"{OUTCOMES[outcome]} · {text}",
    }
