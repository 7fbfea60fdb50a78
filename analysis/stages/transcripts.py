"""A failed conversation, shortened around the turn at which it failed."""

from dataclasses import dataclass
from typing import Any

from analysis.stages.facts import Example
from campaigns.models import Turn
from campaigns.runs.conversation import Step, steps_of
from config.lib.text import middle_cut, one_line, shorten


@dataclass(frozen=True)
class Detail:
    turns_before: int
    turns_after: int
    steps: int
    characters: int
    patterns: int


# From the most to the least. The last has no transcript at all.
DETAILS = [
    Detail(turns_before=3, turns_after=1, steps=6, characters=800, patterns=40),
    Detail(turns_before=2, turns_after=1, steps=4, characters=400, patterns=40),
    Detail(turns_before=1, turns_after=0, steps=3, characters=250, patterns=25),
    Detail(turns_before=0, turns_after=0, steps=2, characters=120, patterns=12),
    Detail(turns_before=0, turns_after=0, steps=0, characters=0, patterns=3),
]
MIN_REASON = 80
GLIMPSE_CHARACTERS = 100


def conversation(example: Example, detail: Detail) -> dict[str, Any]:
    run, focus = example.run, example.failing_turn
    turns = list(run.turns.all())
    window = range(focus - detail.turns_before, focus + detail.turns_after + 1)
    # The opening turn says what the user came for.
    opening = 1 if detail.turns_before else None
    shown = [t for t in turns if detail.characters and (t.number in window or t.number == opening)]
    entry = {
        "run_id": str(run.pk),
        "case": shorten(run.case_name, MIN_REASON),
        "variant": shorten(run.variant, MIN_REASON),
        "status": run.status,
        "pattern_id": run.pattern_id,
        "reason": shorten(run.reason, max(detail.characters, MIN_REASON)),
        "user_goal": middle_cut(example.goal, detail.characters),
        "failing_turn": run.failure_turn,
        "turns": [_turn(turn, detail, run.failure_label) for turn in shown],
        "turns_left_out": len(turns) - len(shown),
    }
    return without_empty(entry)


def glimpse(example: Example, detail: Detail) -> dict[str, Any]:
    """One line, for a pattern that has no full conversation."""
    turn, length = example.run.telling_turn(), min(detail.characters, GLIMPSE_CHARACTERS)
    return without_empty(
        {
            "run_id": str(example.run.pk),
            "pattern_id": example.run.pattern_id,
            "variant": shorten(example.run.variant, MIN_REASON),
            "reason": shorten(one_line(example.run.reason), MIN_REASON + length),
            "user": middle_cut(one_line(turn.user or ""), length // 2) if turn else "",
            "agent": middle_cut(one_line(turn.reply or ""), length) if turn else "",
        }
    )


def without_empty(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if value}


def _turn(turn: Turn, detail: Detail, failure_label: str) -> dict[str, Any]:
    calls = [step for step in steps_of(turn) if step.tool]
    # Keep the calls that the failure names, then the latest.
    ranked = sorted(range(len(calls)), key=lambda i: (calls[i].tool not in failure_label, -i))
    kept = sorted(ranked[: detail.steps])
    return without_empty(
        {
            "turn": turn.number,
            "user": middle_cut(turn.user or "", detail.characters),
            "tool_calls": [_call(calls[index], detail) for index in kept],
            "tool_calls_left_out": len(calls) - len(kept),
            "agent": middle_cut(turn.reply or "", detail.characters),
        }
    )


def _call(step: Step, detail: Detail) -> dict[str, str]:
    return {
        "tool": shorten(step.tool, MIN_REASON),
        "arguments": shorten(step.arguments, detail.characters),
        "result": shorten(step.text or "", detail.characters // 2),
    }
