"""A person's verdict on a run: agreeing, overruling, and taking either back."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from campaigns.models import Run
from campaigns.runs.records import VerdictRecord
from campaigns.scoring.history import machine_verdict, person_verdict
from campaigns.scoring.verdicts import append_verdicts, history_of, lock_verdicts
from campaigns.vocabulary import FAILURES, RunStatus, VerdictKind
from config.lib.errors import Refusal

SCORES = {RunStatus.PASSED.value: 1.0, RunStatus.FAILED.value: 0.0, RunStatus.UNSCORED.value: None}


@transaction.atomic
def overrule(run: Run, *, status: str, note: str, by: str) -> None:
    """With the status that the machine gave, it is an agreement and needs no note."""
    if not run.campaign.is_terminal:
        raise Refusal(_("Available once the campaign has finished"))
    if run.status == RunStatus.CANCELLED:
        raise Refusal(_("A run that did not take place can have no verdict."))
    lock_verdicts(run.campaign)
    machine, note = machine_verdict(history_of(run)), note.strip()
    if status == machine.status:
        score, reason = machine.score, ""
    elif status not in SCORES:
        raise Refusal(_("Use one of: %s.") % ", ".join(SCORES))
    elif not note:
        raise Refusal(_("Say why, so that others can follow the new verdict."))
    else:
        score, reason = SCORES[status], note if status in FAILURES else ""
    _append(run, VerdictKind.PERSON, status=status, score=score, reason=reason, note=note, by=by)


@transaction.atomic
def restore_verdict(run: Run, *, by: str = "") -> None:
    lock_verdicts(run.campaign)
    if person_verdict(history := history_of(run)):
        machine = machine_verdict(history)
        _append(run, VerdictKind.RESTORE, status=machine.status, score=machine.score, by=by)


def _append(run: Run, kind: VerdictKind, **fields: object) -> None:
    verdict = VerdictRecord.model_validate({"kind": kind, "at": timezone.now(), **fields})
    append_verdicts(run.campaign, {run.pk: verdict})
    run.refresh_from_db()
