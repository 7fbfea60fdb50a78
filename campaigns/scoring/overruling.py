"""An engineer's verdict in place of the checks'. The original is kept beside it."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from campaigns.models import Run
from campaigns.reporting.report_cache import mark_out_of_date
from campaigns.scoring.critical import critical_outcome
from campaigns.vocabulary import FAILURES, RunStatus
from config.lib.errors import Refusal

SCORES = {RunStatus.PASSED.value: 1.0, RunStatus.FAILED.value: 0.0, RunStatus.UNSCORED.value: None}
_VERDICT = ("status", "score", "reason", "failure_kind", "failure_label", "failure_turn")


@transaction.atomic
def overrule(run: Run, *, status: str, note: str, by: str) -> None:
    if not run.campaign.is_terminal:
        raise Refusal(_("Available once the campaign has finished"))
    if run.status == RunStatus.CANCELLED:
        raise Refusal(_("A run that did not take place can have no verdict."))
    if status not in SCORES:
        raise Refusal(_("Use one of: %s.") % ", ".join(SCORES))
    if not note.strip():
        raise Refusal(_("Say why, so that others can follow the new verdict."))
    before = run.overruled
    original = (
        run.overruled["original"] if run.overruled else {key: getattr(run, key) for key in _VERDICT}
    )
    run.overruled = {
        "original": original,
        "note": note.strip(),
        "by": by,
        "at": timezone.localtime().isoformat(timespec="seconds"),
    }
    run.status, run.score = status, SCORES[status]
    run.reason, run.failure_kind, run.failure_label = (
        note.strip() if status in FAILURES else "",
        "",
        "",
    )
    run.failure_turn = None
    _save(run, before)


@transaction.atomic
def restore_verdict(run: Run) -> None:
    if before := run.overruled:
        for key in _VERDICT:
            setattr(run, key, run.overruled["original"][key])
        run.overruled = None
        _save(run, before)


def _save(run: Run, before: object) -> None:
    mark_out_of_date(run.campaign, change=([run.pk, before], [run.pk, run.overruled]))
    run.pattern_id = None
    run.critical = critical_outcome(run.critical, run.status, run.checks, overruled=run.overruled)
    run.save(update_fields=[*_VERDICT, "overruled", "pattern_id", "critical"])
