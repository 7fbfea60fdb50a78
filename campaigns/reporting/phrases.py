"""Findings in words, the same in pages, exports and the rule-based analysis."""

from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from campaigns.reporting.schema import Report, Shift
from config.templatetags.formats import milliseconds, percent


def clock(report: Report, at: str) -> str:
    """With the date only where the campaign spans several."""
    days = {point["at"][:10] for point in report["trend"]}
    return f"{datetime.fromisoformat(at):{'%H:%M' if len(days) < 2 else '%m-%d %H:%M'}}"


def shift_text(report: Report, shift: Shift) -> str:
    metrics = {
        "pass_rate": _("pass rate"),
        "availability": _("availability"),
        "latency": _("median latency"),
    }
    shown = milliseconds if shift["metric"] == "latency" else percent
    scope = next((s["name"] for s in report["scenarios"] if s["id"] == shift["scenario_id"]), None)
    parts = {
        "scope": scope or _("All scenarios"),
        "metric": metrics[shift["metric"]],
        "at": clock(report, shift["at"]),
        "until": clock(report, shift["until"] or shift["at"]),
        "change": f"{shown(shift['before'])} → {shown(shift['after'])}",
    }
    if shift["gradual"]:
        text = _("%(scope)s: %(metric)s %(change)s, a gradual change") % parts
    elif shift["until"]:
        text = _("%(scope)s: %(metric)s %(change)s between %(at)s and %(until)s") % parts
    else:
        text = _("%(scope)s: %(metric)s %(change)s from %(at)s") % parts
    return text if is_worse(shift) else _("%(shift)s (an improvement)") % {"shift": text}


def is_worse(shift: Shift) -> bool:
    return bool((shift["after"] > shift["before"]) == (shift["metric"] == "latency"))


def described_shifts(report: Report) -> list[dict[str, Any]]:
    patterns = {pattern["id"]: pattern for pattern in report["patterns"]}
    return [
        {
            **shift,
            "text": shift_text(report, shift),
            "is_worse": is_worse(shift),
            "patterns": [patterns[key] for key in shift["pattern_ids"]],
        }
        for shift in report["shifts"]
    ]
