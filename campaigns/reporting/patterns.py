"""Failures of one kind, grouped by code."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.translation import gettext as _

from campaigns.vocabulary import FailureKind, RunStatus
from config.text import one_line, shorten

MAX_PATTERNS = 500
LABEL_LENGTH = 120

# Order numbers and request ids. Shorter numbers, such as an HTTP status, tell kinds apart.
_IDENTIFIER = re.compile(r"[a-z0-9_-]*\d{5}[a-z0-9_-]*")


class FailedRun(NamedTuple):
    id: int
    scenario_id: int
    case: str
    status: str
    reason: str
    kind: str
    label: str


@dataclass
class Pattern:
    id: str
    kind: str
    label: str
    runs: list[FailedRun]


def find_patterns(failures: Iterable[FailedRun]) -> list[Pattern]:
    """Every failure in exactly one pattern, the largest pattern first."""
    grouped: dict[tuple[str, str], list[FailedRun]] = defaultdict(list)
    for run in failures:
        grouped[_kind(run), run.label or _wording(run.reason)].append(run)
    ranked = sorted(grouped.items(), key=lambda item: -len(item[1]))
    patterns = [
        Pattern(_id(kind, text), kind, _label(runs[0]), runs)
        for (kind, text), runs in ranked[:MAX_PATTERNS]
    ]
    if rest := [run for _key, runs in ranked[MAX_PATTERNS:] for run in runs]:
        label = _("Other reasons, each of them rare")
        patterns.append(Pattern(_id("", ""), FailureKind.UNEXPLAINED.value, label, rest))
    return patterns


def typical(runs: list[FailedRun], count: int) -> list[FailedRun]:
    """Examples from as many different cases as there are."""
    firsts: dict[object, FailedRun] = {}
    for run in runs:
        firsts.setdefault((run.scenario_id, run.case or run.id), run)
        if len(firsts) == count:
            break
    return list(dict.fromkeys([*firsts.values(), *runs[:count]]))[:count]


def _kind(run: FailedRun) -> str:
    if run.kind:
        return run.kind
    if run.status == RunStatus.ERRORED:
        return FailureKind.ERROR.value
    return (FailureKind.WRONG_ANSWER if run.reason.strip() else FailureKind.UNEXPLAINED).value


def _wording(reason: str) -> str:
    text = unicodedata.normalize("NFKC", reason[:1000]).casefold()
    return one_line(_IDENTIFIER.sub("#", text)).rstrip(".。!")


def _label(run: FailedRun) -> str:
    if text := run.label or one_line(run.reason):
        return shorten(text, LABEL_LENGTH)
    return (
        _("Errored, no reason given") if run.status == RunStatus.ERRORED else _("No reason given")
    )


def _id(kind: str, text: str) -> str:
    """From the content, so that a pattern keeps its id when the report is built again."""
    return "p" + hashlib.sha256(f"{kind}:{text}".encode()).hexdigest()[:10]
