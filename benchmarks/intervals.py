"""How often a pass rate's 95% interval holds the true rate, and how wide it is.

python -m benchmarks.intervals [--campaigns N] [--seed N]

The true rate is that of all the cases from which a campaign's cases are drawn.
"""

import argparse
from dataclasses import dataclass

import numpy as np

from campaigns.reporting.intervals import rate_interval, wilson

CAMPAIGNS, SEED = 4000, 20_000


@dataclass(frozen=True)
class Design:
    cases: int
    repeats: int
    # The share of cases that never pass.
    broken: float = 0
    # The other cases' mean chance of passing.
    odds: float = 1
    # How alike those chances are: the sum of a beta distribution's parameters, or None for equal.
    likeness: float | None = None
    # Each case is played from once up to its repeats, by chance.
    uneven: bool = False

    @property
    def true_rate(self) -> float:
        return (1 - self.broken) * self.odds


DESIGNS = {
    "30 cases x 1, at 90%": Design(30, 1, odds=0.9),
    "500 cases x 1, at 80%": Design(500, 1, odds=0.8),
    "10 x 48, 8% broken": Design(10, 48, broken=0.08),
    "10 x 48, 8% broken, 1% flaky": Design(10, 48, broken=0.08, odds=0.99),
    "10 x 48, 8% broken, 10% flaky": Design(10, 48, broken=0.08, odds=0.9),
    "50 x 48, 8% broken, 1% flaky": Design(50, 48, broken=0.08, odds=0.99),
    "10 x 48, all alike at 90%": Design(10, 48, odds=0.9),
    "5 x 70, mixed at 75%": Design(5, 70, odds=0.75, likeness=2),
    "48 x 5, mixed at 75%": Design(48, 5, odds=0.75, likeness=2),
    "48 x 1 to 20, mixed at 75%": Design(48, 20, odds=0.75, likeness=2, uneven=True),
    "500 x 10, mixed at 75%": Design(500, 10, odds=0.75, likeness=2),
}


def both_intervals(chance: np.random.Generator, design: Design) -> list[list[float]]:
    """Of one simulated campaign: ours, and Wilson's as if every run were independent."""
    odds = np.full(design.cases, design.odds, float)
    if design.likeness:
        odds = chance.beta(odds * design.likeness, (1 - odds) * design.likeness)
    odds[chance.random(design.cases) < design.broken] = 0
    trials = np.full(design.cases, design.repeats)
    if design.uneven:
        trials = chance.integers(1, trials + 1)
    hits = chance.binomial(trials, odds)
    return [rate_interval(trials, hits), wilson(hits.sum() / trials.sum(), trials.sum())]


def intervals(campaigns: int = CAMPAIGNS, seed: int = SEED) -> None:
    print(f"{f'{campaigns:,} campaigns each':<32}{'Yanpan':>18}{'Wilson on runs':>18}")
    print(" " * 32 + f"{'covers':>10}{'width':>8}" * 2)
    for index, (name, design) in enumerate(DESIGNS.items()):
        chance = np.random.default_rng(seed + index)
        low, high = np.array([both_intervals(chance, design) for _ in range(campaigns)]).T
        covers = ((low <= design.true_rate) & (design.true_rate <= high)).mean(axis=1)
        figures = zip(covers, (high - low).mean(axis=1), strict=True)
        print(f"  {name:<30}" + "".join(f"{share:10.1%}{width:8.1%}" for share, width in figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--campaigns", type=int, default=CAMPAIGNS)
    parser.add_argument("--seed", type=int, default=SEED)
    intervals(**vars(parser.parse_args()))
