"""The words that describe a run's outcome. Stored as they are, so never rename a value."""

from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

MAX_NAME_LENGTH = 200
DEFAULT_PASS_GOAL = 0.9


class RunStatus(models.TextChoices):
    PASSED = "passed", _("Passed")
    FAILED = "failed", pgettext_lazy("run", "Failed")
    ERRORED = "errored", _("Errored")
    UNSCORED = "unscored", _("Unscored")
    CANCELLED = "cancelled", _("Cancelled")


FAILURES = (RunStatus.FAILED, RunStatus.ERRORED)


class VerdictKind(models.TextChoices):
    # What the run came with: its checks' result, or its file's.
    ORIGINAL = "original"
    JUDGE = "judge"
    PERSON = "person"
    # A person takes back the verdict that a person gave.
    RESTORE = "restore"


class FailureKind(models.TextChoices):
    MISSING_CALL = "missing_call", _("Missing call")
    UNEXPECTED_CALL = "unexpected_call", _("Unexpected call")
    WRONG_ARGUMENT = "wrong_argument", _("Wrong argument")
    WRONG_ORDER = "wrong_order", _("Wrong order of calls")
    REJECTED_CALL = "rejected_call", _("Rejected call")
    HANDOFF = "handoff", _("Early handoff")
    STEP_LIMIT = "step_limit", _("Step limit")
    MISSING_ANSWER = "missing_answer", _("Missing information")
    WRONG_ANSWER = "wrong_answer", _("Wrong answer")
    NOT_RETRIEVED = "not_retrieved", _("The passage that was needed was not retrieved")
    NOT_USED = "not_used", _("The answer was retrieved, and not used")
    UNSUPPORTED = "unsupported", _("The reply is not supported by any passage")
    BAD_FORMAT = "bad_format", _("Wrong format")
    SLOW = "slow", _("Too slow")
    ERROR = "error", _("No answer")
    UNEXPLAINED = "unexplained", _("No reason given")


# Failures of these kinds are named by their kind, whichever check saw them.
RETRIEVAL_KINDS = (FailureKind.NOT_RETRIEVED, FailureKind.NOT_USED, FailureKind.UNSUPPORTED)


class Critical(models.TextChoices):
    """What became of the part of a run that was declared to hold every time."""

    HELD = "held", _("Critical, held")
    BROKEN = "broken", _("Critical, failed")
    UNPROVEN = "unproven", _("Critical, no verdict")


BREACHES = (Critical.BROKEN, Critical.UNPROVEN)
