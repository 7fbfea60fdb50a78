"""A source's further fields, as a run keeps them: bounded, and with no key or configuration."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from config.lib.text import shorten

MAX_FIELDS, MAX_DEPTH = 200, 5
MAX_NAME, MAX_TEXT, MAX_CHARACTERS = 100, 2000, 16_000
# What stands for a value that is past a limit, and for a secret.
CUT, WITHHELD = "…", "***"

_KEY_LIKE = re.compile(
    r"\bsk-[\w-]{12,}|(?<=Bearer )[\w.-]{12,}|(?<=key=)[\w.-]{12,}|(?<=token=)[\w.-]{12,}"
    r"|(?<=://)[^/@\s:]*:[^/@\s]+(?=@)"
)
# By the end of a field's name, which kinds of value are withheld under it.
_WITHHELD_UNDER = {
    r"(?:api|access|secret|private|app|auth|subscription)keys?|secrets?|passw(?:or)?d|pwd"
    r"|authorization|cookies?|credentials?|baseurl|apibase|密钥|秘钥|密码|令牌": (object,),
    r"token|^auth": (str, dict, list),
    r"config(?:uration)?|providers?|headers|(?:model|llm)(?:kw)?args|^env|^http": (dict, list),
}
_OPAQUE = re.compile(r"(?=.*\d)[A-Za-z0-9_.+/=-]{16,}")


def without_keys(text: str) -> str:
    return _KEY_LIKE.sub(WITHHELD, text)


def may_be_a_key(value: object) -> bool:
    return isinstance(value, str) and bool(_OPAQUE.fullmatch(value))


def merged(first: Mapping[str, Any], second: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """A field of the second takes the prefix where the first has another value by that name."""
    return {
        **first,
        **{k if first.get(k, v) == v else f"{prefix}.{k}": v for k, v in second.items()},
    }


def kept_metadata(fields: Any) -> Any:
    """Keeping it a second time changes nothing, so an export imports to the same."""
    if not isinstance(fields, dict):
        return fields
    kept, room = _kept_object(fields, 1), MAX_CHARACTERS
    if len(str(kept)) > room:
        for name, value in kept.items():
            size = 0 if value == CUT else len(str(value))
            kept[name], room = (value, room - size) if size <= room else (CUT, room)
    return kept or None


def _kept_object(fields: dict[str, Any], depth: int) -> dict[str, Any]:
    kept = {}
    for given, value in islice(fields.items(), MAX_FIELDS):
        name, withheld_kinds, is_called_key = _read_name(given)
        is_secret = isinstance(value, withheld_kinds) or (is_called_key and may_be_a_key(value))
        kept[name] = WITHHELD if is_secret and value not in (None, "") else _kept(value, depth)
    return kept


@lru_cache(maxsize=1024)
def _read_name(name: str) -> tuple[str, tuple[type, ...], bool]:
    plain = re.sub(r"[\W_]", "", name[-MAX_NAME:].casefold())
    kinds = (kinds for end, kinds in _WITHHELD_UNDER.items() if re.search(f"(?:{end})$", plain))
    # A column such as 是否泄露密码 holds a yes or a no.
    withheld = () if "是否" in plain else next(kinds, ())
    return shorten(without_keys(name), MAX_NAME), withheld, plain.endswith("key")


def _kept(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return shorten(without_keys(value), MAX_TEXT) if len(value) > 6 else value
    if isinstance(value, dict | list) and depth == MAX_DEPTH:
        return CUT
    if isinstance(value, dict):
        return _kept_object(value, depth + 1)
    if isinstance(value, list):
        items = [_kept(item, depth + 1) for item in value[:MAX_FIELDS]]
        return items if len(value) <= MAX_FIELDS else [*items[:-1], CUT]
    is_json = value is None or isinstance(value, int)
    return value if is_json or (isinstance(value, float) and math.isfinite(value)) else str(value)
