"""Compares simulated campaigns, and counts the false verdicts and the regressions found.

python -m benchmarks.comparisons [--pairs N] [--seed N]
"""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from campaigns.reporting.comparison.changes import Verdict, find_changes
from campaigns.reporting.comparison.differences import difference
from campaigns.reporting.comparison.pairing import Case, Counts, joined, stratify

PAIRS, SEED = 1000, 20_000

# Each draws the cases' chances of passing.
ODDS: dict[str, Callable[[np.random.Generator, int], NDArray[np.float64]]] = {
    "mixed": lambda chance, cases: chance.beta(1.5, 0.5, cases),
    "steady": lambda chance, cases: (chance.random(cases) < 0.8).astype(float),
    "coin": lambda _chance, cases: np.full(cases, 0.5),
    "good": lambda _chance, cases: np.full(cases, 0.9),
    "few broken": lambda chance, cases: np.where(chance.random(cases) < 0.08, 0, 0.95),
}


@dataclass(frozen=True)
class Design:
    cases: int = 48
    scenarios: int = 4
    repeats: int = 5
    new_repeats: int | None = None
    # The base plays only so many of the cases.
    base_cases: int | None = None
    # Each case is played from once up to its repeats, by chance.
    uneven: bool = False
    odds: str = "mixed"
    # The share of cases that the new side replaces with others of the same kind.
    replaced: float = 0
    # The new side plays a fifth of the cases of the easy scenarios, and the base of the hard ones.
    remixed: bool = False
    # Two variants, one half as good, whose shares of the repeats differ between the sides.
    variants: bool = False
    error_rates: tuple[float, float] = (0, 0)
    # The share of its passes that the new side loses: everywhere, and in the first scenario.
    loss: float = 0
    scenario_loss: float = 0
    # Cases that go from always passing to never, and the other way.
    broken: int = 0
    mended: int = 0


SAME = {
    "5 cases x 1": Design(5, 1, 1),
    "5 cases x 70": Design(5, 1, 70),
    "16 cases x 70": Design(16, repeats=70),
    "48 cases x 5": Design(),
    "50 cases x 5, all coin tosses": Design(50, odds="coin"),
    "200 cases x 1": Design(200, repeats=1),
    "2,000 cases x 1, one scenario": Design(2000, 1, 1),
    "2,000 cases x 3, 50 scenarios": Design(2000, 50, 3),
    "48 cases, x 20 and x 2": Design(repeats=20, new_repeats=2),
    "48 cases x 1 to 20": Design(repeats=20, uneven=True),
    "48 cases x 20, 3% errors": Design(repeats=20, error_rates=(0.03, 0.03)),
    "two variants in other shares": Design(repeats=10, variants=True),
    "200 cases x 5, 30% replaced": Design(200, replaced=0.3),
    "unpaired, 5 cases x 70": Design(5, 1, 70, replaced=1),
    "unpaired, 48 cases x 5": Design(replaced=1),
    "unpaired, 30 x 48, a few broken": Design(30, 1, 48, odds="few broken", replaced=1),
    "unpaired, 25 x 70 and 1,000 x 5, likewise": Design(
        1000, 1, 70, 5, base_cases=25, odds="few broken", replaced=1
    ),
    "unpaired, 400 cases x 20, one scenario": Design(400, 1, 20, replaced=1),
    "unpaired, x 1 and x 20, 50 scenarios": Design(500, 50, 1, 20, replaced=1),
    "unpaired, 2,000 x 1, other mix": Design(2000, 4, 1, replaced=1, remixed=True),
    "unpaired, 500 x 10, other mix": Design(500, 10, 10, replaced=1, remixed=True),
}
WORSE = {
    "3 of 50 x 5 broke, others steady": Design(50, odds="steady", broken=3),
    "3 of 50 x 5 broke, others mixed": Design(50, broken=3),
    "3 of 50 x 5 broke, others coin tosses": Design(50, odds="coin", broken=3),
    "3 of 50 x 5 broke, 3 mended": Design(50, 1, broken=3, mended=3),
    "3 of 50 x 5 broke, 10 mended": Design(50, 1, broken=3, mended=10),
    "2 of 50 x 5 broke": Design(50, broken=2),
    "1 of 50 x 5 broke": Design(50, broken=1),
    "1 of 50 x 10 broke": Design(50, repeats=10, broken=1),
    "3 of 50 x 3 broke": Design(50, repeats=3, broken=3),
    "3 of 500 x 5 broke": Design(500, broken=3),
    "8 of 50 x 1 broke, others steady": Design(50, repeats=1, odds="steady", broken=8),
    "15 points worse, 48 cases x 5": Design(loss=0.2),
    "15 points worse, 200 cases x 1": Design(200, repeats=1, loss=0.2),
    "1 of 20 scenarios halved, 400 x 3": Design(400, 20, 3, scenario_loss=0.5),
    "errors from 1% to 8%, 48 cases x 10": Design(repeats=10, error_rates=(0.01, 0.08)),
    "unpaired, 15 points worse, 200 x 5": Design(200, replaced=1, loss=0.2),
    "unpaired, 10% worse, other mix": Design(4000, 4, 1, replaced=1, remixed=True, loss=0.1),
}


@dataclass(frozen=True)
class PlantedSide:
    passes: Counts
    answers: Counts


def planted_pair(chance: np.random.Generator, design: Design) -> tuple[PlantedSide, PlantedSide]:
    numbers = np.arange(design.cases)
    odds = ODDS[design.odds](chance, design.cases)
    is_replaced = chance.random(design.cases) < design.replaced
    later = np.where(is_replaced, ODDS[design.odds](chance, design.cases), odds) * (1 - design.loss)
    later[numbers % design.scenarios == 0] *= 1 - design.scenario_loss
    broken, mended = slice(design.broken), slice(design.broken, design.broken + design.mended)
    odds[broken], later[broken], odds[mended], later[mended] = 1, 0, 0, 1
    return (
        _played(chance, design, odds, numbers, is_new=False),
        _played(chance, design, later, numbers + design.cases * is_replaced, is_new=True),
    )


def _played(
    chance: np.random.Generator,
    design: Design,
    odds: NDArray[np.float64],
    names: NDArray[np.int64],
    *,
    is_new: bool,
) -> PlantedSide:
    scenarios = np.arange(design.cases) % design.scenarios
    repeats = np.full(design.cases, (is_new and design.new_repeats) or design.repeats)
    if design.uneven:
        repeats = chance.integers(1, repeats + 1)
    if design.base_cases and not is_new:
        repeats[design.base_cases :] = 0
    if design.remixed:
        is_hard = scenarios % 2 == 1
        odds = np.where(is_hard, odds * 0.6, odds)
        repeats = repeats * ((is_hard == is_new) | (chance.random(design.cases) < 0.2))
    variants = {"": (odds, repeats)}
    if design.variants:
        weak = repeats * (4 if is_new else 1) // 5
        variants = {"strong": (odds, repeats - weak), "weak": (odds / 2, weak)}
    side = PlantedSide({}, {})
    for variant, (chances, trials) in variants.items():
        answered = chance.binomial(trials, 1 - design.error_rates[is_new])
        columns = np.column_stack(
            [scenarios, names, trials, answered, chance.binomial(answered, chances)]
        )
        for scenario, name, played, answers, passes in columns[trials > 0].tolist():
            case = Case(f"s{scenario}", variant, f"c{name}")
            side.passes[case] = played, passes
            if any(design.error_rates):
                side.answers[case] = played, answers
    return side


def verdicts(design: Design, pairs: int, seed: int) -> Counter[str]:
    """How often each verdict is given, and under "covered" how often the interval holds zero."""
    chance, found = np.random.default_rng(seed), Counter[str]()
    for _pair in range(pairs):
        base, new = planted_pair(chance, design)
        passes = stratify(base.passes, new.passes)
        found[find_changes(passes, stratify(base.answers, new.answers)).verdict] += 1
        moved = difference(joined(stratum.compared for stratum in passes))
        found["covered"] += moved is not None and moved.interval[0] <= 0 <= moved.interval[1]
    return found


def comparisons(pairs: int = PAIRS, seed: int = SEED) -> None:
    print(
        f"{f'The same agent, {pairs:,} pairs each':<45}regressed  improved  either  0 in interval"
    )
    for index, (name, design) in enumerate(SAME.items()):
        found = verdicts(design, pairs, seed + index)
        worse, better = found[Verdict.REGRESSED] / pairs, found[Verdict.IMPROVED] / pairs
        covered = found["covered"] / pairs
        print(f"  {name:<43}{worse:9.1%}{better:10.1%}{worse + better:8.1%}{covered:15.1%}")
    print(f"{f'A worse agent, {pairs:,} pairs each':<45}regressed  improved")
    for index, (name, design) in enumerate(WORSE.items(), len(SAME)):
        found = verdicts(design, pairs, seed + index)
        worse, better = found[Verdict.REGRESSED] / pairs, found[Verdict.IMPROVED] / pairs
        print(f"  {name:<43}{worse:9.1%}{better:10.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--pairs", type=int, default=PAIRS)
    parser.add_argument("--seed", type=int, default=SEED)
    comparisons(**vars(parser.parse_args()))
