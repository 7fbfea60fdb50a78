"""A stored analysis as JSON, as a page's context and as Markdown."""

from typing import Any
from urllib.parse import urlencode

from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from analysis.builtin.prose import counted
from analysis.models import AnalysisStatus, CampaignAnalysis, Checkup, Occurrence, Tracking
from analysis.problems.listing import Standing, problem_with, standings_in, text_of
from analysis.schema import SEVERITY_LABELS, Analysis, Finding, Quote, Result
from analysis.stages.findings import add_evidence
from analysis.stages.outcome import AnalysisFailure
from campaigns.models import Campaign, Run
from campaigns.reporting.exports.formats import tidy_markdown
from campaigns.text.quotes import MAX_QUOTE
from config.lib.errors import Refusal
from config.lib.language import in_analysis_language

NAMED_SCENARIOS = 8


def analysis_of(campaign: Campaign) -> CampaignAnalysis | None:
    return CampaignAnalysis.objects.select_related("campaign").filter(campaign=campaign).first()


def failure_of(analysis: CampaignAnalysis | None) -> AnalysisFailure | None:
    return AnalysisFailure(**analysis.failure) if analysis and analysis.failure else None


def model_label(snapshot: dict[str, Any]) -> str:
    return _("builtin (rule-based)") if snapshot["rule_based"] else str(snapshot["name"])


def progress_text(analysis: CampaignAnalysis) -> str:
    done, total = analysis.scenarios_done, analysis.scenarios_total
    text = ngettext("%(done)d of %(total)d scenario", "%(done)d of %(total)d scenarios", total)
    if done >= total and analysis.status == AnalysisStatus.GENERATING:
        text += _(", writing the verdict")
    return text % {"done": done, "total": total}


class Current:
    """The last good report, with what has become of its problems since it was written."""

    def __init__(self, analysis: CampaignAnalysis, found: list[tuple[Standing, Checkup]]) -> None:
        assert analysis.result is not None
        stored: Result = analysis.result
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
    noted = {s.problem.key: s.follow_up() for s, _checkup in standings_in(campaign)}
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
        "progress": {"done": analysis.scenarios_done, "total": analysis.scenarios_total},
        "triggered_by": analysis.triggered_by,
        "updated_at": timezone.localtime(analysis.updated_at).isoformat(),
    }


def report_context(analysis: CampaignAnalysis | None) -> dict[str, Any] | None:
    """The last good report, with names in place of ids."""
    if not (analysis and analysis.result_model and (current := Current.of(analysis))):
        return None
    result, notes = current.result, current.notes
    names = {str(pk): name for pk, name in analysis.campaign.scenarios.values_list("pk", "name")}
    cited = {run_id for problem in result["problems"] for run_id in problem["evidence_run_ids"]}
    runs = Run.objects.only("case_name", "source_id", "failure_turn").in_bulk(cited)
    return {
        "coverage": notes,
        "standing": result.get("standing"),
        "overall": result["overall"],
        "problems": [
            {
                **_problem(problem, names, runs),
                "standing": standing,
                "checkup": standing.in_campaign(analysis.pk),
            }
            for problem in result["problems"]
            if not (standing := current.standings[problem["id"]]).problem.is_dismissed
        ],
        "narratives": [
            {**n, "name": names[n["scenario_id"]]} for n in result["scenario_narratives"]
        ],
        "suggestions": result["suggestions"],
        "notes": _notes(notes, names),
        "model": analysis.result_model,
        "model_label": model_label(analysis.result_model),
        "usage": analysis.result_usage,
        "at": analysis.result_at,
        "is_out_of_date": analysis.is_out_of_date,
        "is_overtaken": current.is_overtaken,
        "removed_problems": notes["removed"]["problems"],
        "is_earlier": analysis.status != AnalysisStatus.COMPLETED,
    }


def other_problems(campaign: Campaign) -> list[tuple[Standing, Checkup, str]]:
    """Those that the analysis does not list, each with what this campaign says of it."""
    return [
        (standing, checkup, text_of(checkup))
        for standing, checkup in standings_in(campaign)
        if (checkup.shows_problem if standing.problem.is_dismissed else not checkup.finding_ids)
    ]


def markdown_section(campaign: Campaign) -> str:
    analysis = analysis_of(campaign)
    with in_analysis_language():
        context = {
            "report": report_context(analysis),
            "failure": failure_of(analysis),
            "others": other_problems(campaign),
        }
        return tidy_markdown(render_to_string("analysis/report.md", context))


def _problem(problem: Finding, names: dict[str, str], runs: dict[int, Run]) -> dict[str, Any]:
    quotes = {quote["run_id"]: quote for quote in reversed(problem["quotes"])}
    cited = [runs[int(run_id)] for run_id in problem["evidence_run_ids"]]
    return {
        **problem,
        "severity_label": SEVERITY_LABELS[problem["severity"]],
        "scenarios": [names[key] for key in problem["scenario_ids"][:NAMED_SCENARIOS]],
        "more_scenarios": max(len(problem["scenario_ids"]) - NAMED_SCENARIOS, 0),
        "evidence": [{"run": run, "url": _link(run, quotes.get(str(run.pk)))} for run in cited],
    }


def _link(run: Run, quote: Quote | None) -> str:
    turn = quote["turn"] if quote else run.failure_turn
    query = "&" + urlencode({"quote": quote["text"][:MAX_QUOTE]}) if quote else ""
    return run.get_absolute_url() + query + (f"#turn-{turn}" if turn else "")


def _notes(notes: dict[str, Any], names: dict[str, str]) -> list[str]:
    def listed(keys: list[str]) -> dict[str, object]:
        shown = ", ".join(names[key] for key in keys[:NAMED_SCENARIOS])
        return {"count": len(keys), "names": shown + (" …" if len(keys) > NAMED_SCENARIOS else "")}

    sentences = []
    if missed := notes["unmentioned_patterns"]:
        named = counted(
            [(pattern["label"], pattern["count"]) for pattern in missed], most=len(missed)
        )
        sentences.append(
            _("The problems do not mention these large or critical patterns: %s.") % named
        )
    if any(notes["removed"].values()):
        sentences.append(
            _(
                "Removed because the data does not bear them out. References: %(references)d, "
                "quotes: %(quotes)d, sentences: %(sentences)d, problems: %(problems)d."
            )
            % notes["removed"]
        )
    if keys := notes["left_out_scenario_ids"]:
        sentences.append(
            ngettext(
                "To fit the model, the verdict was written without the %(count)d scenario that "
                "failed least (%(names)s). It counts in the figures, and has its narrative.",
                "To fit the model, the verdict was written without the %(count)d scenarios that"
                " failed least (%(names)s). They count in its figures, and have their "
                "narratives.",
                len(keys),
            )
            % listed(keys)
        )
    if keys := notes["shortened_scenario_ids"]:
        sentences.append(
            ngettext(
                "The provider refused the full conversations of %(count)d scenario, and got "
                "less of them (%(names)s).",
                "The provider refused the full conversations of %(count)d scenarios, and got "
                "less of them (%(names)s).",
                len(keys),
            )
            % listed(keys)
        )
    return sentences
