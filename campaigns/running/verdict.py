"""From a run's checks to its status."""

from typing import Any

from campaigns.records import CheckResult, Failure
from campaigns.vocabulary import FailureKind, RunStatus


def verdict(checks: list[CheckResult], failure: Failure | None = None) -> dict[str, Any]:
    """The fields of a RunRecord that follow from its checks.

    `failure` describes the first rule that failed. A judge's failure has only its reason.
    """
    failed = [check for check in checks if check.passed is False]
    open_checks = [check for check in checks if check.passed is None]
    if failed:
        return {
            "status": RunStatus.FAILED,
            "score": sum(bool(check.passed) for check in checks) / (len(checks) - len(open_checks)),
            "reason": "\n".join(check.reason or check.name for check in failed),
            "failure": failure or Failure(kind=FailureKind.WRONG_ANSWER, turn=failed[0].turn),
        }
    if open_checks:
        return {
            "status": RunStatus.UNSCORED,
            "score": None,
            "reason": open_checks[0].reason,
            "failure": None,
        }
    return {"status": RunStatus.PASSED, "score": 1.0, "reason": "", "failure": None}
