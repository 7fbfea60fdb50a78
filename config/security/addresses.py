"""Which addresses Yanpan will call. Pure functions: nothing here opens a socket."""

import ipaddress
import re
import socket
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

# Cloud metadata services that sit outside the link-local ranges.
_METADATA = {ipaddress.ip_address("100.100.100.200"), ipaddress.ip_address("fd00:ec2::254")}


def literal_address(host: str) -> Address | None:
    try:
        # inet_aton also reads the decimal, octal and hex spellings that resolvers accept.
        return ipaddress.IPv4Address(socket.inet_aton(host))
    except (OSError, ValueError):
        pass
    try:
        address = ipaddress.IPv6Address(host)
    except ValueError:
        return None
    return address.ipv4_mapped or address


def is_forbidden(host: str) -> bool:
    address = literal_address(host)
    return address is not None and (address.is_link_local or address in _METADATA)


def is_intranet(host: str) -> bool:
    if address := literal_address(host):
        return not address.is_global
    return "." not in host or host.endswith((".localhost", ".local", ".internal"))


def is_azure(url: str) -> bool:
    """Azure takes its key in a header of its own."""
    return "api-version=" in url or (urlsplit(url).hostname or "").endswith(".azure.com")


def origin(url: str) -> str:
    parts = urlsplit(url)
    port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    return f"{parts.scheme}://{parts.hostname}:{port}"


def validate_service_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        origin(url)  # Reads the port, which may be malformed.
        (parts.hostname or "").encode("idna")
    except ValueError:
        raise ValidationError(_("This is not a valid URL.")) from None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValidationError(_("The URL must start with http:// or https:// and name a host."))
    if not url.isprintable() or " " in url:
        raise ValidationError(_("This is not a valid URL."))
    has_query = not re.fullmatch(r"(api-version=[\w.-]+)?", parts.query)
    if parts.username or parts.password or has_query or parts.fragment:
        raise ValidationError(
            _(
                "The URL must hold no user name or password, and no query but api-version. A key "
                "goes in the key field."
            )
        )
    if is_forbidden(parts.hostname):
        raise ValidationError(_("Link-local and cloud metadata addresses are refused."))
