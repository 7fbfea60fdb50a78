"""The care that every call to a model or a target takes."""

import asyncio
import json
import os
from contextlib import suppress
from urllib.parse import quote

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from config.addresses import is_forbidden
from config.errors import Refusal
from config.text import storable

# A shorter key is a placeholder, such as vLLM's EMPTY, and would match ordinary words.
MIN_SECRET_LENGTH = 7


async def resolves_to_forbidden(host: str) -> bool:
    # A name that does not resolve here fails on connecting, or is the proxy's to resolve.
    with suppress(OSError):
        found = await asyncio.get_running_loop().getaddrinfo(host, None)
        return any(is_forbidden(str(entry[4][0])) for entry in found)
    return False


def without_key(text: str, key: str) -> str:
    """Services echo keys in their errors."""
    if len(key) >= MIN_SECRET_LENGTH:
        for spelling in {key, json.dumps(key)[1:-1], quote(key, safe="")}:
            text = text.replace(spelling, "***")
    return str(storable(text))


def clean_key(typed: str) -> str:
    key = typed.strip().removeprefix("Bearer ")
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise ValidationError(_("The key holds a space or a non-ASCII character. Copy it again."))
    return key


def key_from_environment(variable: str) -> str:
    if key := os.environ.get(variable, "").strip():
        return key
    # People paste the key itself in place of a variable's name, and it must not be echoed.
    shown = variable if variable.isidentifier() and variable.isupper() else "api_key_env"
    raise Refusal(_("The variable %s is not set, or is empty.") % shown)
