"""Why an attempt ended with no report, and whose fault that was."""

from dataclasses import dataclass

from django.utils.translation import gettext_lazy as _

from modelconfigs.gateway.failures import DATA_FAULTS, Kind

INTERRUPTED, CRASHED, INTERNAL, MODEL_GONE = "interrupted", "crashed", "internal", "model_gone"

_OWN_CAUSES = {
    INTERRUPTED: _("The analysis was interrupted. Retry."),
    CRASHED: _("The worker stopped several times during this analysis. Check its log, then retry."),
    INTERNAL: _("Yanpan broke. The server's log has the cause."),
}
_MODEL_GONE = _("The model was disabled or deleted before the analysis began. Choose another.")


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
