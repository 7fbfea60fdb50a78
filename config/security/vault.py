"""Keys at rest. Each is sealed together with its host, so no edit can send it to another."""

import base64
import json

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from config.lib.errors import Refusal
from config.security.addresses import origin
from config.security.shared_secret import claim_secret

UNUSABLE = _(
    "The stored key cannot be used: the host or the secret key changed, or a backup left it "
    "out. Type it again."
)


class UnusableKey(Refusal):
    """The key was sealed for another host or under another secret key, or left out of a backup."""

    def __str__(self) -> str:
        return str(UNUSABLE)


def _cipher() -> Fernet:
    digest = salted_hmac("yanpan.vault", "stored keys", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(digest))


def seal(key: str, *, url: str) -> str:
    if not key:
        return ""
    claim_secret()
    return _cipher().encrypt(json.dumps([origin(url), key]).encode()).decode()


def unseal(sealed: str, *, url: str) -> str:
    if not sealed:
        return ""
    try:
        sealed_for, key = json.loads(_cipher().decrypt(sealed))
    except InvalidToken:
        raise UnusableKey from None
    if sealed_for != origin(url):
        raise UnusableKey
    return str(key)


def resealed(sealed: str, *, old: Fernet | None = None, new: Fernet | None = None) -> str:
    """Under another cipher, and for the same host. None stands for this secret key's."""
    try:
        return (new or _cipher()).encrypt((old or _cipher()).decrypt(sealed)).decode()
    except InvalidToken:
        raise UnusableKey from None
