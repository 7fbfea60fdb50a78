"""What fell and what rose by more than noise. docs/comparing.md gives the method."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from itertools import compress
from typing import NamedTuple

import numpy as np

from campaigns.reporting.comparison.differences import difference, new_hits, new_hits_of_each
from campaigns.reporting.comparison.distributions import (
    adjusted_p_values,
    combined_p_value,
    surprise,
)
from campaigns.reporting.comparison.pairing import Case, Stratum, Tables, joined, swapped


class Verdict(StrEnum):
    IMPROVED = "improved"
    REGRESSED = "regressed"
    INCONCLUSIVE = "inconclusive"


class Basis(StrEnum):
    """What showed a change, from the gravest down."""

    CRITICAL = "critical"
    OVERALL = "overall"
    SCENARIOS = "scenarios"
    VARIANTS = "variants"
    UNMATCHED = "unmatched"
    CASES = "cases"
    AVAILABILITY = "availability"


# The chance of a false finding in each direction, for all tests together.
LEVEL = 0.02
# How the tests share it. A test that has nothing to look at leaves its share to the others.
SHARES = {Basis.OVERALL: 4, Basis.SCENARIOS: 3, Basis.CASES: 2, Basis.AVAILABILITY: 1}


class Finding(NamedTuple):
    """Where a change was found. None stands for all."""

    basis: Basis
    scenario: str | None = None
    variant: str | None = None
    case: str | None = None
    # False for a case that is only among the clearest of several that changed together.
    beyond_doubt: bool = True

    @classmethod
    def of_case(cls, basis: Basis, case: Case, *, beyond_doubt: bool = True) -> "Finding":
        return cls(basis, case.scenario, case.variant or None, str(case.name) or None, beyond_doubt)


@dataclass(frozen=True)
class Changes:
    falls: list[Finding]
    rises: list[Finding]

    @property
    def verdict(self) -> Verdict:
        if self.falls:
            return Verdict.REGRESSED
        return Verdict.IMPROVED if self.rises else Verdict.INCONCLUSIVE

    def verdict_on(self, part: Finding) -> Verdict:
        if part in self.falls:
            return Verdict.REGRESSED
        return Verdict.IMPROVED if part in self.rises else Verdict.INCONCLUSIVE


def find_changes(passes: list[Stratum], answers: list[Stratum]) -> Changes:
    """From the strata of the pass rate and those of availability."""
    whole, parts = joined(stratum.compared for stratum in passes), _parts(passes)
    pairs = joined(stratum.pairs for stratum in passes)
    is_repeated = pairs["trials"].sum(axis=1) > 2
    repeated = list(compress((case for s in passes for case in s.matched), is_repeated))
    availability = joined(stratum.compared for stratum in answers)
    in_use = {
        Basis.OVERALL: True,
        Basis.SCENARIOS: bool(parts),
        Basis.CASES: bool(repeated),
        Basis.AVAILABILITY: bool((availability["hits"] < availability["trials"]).any()),
    }
    unit = LEVEL / sum(share for basis, share in SHARES.items() if in_use[basis])
    levels = {basis: share * unit for basis, share in SHARES.items()}

    def falls(view: Callable[[Tables], Tables]) -> list[Finding]:
        families = {
            Basis.OVERALL: {Finding(Basis.OVERALL): whole},
            Basis.SCENARIOS: parts,
            Basis.AVAILABILITY: {Finding(Basis.AVAILABILITY): availability},
        }
        found = _fallen_cases(repeated, view(pairs[is_repeated]), levels[Basis.CASES])
        for basis, family in families.items():
            found += _fallen({part: view(t) for part, t in family.items()}, levels[basis])
        return sorted(found, key=lambda finding: list(Basis).index(finding.basis))

    # To replace failing cases with easy ones improves nothing.
    rises = [finding for finding in falls(swapped) if finding.basis != Basis.UNMATCHED]
    return Changes(falls(lambda tables: tables), rises)


def _parts(strata: list[Stratum]) -> dict[Finding, Tables]:
    """Every part that is tested by itself. A lone scenario or variant is the whole."""
    compared = [stratum for stratum in strata if len(stratum.compared)]
    by_scenario = len({stratum.scenario for stratum in compared}) > 1
    by_variant = len({stratum.variant for stratum in compared}) > 1
    parts: dict[Finding, list[Tables]] = defaultdict(list)
    for stratum in compared:
        scenario, variant = stratum.scenario, stratum.variant
        if by_scenario:
            parts[Finding(Basis.SCENARIOS, scenario)].append(stratum.compared)
        if by_variant:
            parts[Finding(Basis.VARIANTS, variant=variant)].append(stratum.compared)
        if by_scenario and by_variant:
            parts[Finding(Basis.VARIANTS, scenario, variant)].append(stratum.compared)
        if len(stratum.rest) and not stratum.is_unpaired:
            parts[Finding(Basis.UNMATCHED, scenario)].append(stratum.rest)
    return {part: joined(tables) for part, tables in parts.items()}


def _fallen(family: dict[Finding, Tables], level: float) -> list[Finding]:
    p_values = adjusted_p_values([new_hits(tables) for tables in family.values()])
    # The test weighs a case by its repeats and the rate does not. They must not disagree.
    return [
        part
        for part in compress(family, p_values <= level)
        if (moved := difference(family[part])) and moved.value < 0
    ]


def _fallen_cases(cases: list[Case], pairs: Tables, level: float) -> list[Finding]:
    """Half of the level goes to single cases, and half to a few that fell together."""
    observations = new_hits_of_each(pairs)
    p_values = np.array([observation.p_value for observation in observations])
    named = alone = adjusted_p_values(observations) <= level / 2
    if combined_p_value(observations) <= level / 2:
        points = surprise(p_values)
        named = alone | (points >= min(points.max(), surprise(np.array([0.01]))[0]))
    return [
        Finding.of_case(Basis.CASES, cases[index], beyond_doubt=bool(alone[index]))
        for index in np.argsort(p_values, kind="stable")
        if named[index]
    ]
