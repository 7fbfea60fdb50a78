"""From YANPAN_DATABASE_URL to Django's settings. No message here may repeat a part of the URL."""

import importlib.util
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

_DEFAULT_OPTIONS = {
    "connect_timeout": 5,
    # A process that freezes or vanishes in mid-write must not keep its locks from the rest.
    "options": "-c idle_in_transaction_session_timeout=15s -c tcp_keepalives_idle=10 "
    "-c tcp_keepalives_interval=2 -c tcp_keepalives_count=3",
    # And a server that vanishes must not leave us waiting for its answer.
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "keepalives_count": 3,
}


def postgres_settings(url: str) -> dict[str, Any]:
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("YANPAN_DATABASE_URL must start with postgresql://.")
    if not importlib.util.find_spec("psycopg"):
        raise ImproperlyConfigured("PostgreSQL needs its driver: pip install 'psycopg[binary]'")
    with suppress(ValueError):
        parts, found = urlsplit(url), environ.Env.db_url_config(url)
        # An @ after the host means that a character in the password ended the host too early.
        if found.get("NAME") and "@" not in parts.path + parts.fragment:
            return {**found, "OPTIONS": _DEFAULT_OPTIONS | found.get("OPTIONS", {})}
    raise ImproperlyConfigured(
        "Write YANPAN_DATABASE_URL as postgresql://USER:PASSWORD@HOST:PORT/DATABASE. "
        "In the password, write / as %2F, ? as %3F, # as %23, @ as %40 and % as %25."
    )
