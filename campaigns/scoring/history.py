"""From a run's verdicts, oldest first, to the result that stands."""

from collections.abc import Sequence
from contextlib import suppress

from django.utils import timezone
from pydantic import ValidationError

from campaigns.runs.records import Overruling, Result, ResultColumns, RunRecord, VerdictRecord
from campaigns.vocabulary import VerdictKind

History = Sequence[VerdictRecord]
_BY_PEOPLE = (VerdictKind.PERSON, VerdictKind.RESTORE)


def machine_verdict(history: History) -> VerdictRecord:
    """The latest judge's, or else the run's original."""
    return next(verdict for verdict in reversed(history) if verdict.kind not in _BY_PEOPLE)


def person_verdict(history: History) -> VerdictRecord | None:
    """The latest person's, unless it was taken back."""
    last = next((verdict for verdict in reversed(history) if verdict.kind in _BY_PEOPLE), None)
    return last if last and last.kind == VerdictKind.PERSON else None


def agreed_with(history: History, person: VerdictRecord) -> VerdictRecord | None:
    """The machine's verdict that this person saw, if they gave the same."""
    place = next(index for index, verdict in enumerate(history) if verdict is person)
    seen = machine_verdict(history[:place])
    return seen if seen.status == person.status else None


def standing_result(history: History) -> ResultColumns:
    """The latest person's verdict stands, then the latest judge's. Agreeing changes nothing."""
    machine, person = machine_verdict(history), person_verdict(history)
    if person is None or person.status == machine.status:
        return machine.columns()
    # A failure that someone confirmed keeps its reason, whatever a later judge says.
    standing = agreed_with(history, person) or person.model_copy(update={"checks": machine.checks})
    at = timezone.localtime(person.at).isoformat(timespec="seconds") if person.at else ""
    original = Result.model_validate(machine.columns())
    return standing.columns(Overruling(original=original, note=person.note, by=person.by, at=at))


def whole_history(record: RunRecord) -> list[VerdictRecord]:
    """A history that leads to the result which the record states.

    A file may have `overruled` and no verdicts, or may have been edited since its export.
    """
    history, stated, overruled = list(record.verdicts), record.columns(), record.overruled
    if history and history[0].kind not in _BY_PEOPLE:
        derived = standing_result(history)
        if derived["overruled"] and overruled:  # Its time may be in another zone.
            derived["overruled"]["at"] = overruled.at
        if derived == stated:
            return history
    machine = {**stated, **overruled.original.model_dump()} if overruled else stated
    original = VerdictRecord.model_validate({**machine, "kind": VerdictKind.ORIGINAL})
    is_opened = history and history[0].kind not in _BY_PEOPLE
    history.insert(len(history) if is_opened else 0, original)
    if overruled:
        said = {"kind": VerdictKind.PERSON, "by": overruled.by, "note": overruled.note}
        given = VerdictRecord.model_validate({**stated, **said, "checks": []})
        with suppress(ValidationError):  # In `overruled`, the time is any text.
            given = VerdictRecord.model_validate({**dict(given), "at": overruled.at})
        history.append(given)
    elif (person := person_verdict(history)) and person.status != record.status:
        history.append(VerdictRecord(kind=VerdictKind.RESTORE, status=record.status))
    return history
