"""The ways in which a model call fails, and what the user can do about each."""

import re

from django.db import models
from django.utils.translation import gettext_lazy as _

from config.security.vault import UNUSABLE


class Kind(models.TextChoices):
    BAD_KEY = "bad_key", _("The provider refused the key. Check it in the configuration centre.")
    STORED_KEY = ("stored_key", UNUSABLE)
    NO_BALANCE = "no_balance", _("The account has no balance or quota left. Top it up, then retry.")
    QUOTA = (
        "quota",
        _("The quota is used up, and waiting did not help. Check the balance and the rate limits."),
    )
    DISABLED = "disabled", _("The model was disabled or deleted. Choose another.")
    RATE_LIMIT = (
        "rate_limit",
        _("The provider kept limiting the rate. Retry later, or lower the model's concurrency."),
    )
    SERVER = "server", _("The provider's server failed. Retry later.")
    UNREACHABLE = (
        "unreachable",
        _("Cannot connect to the model. Check the base URL and that the service is running."),
    )
    ADDRESS = "address", _("Link-local and cloud metadata addresses are refused.")
    TIMEOUT = "timeout", _("The model did not finish in time. Retry, or raise its timeout.")
    REDIRECT = (
        "redirect",
        _("The base URL redirects, and redirects are not followed. Enter the final address."),
    )
    NOT_FOUND = "not_found", _("The provider knows no such model or path. Check the id and URL.")
    NOT_AN_API = (
        "not_an_api",
        _("The reply is not a model API's. Check the base URL: it may need /v1 at the end."),
    )
    BAD_REQUEST = (
        "bad_request",
        _("The provider refused the request. Check the model id and the extra request body."),
    )
    FILTERED = (
        "filtered",
        _("The provider's content filter refused the text. Choose another model."),
    )
    OVERFLOW = (
        "overflow",
        _("The text exceeds the model's context. State its context window, or use a larger model."),
    )
    TRUNCATED = (
        "truncated",
        _("The answer was cut at the output limit. Raise max_tokens in the extra request body."),
    )
    BROKEN_OFF = "broken_off", _("The answer broke off before its end. Retry.")
    UNFINISHED = (
        "unfinished",
        _("The model stopped for an unexpected reason. Retry, or use another."),
    )
    BLANK = "blank", _("The model's answer was empty. Retry, or choose another model.")
    TOO_LARGE = "too_large", _("The reply is too large. Check the base URL and the model.")
    INVALID = (
        "invalid",
        _(
            "The answer was not the JSON asked for, even after a repair request. Try a "
            "stronger model."
        ),
    )


# What was sent is the cause, so sending less may help.
DATA_FAULTS = (Kind.FILTERED, Kind.OVERFLOW)
LIMITS = (Kind.RATE_LIMIT, Kind.QUOTA)
# Tries in all, for the failures that may pass. Ten outlast a rate window of a minute.
MAX_TRIES = {**dict.fromkeys(LIMITS, 10), Kind.SERVER: 4, Kind.UNREACHABLE: 2, Kind.BROKEN_OFF: 2}

FINISH_REASONS: dict[str | None, Kind] = {
    None: Kind.BROKEN_OFF,
    "length": Kind.TRUNCATED,
    "max_tokens": Kind.TRUNCATED,
    "max_output_tokens": Kind.TRUNCATED,
    "model_length": Kind.TRUNCATED,
    "safety": Kind.FILTERED,
    "content_filter": Kind.FILTERED,
    "sensitive": Kind.FILTERED,
    "model_context_window_exceeded": Kind.OVERFLOW,
    "error": Kind.SERVER,
    "abort": Kind.SERVER,
    "network_error": Kind.SERVER,
    "insufficient_system_resource": Kind.SERVER,
}

# Providers agree on neither status nor code for these, so the body decides.
_BALANCE = re.compile(
    r"insufficient[_ ](user_)?(quota|balance)|exceeded_current_quota|arrearage|AccountOverdue"
    r"|余额不足|欠费|额度已用尽|\"code\": ?\"?1113\b",
    re.IGNORECASE,
)
_FILTER = re.compile(
    r"content exists risk|data_?inspection_?failed|content[_ ](filter|policy)|sensitive"
    r"|high risk|敏感|\"code\": ?\"?1301\b",
    re.IGNORECASE,
)
_OVERFLOW = re.compile(
    r"context[_ ](length|size|window)|(prompt|input) is too long|range of input length"
    r"|exceeded model token limit|maximum model length|exceeds? max message tokens"
    r"|超长|\"code\": ?\"?1261\b",
    re.IGNORECASE,
)
_STATUSES = {
    401: Kind.BAD_KEY,
    402: Kind.NO_BALANCE,
    403: Kind.BAD_KEY,
    404: Kind.NOT_FOUND,
    405: Kind.NOT_AN_API,
    408: Kind.SERVER,
    413: Kind.OVERFLOW,
    429: Kind.RATE_LIMIT,
}


class ModelFailure(Exception):
    def __init__(self, kind: Kind, detail: str = "", *, retry_after: float = 0) -> None:
        super().__init__(kind, detail)
        self.kind = kind
        self.detail = detail
        self.retry_after = retry_after

    def __str__(self) -> str:
        return f"{self.kind.label} ({self.detail})" if self.detail else str(self.kind.label)


def classify(status: int, body: str, *, host: str) -> Kind:
    # From OpenAI this means no balance. From Qwen, and so from a relay, it is a limit that passes.
    if status == 429 and "insufficient_quota" in body and "openai.com" not in host + body:
        return Kind.QUOTA
    if _BALANCE.search(body):
        return Kind.NO_BALANCE
    if status not in (401, 429):
        if _FILTER.search(body):
            return Kind.FILTERED
        if _OVERFLOW.search(body):
            return Kind.OVERFLOW
    if 300 <= status < 400:
        return Kind.REDIRECT
    return _STATUSES.get(status, Kind.BAD_REQUEST if 400 <= status < 500 else Kind.SERVER)
