"""Whether a run kept to what was declared `critical`."""

from collections.abc import Iterable, Mapping
from typing import Any

from campaigns.vocabulary import Critical, RunStatus


def critical_outcome(
    declared: object, status: str, checks: Iterable[Mapping[str, Any]] | None
) -> Critical | None:
    """Its critical checks decide. In a critical run that marks none, the run's status does."""
    results = [check["passed"] for check in checks or () if check.get("critical")]
    if not (declared or results):
        return None
    if status == RunStatus.PASSED:
        return Critical.HELD
    if False in results or (not results and status == RunStatus.FAILED):
        return Critical.BROKEN
    return Critical.HELD if results and all(results) else Critical.UNPROVEN
