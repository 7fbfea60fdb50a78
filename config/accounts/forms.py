import hashlib
from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm
from django.core.cache import cache
from django.utils.translation import gettext as _

MAX_FAILED_SIGN_INS = 10
LOCKOUT_SECONDS = 300


class SignInForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        address = self.request.META.get("REMOTE_ADDR") if self.request else ""
        who = f"{address} {self.cleaned_data.get('username')}"
        key = f"sign-in:{hashlib.sha256(who.encode()).hexdigest()}"
        # Counted before the slow password check, so that parallel guesses count too.
        cache.add(key, 0, LOCKOUT_SECONDS)
        if cache.incr(key) > MAX_FAILED_SIGN_INS:
            raise forms.ValidationError(_("Too many failed attempts. Try again in five minutes."))
        cleaned = super().clean()
        if self.get_user():
            cache.delete(key)
        return cleaned
