"""Which cases always fail, which are flaky, and which always pass."""

from typing import Any

import numpy as np

from campaigns.reporting.metrics import FAILED, PASSED, Runs, tally

LISTED = 50


def stability(runs: Runs, cases: dict[tuple[int, str], int], variants: list[str]) -> dict[str, Any]:
    """Over cases with two or more verdicts. Errors are left out: an outage makes no case flaky."""
    judged, count = runs[runs["status"] <= FAILED], max(len(variants), 1)
    keys = judged["case"] * count + judged["variant"]
    trials, passes = tally(keys, judged["status"] == PASSED)
    keys, repeated = np.unique(keys), trials > 1
    classes = {
        "always_failing": repeated & (passes == 0),
        "flaky": repeated & (passes > 0) & (passes < trials),
        "always_passing": repeated & (passes == trials),
    }
    names = {number: name for name, number in cases.items()} if repeated.any() else {}

    def listed(members: Any) -> list[dict[str, Any]]:
        indexes = np.flatnonzero(members)
        worst = indexes[np.argsort((passes / trials)[indexes], kind="stable")[:LISTED]]
        return [
            {
                "scenario_id": str(names[keys[i] // count][0]),
                "case": names[keys[i] // count][1],
                "variant": variants[keys[i] % count],
                "passed": int(passes[i]),
                "judged": int(trials[i]),
            }
            for i in worst
        ]

    return {
        name: {"count": int(members.sum()), "cases": listed(members)}
        for name, members in classes.items()
    }
