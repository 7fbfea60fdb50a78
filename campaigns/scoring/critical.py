"""Whether a run kept to what was declared `critical`."""

from collections.abc import Iterable, Mapping
from typing import Any

from campaigns.vocabulary import Critical, RunStatus

_AS_A_RESULT: dict[str, bool] = {RunStatus.PASSED: True, RunStatus.FAILED: False}


def critical_outcome(
    declared: object,
    status: str,
    checks: Iterable[Mapping[str, Any]] | None,
    *,
    overruled: object = None,
) -> Critical | None:
    """Its critical checks decide. In a critical run that marks none, the run's status does."""
    results = [check["passed"] for check in checks or () if check.get("critical")]
    if not (declared or results):
        return None
    if overruled and status == RunStatus.PASSED:
        return Critical.HELD
    results = results or [_AS_A_RESULT.get(status)]
    if False in results:
        return Critical.BROKEN
    was_played = status not in (RunStatus.ERRORED, RunStatus.CANCELLED)
    return Critical.HELD if was_played and all(results) else Critical.UNPROVEN
