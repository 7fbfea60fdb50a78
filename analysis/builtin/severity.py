"""How severe a problem is by its size alone."""

from collections.abc import Mapping

from analysis.inputs.facts import Facts
from campaigns.reporting.schema import Counts
from campaigns.reporting.standing import BROKEN_RUNS

# For each severity, the share of all runs that a problem must touch, or of one scenario's.
SHARES = {"high": (0.05, 0.4), "medium": (0.02, 0.1)}


def severity_by_count(facts: Facts, runs: int, by_scenario: Mapping[str, int]) -> str | None:
    """None for a rare one, which may be minor or the worst of all."""

    def share(count: int, figures: Counts) -> float:
        return count / (figures["scored"] or figures["runs"])

    overall = share(runs, facts.report["summary"])
    local = max(
        (share(n, facts.by_id[key]) for key, n in by_scenario.items() if n >= BROKEN_RUNS),
        default=0,
    )
    reached = (
        name for name, (of_all, of_one) in SHARES.items() if overall >= of_all or local >= of_one
    )
    return next(reached, None)
