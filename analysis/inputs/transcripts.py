"""A run as a model sees it: whole, cut to fit, or in a few lines."""

import json
from collections.abc import Iterator
from typing import Any

from analysis.inputs.examples import Example, field_of
from campaigns.models import Turn
from campaigns.runs.conversation import Step, steps_of
from config.lib.text import middle_cut, one_line, shorten

Json = dict[str, Any]

# What the runs of one agent have in common. A prompt has it once, and first.
SHARED = ("system_prompt", "tool_definitions")
# In a cut run, the characters left to each tool result. Other text keeps four times as many.
_LIMITS = (16_000, 8000, 4000, 2000, 1000, 500, 250, 120, 60)
_BULKY = ("result", "thinking", "retrieved_passages", "tool_definitions")
_IDS = ("run_id", "pattern_id")
_NAME_LENGTH = 80


def without_empty(entry: Json) -> Json:
    return {key: value for key, value in entry.items() if value}


def whole(example: Example) -> Json:
    run = example.run
    failed = [check for check in run.checks or () if check["passed"] is False]
    is_in_checks = failed and all(
        any(c["name"] in line or line in c["reason"] for c in failed)
        for line in run.reason.splitlines()
    )
    keys = ("name", "reason", "turn", "rubric", "reference", "critical")
    return without_empty(
        {
            "system_prompt": example.system_prompt,
            "tool_definitions": example.tools,
            "run_id": example.id,
            "case": run.case_name,
            "variant": run.variant,
            "user_goal": example.goal,
            "turns": [_turn(turn) for turn in run.turns.all()],
            "retrieved_passages": field_of(run.metadata, "passages"),
            "user_feedback": field_of(run.metadata, "feedback"),
            "expected": field_of(run.metadata, "expected"),
            "failed_checks": [without_empty({key: c.get(key) for key in keys}) for c in failed],
            "reason": "" if is_in_checks or run.status == "unscored" else run.reason,
        }
    )


def ever_shorter(example: Example) -> Iterator[Json]:
    """First the whole run. Then tool results shrink, and last the turns far from the failure go."""
    yield (entry := whole(example))
    focus, turns = example.failing_turn, entry.get("turns", [])
    # The opening says what the user came for.
    ranked = sorted(
        turns, key=lambda turn: (turn["turn"] not in (focus, 1), abs(turn["turn"] - focus))
    )
    kept = len(turns)
    while True:
        shown = sorted(ranked[:kept], key=lambda turn: turn["turn"])
        for limit in _LIMITS if kept <= 2 else _LIMITS[:-2]:
            cut = [_cut(turn, limit * (4 if turn["turn"] == focus else 1)) for turn in shown]
            rest = _cut({**entry, "turns": None}, limit * 4)
            left_out = len(turns) - kept
            yield without_empty(rest | {"turns": cut, "turns_left_out": left_out, "cut": True})
        if kept <= 2:
            break
        kept = kept * 2 // 3
    yield without_empty(
        {"run_id": example.id, "reason": shorten(example.run.reason, 80), "cut": True}
    )


def brief(example: Example, characters: int) -> Json:
    """Its reason, and the turn at which it failed."""
    run, turn = example.run, example.run.telling_turn()
    opening = next(iter(run.turns.all()), None)
    calls = [step for step in steps_of(turn) if step.tool] if turn else []

    def short(text: str | None, share: float = 1) -> str:
        return middle_cut(one_line(text or ""), int(characters * share))

    every_call = [step.tool for t in run.turns.all() for step in steps_of(t) if step.tool]
    return without_empty(
        {
            "run_id": example.id,
            "case": shorten(run.case_name, _NAME_LENGTH),
            "variant": shorten(run.variant, _NAME_LENGTH),
            "reason": short(run.reason, 1.5),
            "expected": short(str(field_of(run.metadata, "expected") or ""), 0.5),
            "opening": short(opening.user, 0.5) if opening and opening is not turn else "",
            "user": short(turn.user, 0.5) if turn else "",
            "calls": [
                f"{c.tool} {short(c.arguments, 0.5)} → {short(c.text, 0.3)}" for c in calls[-3:]
            ],
            "agent": short(turn.reply) if turn else "",
            "all_calls": short(" ".join(every_call)) if len(every_call) > len(calls[-3:]) else "",
        }
    )


def with_shared_first(key: str, entries: list[Json], **between: Any) -> Json:
    """Evidence that has the runs under `key`. A provider's prompt cache holds a common start."""
    shared = {
        name: entries[0][name]
        for name in SHARED
        if entries and name in entries[0] and all(e.get(name) == entries[0][name] for e in entries)
    }
    own = [{name: value for name, value in e.items() if name not in shared} for e in entries]
    return {**shared, **between, key: own}


def _turn(turn: Turn) -> Json:
    return without_empty(
        {
            "turn": turn.number,
            "system": turn.system if turn.number > 1 else "",
            "user": turn.user,
            "thinking": turn.thinking,
            "steps": [_step(step) for step in steps_of(turn)],
            "retrieved_passages": turn.contexts,
        }
    ) | ({} if turn.reply is None else {"agent": turn.reply})


def _step(step: Step) -> Json:
    if not step.tool:
        return {"agent" if step.role == "assistant" else step.role: step.text}
    caller = "user_called" if step.role == "user_action" else "tool"
    return {caller: step.tool, "arguments": step.arguments, "result": step.text}


def _cut(value: Any, limit: int, key: str = "") -> Any:
    if key in _BULKY and value:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return middle_cut(text, limit) if len(text) > limit else value
    if isinstance(value, dict):
        return {name: _cut(item, limit, name) for name, item in value.items()}
    if isinstance(value, list):
        # A turn may have hundreds of calls. Its first and last say the most.
        half = max(limit // 60, 2)
        kept = value if len(value) <= 2 * half else [*value[:half], "…", *value[-half:]]
        return [_cut(item, limit) for item in kept]
    return middle_cut(value, 4 * limit) if isinstance(value, str) and key not in _IDS else value
