"""Users' regexes and JSON Schemas, made safe to run. Their libraries load only on use."""

import json
import math
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext as _

REGEX_SECONDS = 1
# The engine unrolls counted repeats when it compiles, so nested ones can exhaust the memory.
MAX_UNROLLED = 100_000


def one_width(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


@lru_cache(maxsize=4096)
def compiled_regex(pattern: str) -> Any:
    import regex

    repeats = re.findall(r"(\)?)\{(\d{1,9})", pattern)
    of_groups = math.prod(max(int(count), 1) for group, count in repeats if group)
    if of_groups * max([1, *(int(count) for group, count in repeats if not group)]) > MAX_UNROLLED:
        raise ValueError(_("The regex repeats too much. Use * or + in place of large counts."))
    # A full-width bracket means a bracket, not a group.
    narrowed = re.sub(
        r"\\?([^\x00-\x7f])", lambda match: regex.escape(one_width(match[1])), pattern
    )
    try:
        return regex.compile(narrowed)
    except (regex.error, RecursionError) as error:
        advice = _("The regex is not valid: %s. Put \\ before a bracket that is meant literally.")
        raise ValueError(advice % error) from None


def regex_finds(pattern: str, text: str, *, seconds: float = REGEX_SECONDS) -> bool:
    """Raises TimeoutError. Other threads run meanwhile."""
    return bool(compiled_regex(pattern).search(one_width(text), timeout=seconds, concurrent=True))


def schema_validator(schema: dict[str, Any]) -> Any:
    return _schema_validator(json.dumps(schema))


@lru_cache(maxsize=1024)
def _schema_validator(text: str) -> Any:
    import jsonschema
    import referencing

    def timed_pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[Any]:
        if isinstance(value, str) and not regex_finds(pattern, value):
            yield jsonschema.ValidationError(f"{value!r} does not match {pattern!r}")

    if re.search(r'"patternProperties":|"\$(dynamicR|r)ef": "[^#]', text):
        raise ValueError(_("A schema may use neither patternProperties nor a $ref outside itself."))
    schema = json.loads(text)
    dialect: Any = jsonschema.Draft202012Validator
    try:
        dialect.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ValueError(_("This is not a valid JSON Schema: %s") % error.message) from None
    timed = jsonschema.validators.extend(dialect, {"pattern": timed_pattern})  # type: ignore[no-untyped-call]
    # With an empty registry nothing is ever fetched.
    return timed(schema, registry=referencing.Registry())
