"""Which of a scenario's failures a model gets to see."""

from itertools import pairwise

from analysis.stages.facts import Example, Facts, in_turns
from analysis.stages.transcripts import DETAILS
from campaigns.vocabulary import FailureKind

CONVERSATIONS = 3
# Of failures with no reason, this many are shown, since no pattern can stand for them.
UNEXPLAINED_SHOWN = 12


def candidates(facts: Facts, scenario_id: str) -> list[str]:
    """The runs to load before choosing."""
    entries = facts.patterns_in(scenario_id)[: DETAILS[0].patterns]
    few = len(entries) < CONVERSATIONS
    return [
        run_id
        for entry in entries
        for run_id in (
            entry["run_ids"]
            if few or _is_unexplained(facts, entry["pattern_id"])
            else entry["run_ids"][:1]
        )
    ]


def choose(
    facts: Facts, scenario_id: str, loaded: dict[str, Example]
) -> tuple[list[Example], list[Example]]:
    """The full conversations, from different patterns while there are any, and the one-liners."""
    lists, glimpsed = [], set[str]()
    for entry in facts.patterns_in(scenario_id)[: DETAILS[0].patterns]:
        ids = [run_id for run_id in entry["run_ids"] if run_id in loaded]
        unexplained = _is_unexplained(facts, entry["pattern_id"])
        lists.append(_most_different(ids, loaded) if unexplained else ids)
        glimpsed.update(lists[-1] if unexplained else ids[:1])
    ordered = in_turns(lists)
    further = [run_id for run_id in ordered[CONVERSATIONS:] if run_id in glimpsed]
    return [loaded[key] for key in ordered[:CONVERSATIONS]], [loaded[key] for key in further]


def _is_unexplained(facts: Facts, pattern_id: str) -> bool:
    return bool(facts.patterns[pattern_id]["kind"] == FailureKind.UNEXPLAINED)


def _most_different(ids: list[str], loaded: dict[str, Example]) -> list[str]:
    """Each next one is the least like any that is chosen already."""

    def pairs(run_id: str) -> set[tuple[str, str]]:
        turn = loaded[run_id].run.telling_turn()
        return set(
            pairwise(f"{(turn.user or '')[:150]} {(turn.reply or '')[:300]}" if turn else "")
        )

    waiting, chosen = {run_id: pairs(run_id) for run_id in ids}, list[str]()
    likeness = dict.fromkeys(ids, 0.0)
    while waiting and len(chosen) < UNEXPLAINED_SHOWN:
        chosen.append(min(waiting, key=likeness.__getitem__))
        latest = waiting.pop(chosen[-1])
        for run_id, own in waiting.items():
            likeness[run_id] = max(likeness[run_id], len(own & latest) / (len(own | latest) or 1))
    return chosen
