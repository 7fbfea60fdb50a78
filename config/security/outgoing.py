"""The care that every call to a model or a target takes."""

import asyncio
import json
import os
import ssl
import time
import urllib.request
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import quote, urlsplit

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from config.lib.errors import Refusal
from config.lib.text import storable
from config.security.addresses import is_forbidden, is_intranet

# A shorter key is a placeholder, such as vLLM's EMPTY, and would match ordinary words.
MIN_SECRET_LENGTH = 7


async def resolves_to_forbidden(host: str) -> bool:
    # A name that does not resolve here fails on connecting, or is the proxy's to resolve.
    with suppress(OSError):
        found = await asyncio.get_running_loop().getaddrinfo(host, None)
        return any(is_forbidden(str(entry[4][0])) for entry in found)
    return False


def proxy_for(url: str) -> str | None:
    """From the usual variables. A proxy is for the way out, so the intranet is reached directly."""
    parts = urlsplit(url)
    if is_intranet(parts.hostname or "") or urllib.request.proxy_bypass(parts.hostname or ""):
        return None
    proxies = urllib.request.getproxies()
    if not (proxy := proxies.get(parts.scheme) or proxies.get("all")):
        return None
    scheme, _mark, address = proxy.rpartition("://")
    scheme = {"": "http", "socks": "socks5", "socks5h": "socks5"}.get(
        scheme.lower(), scheme.lower()
    )
    if scheme not in ("http", "https", "socks5"):
        raise Refusal(_("The proxy must be http, https or socks5, and is %s.") % scheme)
    return f"{scheme}://{address}"


def private_authorities(url: str) -> ssl.SSLContext | None:
    """The system's certificate authorities and those in SSL_CERT_FILE or SSL_CERT_DIR, if set."""
    file, folder = (os.environ.get(name) or None for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"))
    if not (url.lower().startswith("https:") and (file or folder)):
        return None
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(file, folder)
    except OSError as error:
        raise Refusal(_("SSL_CERT_FILE cannot be used: %s") % error.strerror) from None
    return context


def seconds_to_wait(retry_after: str) -> float:
    """From a Retry-After header, which holds seconds or a date."""
    if retry_after.strip().replace(".", "", 1).isdecimal():
        return float(retry_after)
    try:
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return 0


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
