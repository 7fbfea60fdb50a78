"""A stored analysis as it stands now, and as JSON."""

from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from analysis.calls.failure import AnalysisFailure
from analysis.models import AnalysisStatus, CampaignAnalysis, Checkup, Occurrence, Tracking
from analysis.problems.listing import Standing, problem_with, standings_in
from analysis.schema import Analysis, Finding, Result, add_evidence
from campaigns.models import Campaign
from config.lib.errors import Refusal
from config.management.progress import Progress


def analysis_of(campaign: Campaign) -> CampaignAnalysis | None:
    return CampaignAnalysis.objects.select_related("campaign").filter(campaign=campaign).first()


def failure_of(analysis: CampaignAnalysis | None) -> AnalysisFailure | None:
    return AnalysisFailure(**analysis.failure) if analysis and analysis.failure else None


def model_label(snapshot: dict[str, Any]) -> str:
    return _("builtin (rule-based)") if snapshot["rule_based"] else str(snapshot["name"])


def progress_of(analysis: CampaignAnalysis) -> Progress:
    """In words, and as a share of the whole work."""
    done, total = analysis.scenarios_done, analysis.scenarios_total
    text = ngettext("%(done)d of %(total)d scenario", "%(done)d of %(total)d scenarios", total)
    start, end = (70, 90) if analysis.most_read else (0, 90)
    if analysis.status == AnalysisStatus.COMPLETED:
        start = end = 100
    elif step := analysis.step:
        done, total = step["done"], step["total"]
        text, start, end = {
            "choose": (_("Choosing the runs to read"), 0, 0),
            "read": (_("Read %(done)d of %(total)d"), 0, 50),
            "group": (_("Grouping by cause"), 50, 60),
            "assign": (_("Assigned %(done)d of %(total)d"), 60, 70),
        }[step["step"]]
    elif done >= total and analysis.status == AnalysisStatus.GENERATING:
        text += _(", writing the verdict")
    reached = start + (end - start) * done // max(total, 1)
    return Progress(text % {"done": done, "total": total}, reached, 100)


class Current:
    """The last good report, with what has become of its problems since it was written."""

    def __init__(self, analysis: CampaignAnalysis, found: list[tuple[Standing, Checkup]]) -> None:
        assert analysis.result is not None
        stored: Result = analysis.result
        self.analysis, self.found = analysis, found
        named = {key: pair for pair in found for key in pair[1].finding_ids}
        removed = Occurrence.objects.filter(checkup__campaign=analysis.pk, is_removed=True)
        taken_out = {(pk, str(run_id)) for pk, run_id in removed.values_list("checkup", "run")}
        findings: dict[str, Finding] = {}
        self.standings: dict[str, Standing] = {}
        for finding in stored["problems"]:
            standing, checkup = named[finding["id"]]
            problem = standing.problem
            runs = [r for r in finding["evidence_run_ids"] if (checkup.pk, r) not in taken_out]
            now: Finding = {
                **finding,
                "id": problem.key,
                "title": problem.title if problem.is_renamed else finding["title"],
                "status": standing.status.value,
                "affected_runs": checkup.runs,
                "evidence_run_ids": runs,
                "quotes": [quote for quote in finding["quotes"] if quote["run_id"] in runs],
            }
            add_evidence(findings.setdefault(problem.key, now), now)
            self.standings[problem.key] = standing
        self.result: Result = {**stored, "problems": list(findings.values())}
        covered = Tracking.objects.filter(campaign=analysis.pk).values_list("covered", flat=True)
        self.notes: dict[str, Any] = (analysis.result_notes or {}) | {
            "covered_failures": covered.first() or 0
        }
        dismissed = {s.problem.key for s, _checkup in found if s.problem.is_dismissed}
        # Its text speaks of a problem that was dismissed, or leaves out one that no longer is.
        self.is_overtaken = bool(
            dismissed & findings.keys() or set(self.notes.get("dismissed", ())) - dismissed
        )
        self.is_out_of_date = analysis.is_out_of_date or self.is_overtaken

    @classmethod
    def of(cls, analysis: CampaignAnalysis | None) -> "Current | None":
        if analysis is None or analysis.result is None:
            return None
        found = standings_in(analysis.campaign)
        named = {key for _standing, checkup in found for key in checkup.finding_ids}
        if any(finding["id"] not in named for finding in analysis.result["problems"]):
            analysis.refresh_from_db()  # It was regenerated between the two reads.
            found = standings_in(analysis.campaign)
        return cls(analysis, found)


def finding_of(campaign: Campaign, problem_id: str) -> Finding:
    key = problem_with(campaign.agent_id, problem_id, campaign).key
    current = Current.of(analysis_of(campaign))
    for finding in current.result["problems"] if current else ():
        if finding["id"] == key:
            return finding
    raise Refusal(_("The analysis no longer has this problem. It may have been regenerated."))


def as_json(campaign: Campaign) -> Analysis:
    analysis = analysis_of(campaign)
    if analysis is None:
        return {
            "status": "none",
            "result": None,
            "error": None,
            "model_config_id": None,
            "triggered_by": None,
            "updated_at": None,
        }
    current, failure = Current.of(analysis), failure_of(analysis)
    noted = {
        s.problem.key: s.follow_up()
        for s, _checkup in (current.found if current else standings_in(campaign))
    }
    return {
        "status": analysis.status,
        "result": current.result if current else None,
        "follow_ups": {key: f for key, f in noted.items() if f["review"] or f["retest"]},
        "error": str(failure) if failure else None,
        "error_kind": failure.kind if failure else None,
        "fault": failure.fault if failure else None,
        "model_config_id": analysis.model["id"],
        "model": analysis.model,
        "result_model": analysis.result_model,
        "usage": analysis.result_usage,
        "notes": current.notes if current else None,
        "out_of_date": bool(current and current.is_out_of_date),
        "progress": {
            "done": analysis.scenarios_done,
            "total": analysis.scenarios_total,
            "text": progress_of(analysis).text,
        },
        "triggered_by": analysis.triggered_by,
        "updated_at": timezone.localtime(analysis.updated_at).isoformat(),
    }
