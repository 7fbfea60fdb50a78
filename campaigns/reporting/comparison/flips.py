"""The cases that broke or were fixed between two campaigns."""

from typing import Any

import numpy as np
from django.core.paginator import Page, Paginator

from campaigns.reporting.comparison.changes import Basis, Changes, Verdict
from campaigns.reporting.comparison.pairing import Case, Stratum, joined
from campaigns.reporting.comparison.sides import Results

PAGE_SIZE = 50


def page_of(flipped: list[Any], page: str) -> "Page[Any]":
    return Paginator(flipped, PAGE_SIZE).get_page(page)


def flipped_cases(
    base: Results, new: Results, strata: list[Stratum], changes: Changes, *, page: str | None
) -> list[dict[str, Any]]:
    """Every case that moved by a half or was found to change, the worst first."""
    cases = [case for stratum in strata for case in stratum.matched]
    pairs = joined(stratum.pairs for stratum in strata)
    moves = np.diff(pairs["hits"] / pairs["trials"]).ravel().round(12)
    found = {
        Case(finding.scenario or "", finding.variant or "", finding.case): finding.beyond_doubt
        for finding in changes.falls + changes.rises
        if finding.case and finding.basis == Basis.CASES
    }
    flipped = [
        (case, move)
        for case, move in zip(cases, moves.tolist(), strict=True)
        if abs(move) >= 0.5 or case in found
    ]
    flipped.sort(key=lambda entry: entry[1])
    cited = dict(flipped if page is None else page_of(flipped, page))
    return [
        {
            "scenario": case.scenario,
            "variant": case.variant or None,
            "case": case.name,
            "base": {"passed": base.passes[case][1], "scored": base.passes[case][0]},
            "new": {"passed": new.passes[case][1], "scored": new.passes[case][0]},
            "change": (Verdict.IMPROVED if move > 0 else Verdict.REGRESSED).value,
            "beyond_doubt": found.get(case, False),
            "base_run_id": base.example(case, passed=move < 0) if case in cited else None,
            "new_run_id": new.example(case, passed=move > 0) if case in cited else None,
        }
        for case, move in flipped
    ]
