"""Users' regexes and JSON Schemas, made safe to run. Their libraries load only on use."""

import difflib
import json
import math
import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext as _

from campaigns.text.look_alikes import INVISIBLE, PLAIN_FORMS, plain

# The engine unrolls counted repeats when it compiles, so nested ones can exhaust the memory.
MAX_UNROLLED = 100_000

# Codes and properties, apart from those that people use for "a Chinese character".
_BY_CODE = re.compile(r"\\(?:u(?![3-9][0-9a-fA-F]{3})|u30|[xUN]|[pP](?!\{(?:Is|Script=)?Han\}))")
_WIDE_RANGE = re.compile(r"(?=(.)-([^\x00-\x7f]))")
_clock: ContextVar["Clock"] = ContextVar("clock")


class Clock:
    """A check's time limit."""

    def __init__(self, seconds: float, now: Callable[[], float]) -> None:
        self._now, self._end = now, now() + seconds

    def left(self) -> float:
        """Raises TimeoutError once there is none."""
        if (seconds := self._end - self._now()) <= 0:
            raise TimeoutError
        return seconds


@lru_cache(maxsize=4096)
def compiled_regex(pattern: str) -> Any:
    import regex

    repeats = re.findall(r"(\)?)\{(\d{1,9})", pattern)
    of_groups = math.prod(max(int(count), 1) for group, count in repeats if group)
    if of_groups * max([1, *(int(count) for group, count in repeats if not group)]) > MAX_UNROLLED:
        raise ValueError(_("The regex repeats too much. Use * or + in place of large counts."))
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        advice = _("The regex is not valid: %s. Put \\ before a bracket that is meant literally.")
        raise ValueError(advice % error) from None


def regex_finds(pattern: str, text: str, clock: Clock) -> bool:
    if (plain_pattern := _in_plain_forms(pattern)) is None:
        return _finds(pattern, text, clock)
    return _finds(plain_pattern, plain(text), clock)


def _finds(pattern: str, text: str, clock: Clock) -> bool:
    return bool(compiled_regex(pattern).search(text, timeout=clock.left(), concurrent=True))


@lru_cache(maxsize=4096)
def _in_plain_forms(pattern: str) -> str | None:
    """None for a regex that is about the very characters which the plain form replaces."""
    if INVISIBLE.search(pattern) or _BY_CODE.search(pattern):
        return None
    for first, last in _WIDE_RANGE.findall(pattern):
        keeps_its_order = "！" <= first <= last <= "～"
        if not keeps_its_order and any(first <= wide <= last for wide in PLAIN_FORMS):
            return None

    def literal(match: re.Match[str]) -> str:
        """By its code, since a full-width bracket means a bracket and not a group."""
        form = PLAIN_FORMS.get(match[0][-1])
        return match[0] if form is None else f"\\x{ord(form):02x}"

    return re.sub(r"\\.|[^\x00-\x7f]", literal, pattern, flags=re.DOTALL)


def schema_validator(schema: dict[str, Any]) -> Any:
    return _schema_validator(json.dumps(schema))


def first_schema_fault(schema: dict[str, Any], value: Any, clock: Clock) -> Any:
    _clock.set(clock)
    return next(schema_validator(schema).iter_errors(value), None)


@lru_cache(maxsize=1024)
def _schema_validator(text: str) -> Any:
    import jsonschema
    import referencing

    if re.search(r'"patternProperties":|"\$(dynamicR|r)ef": "[^#]', text):
        raise ValueError(_("A schema may use neither patternProperties nor a $ref outside itself."))
    schema = json.loads(text, object_hook=_without_dialect)
    try:
        jsonschema.Draft202012Validator.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ValueError(_("This is not a valid JSON Schema: %s") % error.message) from None
    # With an empty registry nothing is ever fetched.
    return _timed_dialect()(schema, registry=referencing.Registry())


def misspellings(schema: Any) -> Iterator[str]:
    """The standard ignores an unknown keyword, so `requierd` would check nothing."""
    from referencing.jsonschema import DRAFT202012

    keywords = _timed_dialect().VALIDATORS
    for key in schema.keys() - keywords.keys() if isinstance(schema, dict) else ():
        if close := difflib.get_close_matches(key, keywords, n=1, cutoff=0.85):
            yield f"{key}: " + _("Did you mean “%s”?") % close[0]
    for part in DRAFT202012.subresources_of(schema):
        yield from misspellings(part)


def _without_dialect(part: dict[str, Any]) -> dict[str, Any]:
    """On meeting `$schema`, the library would go back to keywords that have no time limit."""
    return {
        key: item for key, item in part.items() if key != "$schema" or not isinstance(item, str)
    }


@lru_cache(maxsize=1)
def _timed_dialect() -> Any:
    import jsonschema

    def pattern(validator: Any, wanted: str, value: Any, schema: Any) -> Iterator[Any]:
        if isinstance(value, str) and not _finds(wanted, value, _clock.get()):
            yield jsonschema.ValidationError(f"{value!r} does not match {wanted!r}")

    def unique_items(validator: Any, wanted: bool, value: Any, schema: Any) -> Iterator[Any]:
        """The library's own compares every pair of objects."""
        if wanted and isinstance(value, list) and len(set(map(_hashable, value))) < len(value):
            yield jsonschema.ValidationError("has non-unique elements")

    def timed(keyword: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *arguments: _clock.get().left() and keyword(*arguments)

    dialect: Any = jsonschema.Draft202012Validator
    keywords = dialect.VALIDATORS | {"pattern": pattern, "uniqueItems": unique_items}
    return jsonschema.validators.extend(dialect, {k: timed(f) for k, f in keywords.items()})  # type: ignore[no-untyped-call]


def _hashable(value: Any) -> Any:
    """Equal for values that JSON Schema calls equal: 1 is 1.0, and is not true."""
    if isinstance(value, list | dict):
        _clock.get().left()
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list):
        return ("list", *map(_hashable, value))
    return ("bool", value) if isinstance(value, bool) else value
