"""Which of a scenario's failures stage one gets to see."""

from itertools import pairwise

from analysis.inputs.examples import Example
from analysis.inputs.facts import Facts, in_turns
from campaigns.vocabulary import FailureKind

MOST_PATTERNS = 40
# Of failures with no reason, this many are shown, since no pattern can stand for them.
UNEXPLAINED_SHOWN = 12


def candidates(facts: Facts, scenario_id: str) -> list[str]:
    """The runs to load before choosing."""
    entries = facts.patterns_in(scenario_id)[:MOST_PATTERNS]
    return [run_id for entry in entries for run_id in entry["run_ids"]]


def choose(facts: Facts, scenario_id: str, loaded: dict[str, Example]) -> list[Example]:
    """The most telling first: one of each pattern, then a second of each."""
    lists = []
    for entry in facts.patterns_in(scenario_id)[:MOST_PATTERNS]:
        ids = [run_id for run_id in entry["run_ids"] if run_id in loaded]
        unexplained = _is_unexplained(facts, entry["pattern_id"])
        lists.append(_most_different(ids, loaded) if unexplained else ids)
    return [loaded[key] for key in dict.fromkeys(in_turns(lists))]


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
