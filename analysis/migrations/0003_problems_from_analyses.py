"""Each stored analysis's problems become rows of its agent, with their marks and retests."""

from itertools import islice
from typing import Any

from django.db import migrations

EVENTS = {"confirmed": "confirmed", "mistaken": "dismissed"}
# Under these labels, a pattern's runs need have nothing in common.
MIXED = ("No reason given", "Other reasons, each of them rare", "未记录原因", "其他零散原因")


def adopt_retests(apps: Any, schema_editor: Any) -> None:
    """A retest belongs to the agent whose problem it tests. It may have been retested in turn."""
    campaigns = apps.get_model("campaigns", "Campaign")._base_manager
    follow_ups = apps.get_model("analysis", "FollowUp").objects.exclude(retest=None)
    for retest, origin in follow_ups.order_by("retest_id").values_list("retest_id", "analysis_id"):
        campaigns.filter(pk=retest).update(agent=campaigns.get(pk=origin).agent_id)
    apps.get_model("campaigns", "Agent").objects.filter(campaigns=None).delete()


def make_problems(apps: Any, schema_editor: Any) -> None:
    problems = apps.get_model("analysis", "Problem").objects
    for pk in (
        apps.get_model("analysis", "CampaignAnalysis")
        .objects.order_by("pk")
        .values_list("pk", flat=True)
    ):
        analysis = apps.get_model("analysis", "CampaignAnalysis").objects.get(pk=pk)
        campaign = apps.get_model("campaigns", "Campaign")._base_manager.get(pk=pk)
        for finding in analysis.result["problems"] if analysis.result else ():
            told = {key: finding[key] for key in ("title", "description", "severity")}
            problem = problems.update_or_create(
                agent_id=campaign.agent_id, key=finding["id"], defaults=told
            )[0]
            _add_occurrences(apps, problem, campaign, finding)
        for noted in analysis.follow_ups.all():
            # A regeneration may have dropped the problem. Its mark waits for it to come back.
            untold = {"title": noted.problem_id, "severity": "low"}
            problem = problems.get_or_create(
                agent_id=campaign.agent_id, key=noted.problem_id, defaults=untold
            )[0]
            _add_follow_up(apps, problem, campaign, noted)


def _add_occurrences(apps: Any, problem: Any, campaign: Any, finding: dict[str, Any]) -> None:
    named = {"is_reported": True, "finding_ids": [problem.key]}
    checkup = problem.checkups.get_or_create(campaign=campaign, defaults=named)[0]
    labels = apps.get_model("campaigns", "PatternLabel").objects.filter(campaign=campaign)
    mixed = set(labels.filter(label__in=MIXED).values_list("key", flat=True))
    runs = campaign.runs.values_list("pk", "pattern_id")
    typical = set(finding["pattern_ids"]) - mixed
    occurrence = apps.get_model("analysis", "Occurrence")
    for cited in (
        runs.filter(pattern_id__in=finding["pattern_ids"]),
        runs.filter(pk__in=finding["evidence_run_ids"]),
    ):
        rows = (
            occurrence(checkup=checkup, run_id=pk, is_typical=key in typical)
            for pk, key in cited.iterator()
        )
        while batch := list(islice(rows, 2000)):
            occurrence.objects.bulk_create(batch, ignore_conflicts=True)


def _add_follow_up(apps: Any, problem: Any, campaign: Any, noted: Any) -> None:
    if noted.review:
        problem.review, problem.reviewed_by = noted.review, noted.reviewed_by
        problem.save()
        problem.events.create(kind=EVENTS[noted.review], by=noted.reviewed_by)
    if noted.retest_id:
        # The retest of an import has one check, which is the rubric that was written for it.
        is_imported = (
            not apps.get_model("campaigns", "Playback").objects.filter(pk=campaign.pk).exists()
        )
        runs = apps.get_model("campaigns", "Run").objects.filter(
            campaign=noted.retest_id, checks__isnull=False
        )
        checks = runs.values_list("checks", flat=True)[:100] if is_imported else ()
        name = next((check["name"] for own in checks for check in own if check.get("rubric")), "")
        problem.retests.create(campaign_id=noted.retest_id, check_name=name)


class Migration(migrations.Migration):
    dependencies = [("analysis", "0002_problems")]

    operations = [
        migrations.RunPython(adopt_retests, migrations.RunPython.noop),
        migrations.RunPython(make_problems, migrations.RunPython.noop),
    ]
