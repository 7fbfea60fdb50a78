"""A stored analysis as JSON, as a page's context and as Markdown."""

from typing import Any
from urllib.parse import urlencode

from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from analysis.builtin.prose import counted
from analysis.models import AnalysisStatus, CampaignAnalysis
from analysis.problems.follow_up import follow_ups
from analysis.stages.outcome import AnalysisFailure
from campaigns.models import Campaign, Run
from campaigns.reporting.exports.formats import tidy_markdown
from campaigns.text.quotes import MAX_QUOTE
from config.lib.language import in_analysis_language

SEVERITY_LABELS = {
    "high": gettext_lazy("High"),
    "medium": gettext_lazy("Medium"),
    "low": gettext_lazy("Low"),
}
NAMED_SCENARIOS = 8


def analysis_of(campaign: Campaign) -> CampaignAnalysis | None:
    return CampaignAnalysis.objects.select_related("campaign").filter(campaign=campaign).first()


def failure_of(analysis: CampaignAnalysis | None) -> AnalysisFailure | None:
    return AnalysisFailure(**analysis.failure) if analysis and analysis.failure else None


def model_label(snapshot: dict[str, Any]) -> str:
    return _("builtin (rule-based)") if snapshot["rule_based"] else str(snapshot["name"])


def progress_text(analysis: CampaignAnalysis) -> str:
    counts = {"done": analysis.scenarios_done, "total": analysis.scenarios_total}
    if (
        analysis.scenarios_done < analysis.scenarios_total
        or analysis.status != AnalysisStatus.GENERATING
    ):
        return (
            ngettext(
                "%(done)d of %(total)d scenario",
                "%(done)d of %(total)d scenarios",
                analysis.scenarios_total,
            )
            % counts
        )
    return (
        ngettext(
            "%(done)d of %(total)d scenario, writing the verdict",
            "%(done)d of %(total)d scenarios, writing the verdict",
            analysis.scenarios_total,
        )
        % counts
    )


def as_json(campaign: Campaign) -> dict[str, Any]:
    analysis = analysis_of(campaign)
    if analysis is None:
        keys = ("result", "error", "model_config_id", "triggered_by", "updated_at")
        return {"status": "none", **dict.fromkeys(keys)}
    failure = failure_of(analysis)
    return {
        "status": analysis.status,
        "result": analysis.result,
        "follow_ups": follow_ups(analysis),
        "error": str(failure) if failure else None,
        "error_kind": failure.kind if failure else None,
        "fault": failure.fault if failure else None,
        "model_config_id": analysis.model["id"],
        "model": analysis.model,
        "result_model": analysis.result_model,
        "usage": analysis.result_usage,
        "notes": analysis.result_notes,
        "out_of_date": analysis.is_out_of_date,
        "progress": {"done": analysis.scenarios_done, "total": analysis.scenarios_total},
        "triggered_by": analysis.triggered_by,
        "updated_at": timezone.localtime(analysis.updated_at).isoformat(),
    }


def report_context(analysis: CampaignAnalysis | None) -> dict[str, Any] | None:
    """The last good report, with names in place of ids."""
    if not (analysis and analysis.result and analysis.result_model and analysis.result_notes):
        return None
    result = analysis.result
    names = {str(pk): name for pk, name in analysis.campaign.scenarios.values_list("pk", "name")}
    cited = {run_id for problem in result["problems"] for run_id in problem["evidence_run_ids"]}
    runs = Run.objects.only("case_name", "source_id", "failure_turn").in_bulk(cited)
    noted = follow_ups(analysis)
    return {
        "coverage": analysis.result_notes,
        "standing": result.get("standing"),
        "overall": result["overall"],
        "problems": [
            {**_problem(problem, names, runs), "follow_up": noted.get(problem["id"])}
            for problem in result["problems"]
        ],
        "narratives": [
            {**n, "name": names[n["scenario_id"]]} for n in result["scenario_narratives"]
        ],
        "suggestions": result["suggestions"],
        "notes": _notes(analysis.result_notes, names),
        "model": analysis.result_model,
        "model_label": model_label(analysis.result_model),
        "usage": analysis.result_usage,
        "at": analysis.result_at,
        "is_out_of_date": analysis.is_out_of_date,
        "removed_problems": analysis.result_notes["removed"]["problems"],
        "is_earlier": analysis.status != AnalysisStatus.COMPLETED,
    }


def markdown_section(campaign: Campaign) -> str:
    analysis = analysis_of(campaign)
    with in_analysis_language():
        context = {"report": report_context(analysis), "failure": failure_of(analysis)}
        return tidy_markdown(render_to_string("analysis/report.md", context))


def _problem(
    problem: dict[str, Any], names: dict[str, str], runs: dict[int, Run]
) -> dict[str, Any]:
    quotes = {quote["run_id"]: quote for quote in reversed(problem["quotes"])}
    cited = [runs[int(run_id)] for run_id in problem["evidence_run_ids"]]
    return {
        **problem,
        "severity_label": SEVERITY_LABELS[problem["severity"]],
        "scenarios": [names[key] for key in problem["scenario_ids"][:NAMED_SCENARIOS]],
        "more_scenarios": max(len(problem["scenario_ids"]) - NAMED_SCENARIOS, 0),
        "evidence": [{"run": run, "url": _link(run, quotes.get(str(run.pk)))} for run in cited],
    }


def _link(run: Run, quote: dict[str, Any] | None) -> str:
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
