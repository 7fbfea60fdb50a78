"""The link that lets the first administrator in before there is any password."""

from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.urls import reverse

from config.accounts.roles import first_administrator


class _OneTimeTokens(PasswordResetTokenGenerator):
    key_salt = "yanpan.first-sign-in"

    def _make_hash_value(self, user: User, timestamp: int) -> str:
        # Signing in changes last_login, which spends the token.
        return f"{user.pk}{user.password}{user.last_login}{timestamp}"


def _waiting_administrator() -> User | None:
    user = first_administrator()
    return user if user and not user.has_usable_password() else None


def one_time_path() -> str | None:
    user = _waiting_administrator()
    return reverse("first-sign-in", args=[_OneTimeTokens().make_token(user)]) if user else None


def user_for_token(token: str) -> User | None:
    user = _waiting_administrator()
    return user if user and _OneTimeTokens().check_token(user, token) else None
