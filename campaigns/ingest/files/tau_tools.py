"""What tau-bench and tau2-bench share: their tools, scenarios, and reasons from tool calls."""

from collections.abc import Iterable
from typing import Any

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from campaigns.runs.conversation import Message, split_turns, steps_of
from campaigns.scoring.tool_diff import Call, Finding, compare_calls, parse_arguments
from campaigns.vocabulary import FailureKind
from config.lib.text import shorten

HANDOFF = "transfer_to_human_agents"
# The benchmarks' own tolerance for "the reward is 1".
PASS_MARK = 1 - 1e-6
_READING = (
    "check_",
    "can_",
    "run_",
    "done",
    "get_",
    "list_",
    "search_",
    "find_",
    "calculate",
    "think",
    "respond",
    HANDOFF,
)

_SCENARIOS = {
    "book_reservation": _("Book a flight"),
    "cancel_reservation": _("Cancel a reservation"),
    "update_reservation_flights": _("Change flights or cabin"),
    "update_reservation_baggages": _("Change baggage or passengers"),
    "update_reservation_passengers": _("Change baggage or passengers"),
    "send_certificate": _("Compensation"),
    "cancel_pending_order": _("Cancel an order"),
    "exchange_delivered_order_items": _("Exchange"),
    "return_delivered_order_items": _("Return"),
    "modify_pending_order_items": _("Change an order's items"),
    "modify_pending_order_payment": _("Change payment"),
    "modify_pending_order_address": _("Change an address"),
    "modify_user_address": _("Change an address"),
}


def changes_data(tool: str) -> bool:
    """The benchmark compares final databases, so only these calls can make a run fail."""
    return not tool.startswith(_READING)


def scenario_for(expected_tools: Iterable[str]) -> str:
    tools = set(expected_tools)
    kinds = {str(_SCENARIOS.get(tool, tool)) for tool in tools if changes_data(tool)}
    if len(kinds) > 1:
        return str(_("Several changes at once"))
    if kinds:
        return kinds.pop()
    return str(_("Hand over to a person") if HANDOFF in tools else _("Answer or decline"))


def call_findings(expected: list[Call], messages: list[Message]) -> list[Finding]:
    calls = [
        Call(step.tool, parse_arguments(step.arguments), number, _error(step.text or ""))
        for number, turn in enumerate(split_turns(messages), 1)
        for step in steps_of(turn)
        if step.tool
    ]
    findings = compare_calls(
        *([call for call in side if changes_data(call.tool)] for side in (expected, calls))
    )
    handoff = next((call for call in calls if call.tool == HANDOFF), None)
    skipped = [i for i, finding in enumerate(findings) if finding.kind == FailureKind.MISSING_CALL]
    if handoff and skipped and all(call.tool != HANDOFF for call in expected):
        label = gettext("Handed over to a person with the work undone")
        summary = shorten(str(handoff.arguments.get("summary", "")), 300)
        findings.insert(skipped[0], Finding(FailureKind.HANDOFF, label, summary, handoff.turn))
    return findings


def unsaid(texts: list[str]) -> list[Finding]:
    label = gettext("Did not tell the user the required information")
    detail = gettext("the reply should have said %s") % ", ".join(texts)
    return [Finding(FailureKind.MISSING_ANSWER, label, detail)] if texts else []


def explained(findings: list[Finding]) -> dict[str, Any]:
    """A failed run's reason, checks and failure. The first finding decides its pattern."""
    label = gettext("The calls match, but the final data differs: check their order")
    findings = findings or [Finding(FailureKind.WRONG_ANSWER, label)]
    return {
        "reason": "\n".join(map(str, findings)),
        "checks": [finding.as_check() for finding in findings],
        "failure": findings[0].as_failure(),
    }


def _error(result: str) -> str:
    return shorten(result, 200) if result.startswith(("Error", "Unknown action")) else ""


def scalars(**fields: object) -> dict[str, object]:
    """Those that a run keeps as its metadata."""
    return {name: value for name, value in fields.items() if isinstance(value, str | int | float)}
