"""The checks on an agent's tool calls."""

import json
from contextlib import suppress
from typing import Any

from django.utils.translation import gettext as _

from campaigns.scoring.miss import Answers, Miss, NoVerdict
from campaigns.scoring.tool_diff import Call, compare_calls, differing_arguments, parse_arguments
from campaigns.specs.check import CheckSpec
from campaigns.specs.matchers import Clock
from campaigns.targets.protocol import UNKNOWN_ARGUMENTS
from campaigns.text.look_alikes import folded
from campaigns.vocabulary import FailureKind


def tool_called(check: CheckSpec, answers: Answers, clock: Clock) -> Miss | None:
    wanted, calls = Call(check.value, check.arguments or {}), _calls(check, answers, clock)
    if any(not differing_arguments(wanted, call) for call in calls):
        return None
    _require_names(answers)
    if not calls:
        return Miss(FailureKind.MISSING_CALL, _("Did not call %s") % check.value)
    if UNKNOWN_ARGUMENTS in calls.values():
        raise _unreadable_arguments(check)
    findings = compare_calls([wanted], list(calls))
    closest = next(finding for finding in findings if finding.kind == FailureKind.WRONG_ARGUMENT)
    return Miss(closest.kind, str(closest), closest.turn)


def tool_not_called(check: CheckSpec, answers: Answers, clock: Clock) -> Miss | None:
    banned, calls = (
        Call(check.value, _loosely(check.arguments or {})),
        _calls(check, answers, clock),
    )
    for call in calls:
        if not differing_arguments(banned, Call(call.tool, _loosely(call.arguments))):
            return Miss(FailureKind.UNEXPECTED_CALL, str(compare_calls([], [call])[0]), call.turn)
    _require_names(answers)
    if any(not call.arguments and text.strip("{} \n") for call, text in calls.items()):
        raise _unreadable_arguments(check)
    return None


def tool_order(check: CheckSpec, answers: Answers, clock: Clock) -> Miss | None:
    """Other calls may come between. No tool of the list may be called before its turn."""
    wanted, reached = check.value, 0
    for index, names in _names(answers):
        if reached < len(wanted) and wanted[reached] in names:
            reached += 1
        elif early := names.intersection(wanted[reached:]).difference(wanted[:reached]):
            tools = {"early": early.pop(), "missing": wanted[reached]}
            return Miss(
                FailureKind.WRONG_ORDER, _("Called %(early)s before %(missing)s") % tools, index
            )
    _require_names(answers)
    if reached < len(wanted):
        return Miss(FailureKind.MISSING_CALL, _("Did not call %s") % wanted[reached])
    return None


def max_tool_calls(check: CheckSpec, answers: Answers, clock: Clock) -> Miss | None:
    made = [index for index, names in _names(answers) if check.tool is None or check.tool in names]
    if len(made) > check.value:
        counts = {"made": len(made), "most": check.value}
        reason = _("Calls made: %(made)d. The limit is %(most)d.") % counts
        return Miss(FailureKind.STEP_LIMIT, reason, made[check.value])
    if check.tool:
        _require_names(answers)
    return None


def _names(answers: Answers) -> list[tuple[int, set[str]]]:
    """For each call in order: its answer's index, and the names that it goes by."""
    return [
        (index, {call["name"], answer.aliases.get(call["name"], call["name"])})
        for index, answer in enumerate(answers)
        for call in answer.calls
    ]


def _loosely(value: Any) -> Any:
    """A forbidden amount of 100 is as forbidden when it is sent as "100"."""
    if isinstance(value, dict):
        return {key: _loosely(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_loosely(item) for item in value]
    if not isinstance(value, str):
        return int(value) if isinstance(value, bool) else value
    with suppress(ValueError):
        if isinstance(typed := json.loads(value.lower()), int | float):
            return _loosely(typed)
    return folded(value).strip()


def _require_names(answers: Answers) -> None:
    if not all(call["name"] for answer in answers for call in answer.calls):
        raise NoVerdict(_("A tool was called, and its name could not be read."))


def _unreadable_arguments(check: CheckSpec) -> NoVerdict:
    return NoVerdict(_("%s was called, and its arguments could not be read.") % check.value)


def _calls(check: CheckSpec, answers: Answers, clock: Clock) -> dict[Call, str]:
    """The calls of the check's tool, each with its arguments as they were sent."""
    return {
        Call(check.value, parse_arguments(call["arguments"]), turn=index): call["arguments"]
        for index, answer in enumerate(answers)
        for call in answer.calls
        if check.value in (call["name"], answer.aliases.get(call["name"])) and clock.left()
    }
