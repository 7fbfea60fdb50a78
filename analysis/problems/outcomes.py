"""What a later campaign proves about a problem. Missing evidence is never a fix."""

import math
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto

from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext
from typing_extensions import TypedDict

from campaigns.reporting.gates import is_thinly_scored

# A fault that is still there may go unseen only this often.
CHANCE_TO_MISS = 0.05


class Outcome(models.TextChoices):
    RUNNING = "running", gettext_lazy("Running")
    SEEN = "seen", gettext_lazy("Seen")
    REPRODUCED = "reproduced", gettext_lazy("Reproduced")
    FLAKY = "flaky", gettext_lazy("Flaky")
    PARTLY_FIXED = "partly_fixed", gettext_lazy("Partly fixed")
    FIXED = "fixed", gettext_lazy("Fixed")
    INCOMPLETE = "incomplete", gettext_lazy("Some of its cases were not played")
    NO_ANSWER = "no_answer", gettext_lazy("Some of its cases got no answer")
    CONTROLS_FAILED = "controls_failed", gettext_lazy("Cases that used to pass now fail")
    UNCHECKED = "unchecked", gettext_lazy("No check here can see it")
    FAILS_OTHERWISE = "fails_otherwise", gettext_lazy("Its cases fail in another way")
    TOO_FEW = "too_few", gettext_lazy("Too few runs to tell")
    UNKNOWN = "unknown", gettext_lazy("No verdict")


class Sign(Enum):
    """What one run of an affected case says about the problem."""

    SHOWN = auto()
    CLEAN = auto()
    # The check that saw the problem holds, and one that used to hold does not.
    CLEAN_BUT_BROKEN = auto()
    # It failed, and nothing says whether the problem is among the causes.
    OTHER_FAILURE = auto()
    NO_ANSWER = auto()
    UNSCORED = auto()
    UNCHECKED = auto()


class Counts(TypedDict):
    failed: int
    runs: int
    cases: int
    cases_played: int
    cases_failed: int
    controls: int
    controls_passed: int


@dataclass
class Replay:
    """One affected case: how often it showed the problem, and what its later runs say."""

    shown: int
    played: int
    signs: Counter[Sign] = field(default_factory=Counter)

    @property
    def clean(self) -> int:
        return self.signs[Sign.CLEAN] + self.signs[Sign.CLEAN_BUT_BROKEN]

    @property
    def miss_once(self) -> float:
        return 1 - self.shown / self.played

    @property
    def runs_needed(self) -> int:
        """For this case alone to prove a fix."""
        return math.ceil(math.log(CHANCE_TO_MISS, self.miss_once)) if self.miss_once else 1


def is_proof(cases: list[Replay]) -> bool:
    """Each was played often enough for itself, or as often as before and enough with the rest."""
    if not cases or any(case.clean < min(case.played, case.runs_needed) for case in cases):
        return False
    return math.prod(case.miss_once**case.clean for case in cases) <= CHANCE_TO_MISS


def judged(
    cases: list[Replay], *, shown_runs: int, controls: Counter[bool], is_completed: bool
) -> tuple[Outcome, Counts]:
    """`shown_runs` includes other cases' runs. `controls` counts their runs by passing."""
    signs = sum((case.signs for case in cases), Counter[Sign]())
    decided = signs.total() - signs[Sign.NO_ANSWER] - signs[Sign.UNSCORED]
    counts: Counts = {
        "failed": shown_runs,
        "runs": decided + shown_runs - signs[Sign.SHOWN],
        "cases": len(cases),
        "cases_played": sum(bool(case.signs) for case in cases),
        "cases_failed": sum(Sign.SHOWN in case.signs for case in cases),
        "controls": controls.total(),
        "controls_passed": controls[True],
    }
    are_controls_broken = controls[False] > controls[True]
    if shown_runs:
        gone = [case for case in cases if case.clean and Sign.SHOWN not in case.signs]
        if not cases:
            return Outcome.SEEN, counts
        if is_proof(gone) and not are_controls_broken:
            return Outcome.PARTLY_FIXED, counts
        return Outcome.REPRODUCED if 2 * shown_runs >= counts["runs"] else Outcome.FLAKY, counts
    obstacles = {
        Outcome.INCOMPLETE: counts["cases_played"] < len(cases),
        Outcome.NO_ANSWER: any(case.signs.keys() == {Sign.NO_ANSWER} for case in cases),
        Outcome.CONTROLS_FAILED: are_controls_broken,
        Outcome.UNCHECKED: Sign.UNCHECKED in signs,
        Outcome.UNKNOWN: is_thinly_scored({"runs": signs.total(), "scored": decided})
        or any(case.signs.keys() <= {Sign.NO_ANSWER, Sign.UNSCORED} for case in cases),
        # With no controls, nothing else would show that the agent has merely stopped working.
        Outcome.FAILS_OTHERWISE: Sign.OTHER_FAILURE in signs
        or (Sign.CLEAN_BUT_BROKEN in signs and not controls),
        Outcome.TOO_FEW: not is_proof(cases),
    }
    if not (cases and is_completed):
        return Outcome.UNKNOWN, counts
    return next((name for name, holds in obstacles.items() if holds), Outcome.FIXED), counts


def outcome_text(outcome: str, counts: Counts) -> str:
    parts = []
    if counts["cases"] and (counts["runs"] or counts["failed"]):
        text = ngettext(
            "%(failed)d of %(runs)d run shows it",
            "%(failed)d of %(runs)d runs show it",
            counts["runs"],
        )
        parts.append(text % counts)
    if counts["cases"] > 1 and counts["cases_failed"]:
        parts.append(_("still in %(cases_failed)d of its %(cases)d cases") % counts)
    if counts["cases_played"] < counts["cases"]:
        parts.append(_("cases played: %(cases_played)d of %(cases)d") % counts)
    if counts["controls"]:
        parts.append(_("controls passed: %(controls_passed)d of %(controls)d") % counts)
    return " · ".join([str(Outcome(outcome).label), *parts])
