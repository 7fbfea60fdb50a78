import hashlib
from datetime import timedelta
from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext_lazy

from config.models import SignInAttempt

MAX_FAILED_SIGN_INS = 10
LOCKOUT = timedelta(minutes=5)

# Django's own Chinese catalogue lacks this, so ours has it.
ngettext_lazy(
    "This password is too short. It must contain at least %d character.",
    "This password is too short. It must contain at least %d characters.",
)


class SignInForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        address = self.request.META.get("REMOTE_ADDR") if self.request else ""
        who = f"{address} {self.cleaned_data.get('username')}"
        digest = hashlib.sha256(who.encode()).hexdigest()
        SignInAttempt.objects.filter(at__lt=timezone.now() - LOCKOUT).delete()
        attempts = SignInAttempt.objects.filter(who=digest)
        # Counted before the slow password check, so that parallel guesses count too.
        this_one = SignInAttempt.objects.create(who=digest)
        if attempts.count() > MAX_FAILED_SIGN_INS:
            this_one.delete()  # Or trying again too early would make the wait longer.
            raise forms.ValidationError(_("Too many failed attempts. Try again in five minutes."))
        cleaned = super().clean()
        if self.get_user():
            attempts.delete()
        return cleaned
