"""Machines that share a database must share the secret key, or they could not read stored keys."""

from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from config.db.dialects import is_postgres
from config.lib.errors import Refusal
from config.models import SecretMark


def _digest() -> str:
    return salted_hmac("yanpan.secret-mark", "", algorithm="sha256").hexdigest()


def claim_secret(*, replace: bool = False) -> None:
    """For servers, workers and whoever stores a key. The first to do so sets it for all."""
    if is_postgres():
        keep = SecretMark.objects.update_or_create if replace else SecretMark.objects.get_or_create
        keep(pk=1, defaults={"digest": _digest()})
        require_shared_secret()


def require_shared_secret() -> None:
    if is_postgres() and SecretMark.objects.exclude(digest=_digest()).exists():
        raise Refusal(
            _(
                "This database is used with another secret key. Set YANPAN_SECRET_KEY to the "
                "first machine's, which by default is the file secret_key in its data folder. "
                "If it is lost, start once with “serve --new-secret”, and type the keys again."
            )
        )
