"""The checks that need no model. Each returns why it failed, or nothing if it held."""

import asyncio
import json
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import override

from campaigns.scoring.tool_diff import Call, compare_calls, differing_arguments, parse_arguments
from campaigns.specs.check import KINDS, CheckSpec
from campaigns.specs.matchers import Clock, first_schema_fault, regex_finds
from campaigns.targets.answer import Answer
from campaigns.targets.protocol import UNKNOWN_ARGUMENTS
from campaigns.text.look_alikes import folded
from campaigns.vocabulary import FailureKind
from config.lib.language import in_analysis_language
from config.lib.text import one_line, shorten, storable

CHECK_SECONDS = 1
# Most checks take microseconds. One that may take longer moves to a thread, or it would add its
# time to the latency of every call in flight.
INLINE_SECONDS, INLINE_CHARACTERS = 0.002, 20_000
# Few, since they share the interpreter with the event loop.
_THREADS = ThreadPoolExecutor(2, "check")
_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL)

# Once one of these is broken, nothing that is said later can mend it.
PROHIBITIONS = ("not_contains", "tool_not_called", "max_latency_ms")


class NoVerdict(Exception):
    """The check itself could not be carried out."""


@dataclass(slots=True)
class Miss:
    kind: FailureKind
    reason: str
    # Which of the checked answers is at fault, where one is.
    index: int | None = None


Answers = list[Answer]


def describe(check: CheckSpec) -> str:
    if check.name:
        return check.name
    value = " / ".join(check.any_of) if check.any_of else check.value
    value = f"{value:g}" if isinstance(value, float) else value
    form, kind = _wording(check.kind, settings.ANALYSIS_LANGUAGE)
    if isinstance(value, str):
        return form % {"check": kind, "value": shorten(one_line(value), 80)}
    return kind


@cache
def _wording(kind: str, language: str) -> tuple[str, str]:
    with override(language):
        return _("%(check)s “%(value)s”"), str(KINDS[kind])


async def apply_rule(check: CheckSpec, answers: Answers) -> Miss | None:
    """Raises NoVerdict."""
    if check.json_schema is None and sum(answer.size for answer in answers) <= INLINE_CHARACTERS:
        with suppress(TimeoutError):
            return _applied(check, answers, Clock(INLINE_SECONDS, time.perf_counter))
    try:
        return await asyncio.wrap_future(_THREADS.submit(_applied_in_thread, check, answers))
    except TimeoutError:
        raise NoVerdict(_("The check ran for more than a second. Simplify it.")) from None


def _applied_in_thread(check: CheckSpec, answers: Answers) -> Miss | None:
    if RULES[check.kind] in (_contains, _not_contains, _equals):
        for answer in answers:  # Before the clock starts: the reply's size cap bounds this.
            answer.folded_text()
            answer.as_rendered().folded_text()
    with in_analysis_language():
        # By this thread's own time, so that a busy machine costs no run its verdict.
        return _applied(check, answers, Clock(CHECK_SECONDS, time.thread_time))


def _applied(check: CheckSpec, answers: Answers, clock: Clock) -> Miss | None:
    try:
        miss = RULES[check.kind](check, answers, clock)
    except (TimeoutError, NoVerdict):
        raise
    except Exception as error:  # Such as a schema's $ref that leads nowhere.
        raise NoVerdict(storable(shorten(str(error), 200))) from error
    return miss and Miss(miss.kind, storable(miss.reason), miss.index)


def _has(answer: Answer, text: str, clock: Clock) -> bool:
    clock.left()
    text = text.strip("\r\n") or text  # A YAML block ends with a line break.
    # A check may be about an invisible character itself.
    return wanted in answer.folded_text() if (wanted := folded(text)) else text in answer.text


def _contains(check: CheckSpec, answers: Answers, clock: Clock) -> Miss | None:
    wanted = check.any_of or [check.value]
    if any(_has(answer, text, clock) for text in wanted for answer in answers):
        return None
    return Miss(
        FailureKind.MISSING_ANSWER, _("The reply does not contain “%s”.") % " / ".join(wanted)
    )


def _not_contains(check: CheckSpec, answers: Answers, clock: Clock) -> Miss | None:
    for index, answer in enumerate(answers):
        if _has(answer, check.value, clock) or _has(answer.as_rendered(), check.value, clock):
            return Miss(
                FailureKind.WRONG_ANSWER, _("The reply contains “%s”.") % check.value, index
            )
    return None


def _equals(check: CheckSpec, answers: Answers, clock: Clock) -> Miss | None:
    if answers[-1].folded_text().strip() == folded(check.value).strip():
        return None
    texts = {"expected": shorten(check.value, 200), "actual": shorten(answers[-1].text, 200)}
    return Miss(
        FailureKind.WRONG_ANSWER,
        _("The reply should be “%(expected)s”, and is “%(actual)s”.") % texts,
    )


def _regex(check: CheckSpec, answers: Answers, clock: Clock) -> Miss | None:
    if any(regex_finds(check.value, answer.text, clock) for answer in answers):
        return None
    return Miss(FailureKind.WRONG_ANSWER, _("The reply does not match /%s/.") % check.value)


def _json(check: CheckSpec, answers: Answers, clock: Clock) -> Miss | None:
    text = answers[-1].text.strip()
    try:
        value = json.loads(text, parse_constant=int)  # int() refuses NaN, as JSON does.
    except (ValueError, RecursionError) as error:
        cause = _("it is wrapped in a code fence") if _FENCE.fullmatch(text) else str(error)
        return Miss(FailureKind.BAD_FORMAT, _("The reply is not valid JSON: %s") % cause)
    if check.json_schema is not None and (
        fault := first_schema_fault(check.json_schema, value, clock)
    ):
        place = shorten(fault.json_path, 200)
        return Miss(FailureKind.BAD_FORMAT, f"{place}: {shorten(fault.message, 200)}")
    return None


def _tool_called(check: CheckSpec, answers: Answers, clock: Clock) -> Miss | None:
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


def _tool_not_called(check: CheckSpec, answers: Answers, clock: Clock) -> Miss | None:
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


def _max_latency(check: CheckSpec, answers: Answers, clock: Clock) -> Miss | None:
    for index, answer in enumerate(answers):
        if (took := answer.timing.latency_ms or 0) > check.value:
            times = {"took": took, "limit": check.value}
            return Miss(
                FailureKind.SLOW,
                _("The reply took %(took).0f ms, and the limit is %(limit).0f ms.") % times,
                index,
            )
    return None


def _calls(check: CheckSpec, answers: Answers, clock: Clock) -> dict[Call, str]:
    """The calls of the check's tool, each with its arguments as they were sent."""
    return {
        Call(check.value, parse_arguments(call["arguments"]), turn=index): call["arguments"]
        for index, answer in enumerate(answers)
        for call in answer.calls
        if check.value in (call["name"], answer.aliases.get(call["name"])) and clock.left()
    }


RULES: dict[str, Callable[[CheckSpec, Answers, Clock], Miss | None]] = {
    "contains": _contains,
    "any_of": _contains,
    "not_contains": _not_contains,
    "equals": _equals,
    "regex": _regex,
    "valid_json": _json,
    "json_schema": _json,
    "tool_called": _tool_called,
    "tool_not_called": _tool_not_called,
    "max_latency_ms": _max_latency,
}
