"""The checks that need no model. Each returns why it failed, or nothing if it held."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import override

from campaigns.running.targets.calling import Answer
from campaigns.specs.check import KINDS, CheckSpec
from campaigns.specs.matchers import one_width, regex_finds, schema_validator
from campaigns.tool_diff import Call, compare_calls, differing_arguments, parse_arguments
from campaigns.vocabulary import FailureKind
from config.text import one_line, shorten

# Most regexes take microseconds. One that takes longer moves to a thread, or it would add its
# time to the latency of every call in flight.
INLINE_REGEX_SECONDS = 0.002
_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL)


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


async def _contains(check: CheckSpec, answers: Answers) -> Miss | None:
    wanted = check.any_of or [check.value]
    if any(one_width(text) in one_width(answer.text) for text in wanted for answer in answers):
        return None
    return Miss(
        FailureKind.MISSING_ANSWER, _("The reply does not contain “%s”.") % " / ".join(wanted)
    )


async def _not_contains(check: CheckSpec, answers: Answers) -> Miss | None:
    for index, answer in enumerate(answers):
        if one_width(check.value) in one_width(answer.text):
            return Miss(
                FailureKind.WRONG_ANSWER, _("The reply contains “%s”.") % check.value, index
            )
    return None


async def _equals(check: CheckSpec, answers: Answers) -> Miss | None:
    if one_width(answers[-1].text).strip() == one_width(check.value).strip():
        return None
    texts = {"expected": shorten(check.value, 200), "actual": shorten(answers[-1].text, 200)}
    return Miss(
        FailureKind.WRONG_ANSWER,
        _("The reply should be “%(expected)s”, and is “%(actual)s”.") % texts,
    )


async def _regex(check: CheckSpec, answers: Answers) -> Miss | None:
    for answer in answers:
        try:
            found = regex_finds(check.value, answer.text, seconds=INLINE_REGEX_SECONDS)
        except TimeoutError:
            found = await _in_thread(regex_finds, check.value, answer.text)
        if found:
            return None
    return Miss(FailureKind.WRONG_ANSWER, _("The reply does not match /%s/.") % check.value)


async def _json(check: CheckSpec, answers: Answers) -> Miss | None:
    text = answers[-1].text.strip()
    try:
        value = json.loads(text, parse_constant=int)  # int() refuses NaN, as JSON does.
    except (ValueError, RecursionError) as error:
        cause = _("it is wrapped in a code fence") if _FENCE.fullmatch(text) else str(error)
        return Miss(FailureKind.BAD_FORMAT, _("The reply is not valid JSON: %s") % cause)
    if check.json_schema is None:
        return None
    faults = schema_validator(check.json_schema).iter_errors(value)
    if fault := await _in_thread(next, faults, None):
        return Miss(FailureKind.BAD_FORMAT, f"{fault.json_path}: {shorten(fault.message, 200)}")
    return None


async def _tool_called(check: CheckSpec, answers: Answers) -> Miss | None:
    wanted, calls = Call(check.value, check.arguments or {}), _calls(check, answers)
    if any(not differing_arguments(wanted, call) for call in calls):
        return None
    if not calls:
        return Miss(FailureKind.MISSING_CALL, _("Did not call %s") % check.value)
    findings = compare_calls([wanted], calls)
    closest = next(finding for finding in findings if finding.kind == FailureKind.WRONG_ARGUMENT)
    return Miss(closest.kind, str(closest), closest.turn)


async def _tool_not_called(check: CheckSpec, answers: Answers) -> Miss | None:
    banned = Call(check.value, check.arguments or {})
    for call in _calls(check, answers):
        if not differing_arguments(banned, call):
            return Miss(FailureKind.UNEXPECTED_CALL, str(compare_calls([], [call])[0]), call.turn)
    return None


async def _max_latency(check: CheckSpec, answers: Answers) -> Miss | None:
    for index, answer in enumerate(answers):
        if (took := answer.timing.latency_ms or 0) > check.value:
            times = {"took": took, "limit": check.value}
            return Miss(
                FailureKind.SLOW,
                _("The reply took %(took).0f ms, and the limit is %(limit).0f ms.") % times,
                index,
            )
    return None


def _calls(check: CheckSpec, answers: Answers) -> list[Call]:
    return [
        Call(check.value, parse_arguments(call["function"]["arguments"]), turn=index)
        for index, answer in enumerate(answers)
        for message in answer.messages
        for call in message.get("tool_calls", ())
        if call["function"]["name"] == check.value
    ]


async def _in_thread(work: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return await asyncio.to_thread(work, *arguments)
    except TimeoutError:
        raise NoVerdict(_("The regex ran for more than a second. Simplify it.")) from None
    except Exception as error:  # Such as a schema's $ref that leads nowhere.
        raise NoVerdict(shorten(str(error), 200)) from error


RULES: dict[str, Callable[[CheckSpec, Answers], Awaitable[Miss | None]]] = {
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
