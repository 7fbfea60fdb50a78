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
    REJECTED_CALL = "rejected_call", _("Rejected call")
    HANDOFF = "handoff", _("Early handoff")
    STEP_LIMIT = "step_limit", _("Step limit")
    MISSING_ANSWER = "missing_answer", _("Missing information")
    WRONG_ANSWER = "wrong_answer", _("Wrong answer")
    BAD_FORMAT = "bad_format", _("Wrong format")
    SLOW = "slow", _("Too slow")
    ERROR = "error", _("No answer")
    UNEXPLAINED = "unexplained", _("No reason given")


class Critical(models.TextChoices):
    """What became of the part of a run that was declared to hold every time."""

    HELD = "held", _("Critical, held")
    BROKEN = "broken", _("Critical, failed")
    UNPROVEN = "unproven", _("Critical, no verdict")


BREACHES = (Critical.BROKEN, Critical.UNPROVEN)
