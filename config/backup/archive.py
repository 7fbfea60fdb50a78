"""The archive: a zip with a manifest, and for each table lines of JSON, each a list of rows.

It is the same from either database, and names the migrations that its tables had.
"""

import base64
import hashlib
from collections.abc import Iterable

from cryptography.fernet import Fernet
from django.db.models import Model
from pydantic import BaseModel

FORMAT = 1
MANIFEST = "yanpan-backup.json"
# In place of a key that was left out. No secret key opens it, so its owner is asked to retype it.
KEY_LEFT_OUT = "left-out"

# Work in hand, and what belongs to one secret key.
_PASSING = {
    "campaigns_upload",
    "campaigns_uploadpiece",
    "config_job",
    "config_secretmark",
    "config_signinattempt",
    "django_session",
}


class Table(BaseModel):
    columns: list[str]
    rows: int
    # Higher than any row's where rows were deleted. Reused, an id would revive old citations.
    last_id: int | None


class Manifest(BaseModel):
    format: int
    created_at: str
    migrations: list[tuple[str, str]]
    tables: dict[str, Table] = {}
    # Both are empty unless keys are inside. The proof is an empty text under the passphrase.
    salt: str = ""
    proof: str = ""


def kept(models: Iterable[type[Model]]) -> dict[str, type[Model]]:
    return {m._meta.db_table: m for m in models if m._meta.db_table not in _PASSING}


def member(table: str) -> str:
    return f"tables/{table}.jsonl"


def sealed_positions(columns: list[str]) -> list[int]:
    return [position for position, name in enumerate(columns) if name.startswith("sealed_")]


def passphrase_cipher(passphrase: str, salt: str) -> Fernet:
    key = hashlib.scrypt(
        passphrase.encode(), salt=salt.encode(), n=2**16, r=8, p=2, maxmem=2**27, dklen=32
    )
    return Fernet(base64.urlsafe_b64encode(key))
