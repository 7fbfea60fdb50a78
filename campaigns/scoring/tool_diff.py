"""Why a run failed, worked out from the calls that it should have made and those that it made."""

import json
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from campaigns.runs.records import CheckResult, Failure
from campaigns.vocabulary import FailureKind
from config.lib.text import shorten, storable


@dataclass(frozen=True, eq=False)
class Call:
    tool: str
    arguments: dict[str, Any]
    turn: int | None = None
    # The tool's own error. Such a call changed nothing.
    error: str = ""


@dataclass(frozen=True)
class Finding:
    kind: FailureKind
    label: str
    detail: str = ""
    turn: int | None = None

    def as_check(self) -> CheckResult:
        return CheckResult(name=self.label, passed=False, reason=self.detail, turn=self.turn)

    def as_failure(self) -> Failure:
        return Failure(kind=self.kind, label=shorten(self.label, 200), turn=self.turn)

    def __str__(self) -> str:
        parts = {"label": self.label, "detail": self.detail}
        return _("%(label)s: %(detail)s") % parts if self.detail else self.label


def parse_arguments(text: str) -> dict[str, Any]:
    try:
        arguments = storable(json.loads(text))
    except (ValueError, RecursionError):
        return {}
    return arguments if isinstance(arguments, dict) else {}


def compare_calls(expected: list[Call], made: list[Call]) -> list[Finding]:
    """The differences, likeliest cause first: what went wrong earliest, then what never came."""
    missing, extra = list(expected), [call for call in made if not call.error]
    # Closest pairs first, so that one wrong call among several right ones pairs with its own.
    pairs = [(differing_arguments(e, m), e, m) for e in missing for m in extra if e.tool == m.tool]
    findings = []
    for names, wanted, call in sorted(pairs, key=lambda pair: len(pair[0])):
        if wanted in missing and call in extra:
            missing.remove(wanted)
            extra.remove(call)
            if names:
                findings.append(_wrong_argument(names, wanted, call))

    for call in extra:
        label = _("Called %s when it should not have") % call.tool
        detail = _("called with %s") % _gist(call)
        findings.append(Finding(FailureKind.UNEXPECTED_CALL, label, detail, call.turn))
    rejected = {call.tool: call for call in made if call.error}
    for wanted in missing:
        if attempt := rejected.pop(wanted.tool, None):
            label = _("%s returned an error and was never completed") % wanted.tool
            findings.append(Finding(FailureKind.REJECTED_CALL, label, attempt.error, attempt.turn))
        else:
            label = _("Did not call %s") % wanted.tool
            detail = _("expected a call with %s") % _gist(wanted)
            findings.append(Finding(FailureKind.MISSING_CALL, label, detail))
    return sorted(findings, key=lambda finding: (finding.turn is None, finding.turn or 0))


def _wrong_argument(names: list[str], wanted: Call, call: Call) -> Finding:
    differences = [_first_difference(n, wanted.arguments[n], call.arguments.get(n)) for n in names]
    detail = "; ".join(
        _("%(name)s should be %(expected)s, was %(actual)s")
        % {"name": path, "expected": _shown(expected), "actual": _shown(actual)}
        for path, expected, actual in filter(None, differences)
    )
    # The first names the pattern: later ones, such as a payment, tend to follow from it.
    label = _("Wrong argument %(name)s in %(tool)s") % {"name": names[0], "tool": call.tool}
    return Finding(FailureKind.WRONG_ARGUMENT, label, detail, call.turn)


def differing_arguments(wanted: Call, call: Call) -> list[str]:
    return [
        name
        for name, value in wanted.arguments.items()
        if _first_difference(name, value, call.arguments.get(name))
    ]


def _first_difference(path: str, expected: Any, actual: Any) -> tuple[str, Any, Any] | None:
    """Keys that were not asked for, such as a flight's price, make no difference."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        inner = (_first_difference(f"{path}.{k}", v, actual.get(k)) for k, v in expected.items())
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        inner = (_first_difference(f"{path}[{i}]", v, actual[i]) for i, v in enumerate(expected))
    else:
        is_equal = expected == actual and isinstance(expected, bool) == isinstance(actual, bool)
        return None if is_equal else (path, expected, actual)
    return next(filter(None, inner), None)


def _gist(call: Call) -> str:
    """The plain arguments, which say what the call was about. Lists would bury them."""
    plain = [f"{k}={v}" for k, v in call.arguments.items() if not isinstance(v, list | dict)]
    return shorten(", ".join(plain), 160) or _shown(call.arguments)


def _shown(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False, separators=(", ", ": ")), 160)
