"""What the tools of tau-bench's domains do, and the scenarios that follow from them."""

from collections.abc import Iterable

from django.utils.translation import gettext_lazy as _

HANDOFF = "transfer_to_human_agents"
_READING = ("get_", "list_", "search_", "find_", "calculate", "think", "respond", HANDOFF)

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
