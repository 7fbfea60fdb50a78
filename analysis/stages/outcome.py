"""How an attempt ends: with a checked report, or with a failure that says whose fault it was."""

from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext_lazy as _

from analysis.schema import Finding, Result
from modelconfigs.gateway.failures import DATA_FAULTS, Kind

INTERRUPTED, CRASHED, INTERNAL, MODEL_GONE = "interrupted", "crashed", "internal", "model_gone"

_OWN_CAUSES = {
    INTERRUPTED: _("The analysis was interrupted. Retry."),
    CRASHED: _("The worker stopped several times during this analysis. Check its log, then retry."),
    INTERNAL: _("Yanpan broke. The server's log has the cause."),
}
_MODEL_GONE = _("The model was disabled or deleted before the analysis began. Choose another.")


@dataclass(frozen=True)
class Outcome:
    overall: str
    problems: list[Finding]
    narratives: dict[str, str]
    suggestions: list[tuple[int, str]]
    coverage: dict[str, Any]
    # Code's own verdict, which is shown above a model's.
    standing: str = ""
    removed: dict[str, int] = field(default_factory=dict)
    # Scenarios that stage two had no room for, and those whose transcripts were refused.
    left_out: list[str] = field(default_factory=list)
    shortened: list[str] = field(default_factory=list)

    def result(self, problem_ids: list[str]) -> Result:
        suggestions = sorted(self.suggestions, key=lambda suggestion: suggestion[0])
        return {
            "standing": self.standing,
            "overall": self.overall,
            "problems": [
                {**p, "id": key} for p, key in zip(self.problems, problem_ids, strict=True)
            ],
            "scenario_narratives": [
                {"scenario_id": key, "narrative": text} for key, text in self.narratives.items()
            ],
            "suggestions": [{"priority": priority, "text": text} for priority, text in suggestions],
        }

    def notes(self) -> dict[str, Any]:
        return {
            "removed": {
                k: self.removed.get(k, 0) for k in ("references", "quotes", "sentences", "problems")
            },
            **self.coverage,
            "left_out_scenario_ids": self.left_out,
            "shortened_scenario_ids": self.shortened,
        }


@dataclass
class AnalysisFailure(Exception):
    kind: str
    detail: str = ""
    scenario: str = ""

    @property
    def fault(self) -> str:
        return (
            "yanpan"
            if self.kind in _OWN_CAUSES
            else "data"
            if self.kind in DATA_FAULTS
            else "model"
        )

    def __str__(self) -> str:
        if self.kind in _OWN_CAUSES:
            return str(_(self.detail) if self.detail else _OWN_CAUSES[self.kind])
        cause = _MODEL_GONE if self.kind == MODEL_GONE else Kind(self.kind).label
        blame = _("Data fault: %s") if self.fault == "data" else _("Model fault: %s")
        place = _("scenario “%s”") % self.scenario if self.scenario else ""
        extras = "; ".join(filter(None, [place, self.detail]))
        return blame % cause + (f" ({extras})" if extras else "")
