"""Answering a bare model's tool calls from the case's mocks, until it has its reply."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _

from campaigns.runs.conversation import Message
from campaigns.runs.records import Timing
from campaigns.scoring.tool_diff import Call, differing_arguments, parse_arguments
from campaigns.targets.answer import Answer
from campaigns.targets.protocol import OurFault, TargetFailure
from config.lib.text import shorten
from modelconfigs.gateway.replies import as_text

_RULE_KEYS = {"arguments", "result", "error"}


class StepLimit(Exception):
    """The model was still calling tools at its last step."""


class Unfinished(Exception):
    """The reply stopped after some calls, which still count. `cause` says why."""

    def __init__(self, answer: Answer, cause: StepLimit | OurFault | TargetFailure) -> None:
        super().__init__(str(cause))
        self.answer, self.cause = answer, cause


async def with_mocked_tools(
    ask: Callable[[], Awaitable[Answer]],
    history: list[Message],
    mocks: Mapping[str, Any],
    max_steps: int,
) -> Answer:
    """`ask` sends `history`, which gets each call and each result."""
    steps: list[Answer] = []
    try:
        for _step in range(max_steps):
            steps.append(answer := await ask())
            if not (calls := [call for m in answer.messages for call in m.get("tool_calls", ())]):
                return _joined(steps)
            # Thinking models refuse a result unless their reasoning comes back with the call.
            called = {**answer.messages[0], "content": answer.text or None, "tool_calls": calls}
            answer.messages = [called]
            for call in calls:
                result = _mocked(call["function"], mocks)
                answer.messages.append(
                    {"role": "tool", "tool_call_id": call["id"], "content": result}
                )
            history += answer.messages
        raise StepLimit(_("It was still calling tools after %d steps.") % max_steps)
    except (StepLimit, OurFault, TargetFailure) as cause:
        if not steps:
            raise
        raise Unfinished(_joined(steps), cause) from None


def _mocked(function: dict[str, str], mocks: Mapping[str, Any]) -> str:
    name, call = function["name"], Call(function["name"], parse_arguments(function["arguments"]))
    for rule in _rules(mocks[name]) if name in mocks else ():
        if not differing_arguments(Call(name, rule.get("arguments") or {}), call):
            return as_text({"error": rule["error"]} if "error" in rule else rule["result"])
    advice = _("The case's tool_results have no result for %(tool)s with %(arguments)s.")
    shown = {"tool": name, "arguments": shorten(function["arguments"], 200) or "{}"}
    raise OurFault(advice % shown, answered=True)


def _rules(mock: Any) -> list[dict[str, Any]]:
    """A list of rules has `arguments` in at least one. Anything else is a fixed result."""
    items = mock if isinstance(mock, list) else [mock]
    are_rules = all(
        isinstance(item, dict) and item.keys() <= _RULE_KEYS and item.keys() - {"arguments"}
        for item in items
    )
    if are_rules and any(isinstance(item.get("arguments"), dict) for item in items):
        return items
    return [{"result": mock}]


def _joined(steps: list[Answer]) -> Answer:
    def total(measure: str) -> Any:
        values = [getattr(step.timing, measure) for step in steps]
        return None if None in values else sum(values)

    *earlier, last = steps
    waited, first_token = sum(s.timing.latency_ms or 0 for s in earlier), last.timing.first_token_ms
    timing = Timing(
        latency_ms=round(total("latency_ms"), 1),
        first_token_ms=first_token and round(waited + first_token, 1),
        prompt_tokens=total("prompt_tokens"),
        completion_tokens=total("completion_tokens"),
    )
    messages = [message for step in steps for message in step.messages]
    return replace(last, messages=messages, timing=timing, asides=[s for s in earlier if s.text])
