"""What every user-written definition shares: strict keys, and faults that say where and why."""

import difflib
import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any, Self

from django.core.exceptions import ValidationError as FormError
from django.utils.translation import gettext as _
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticCustomError

from config.lib.errors import Refusal
from config.lib.text import one_line, printable, shorten, storable
from config.lib.validation import plain_message

Path = tuple[str | int, ...]

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = re.compile(r"\s*(\d+(?:\.\d+)?)\s*([smhd])")


class Unquoted(str):
    """A YAML scalar with no quotes. It stays text, as `contains: 3.10` must, except inside JSON."""

    __slots__ = ()


class SpecFault(Refusal):
    def __init__(self, path: Path, message: str) -> None:
        self.path, self.message = path, message
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
        super().__init__(f"{place.lstrip('.')}: {message}" if path else message)


def fault_at(key: str, message: str) -> PydanticCustomError:
    """For a validator of a whole object that blames one of its keys."""
    return PydanticCustomError("at_key", "{message}", {"key": key, "message": message})


class Spec(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = cls.__pydantic_fields__
        for key in given.keys() - known.keys():
            close = difflib.get_close_matches(str(key).lower(), known, n=1)
            advice = (
                _("Did you mean “%s”?") % close[0]
                if close
                else _("Use one of: %s.") % ", ".join(known)
            )
            advice = (
                _("Write an ASCII colon and a space after a key.")
                if re.search("[:：]", str(key))
                else advice
            )
            raise fault_at(str(key), _("This key is unknown.") + f" {advice}")
        if None not in given.values():
            return given
        return {key: value for key, value in given.items() if value is not None}

    @classmethod
    def parse(cls, given: Any) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            key = (first["ctx"]["key"],) if first["type"] == "at_key" else ()
            raise SpecFault((*first["loc"], *key), plain_message(first)) from None

    def as_data(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def as_json(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


def seconds(duration: Any) -> float:
    text = str(duration).strip().lower()
    if not text or _DURATION_PART.sub("", text):
        raise ValueError(
            _("“%s” is no duration. Write it as 30s, 10m, 24h or 7d.") % shorten(text, 40)
        )
    total = sum(float(count) * _UNITS[unit] for count, unit in _DURATION_PART.findall(text))
    if not 0.001 <= total <= 366 * _UNITS["d"]:
        raise ValueError(_("A duration must be above zero, and at most 366 days."))
    return total


def _checked_duration(text: str) -> str:
    seconds(text)
    return text.strip()


def _typed(value: Any, *, as_written: bool = False) -> Any:
    """With `as_written`, a number that would read differently, such as 3.10, stays text."""
    if isinstance(value, dict):
        return {str(key): _typed(item, as_written=as_written) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item, as_written=as_written) for item in value]
    if isinstance(value, Unquoted) and value not in ("NaN", "Infinity", "-Infinity"):
        with suppress(ValueError):
            typed = json.loads(value.lower() if value in ("True", "False") else value)
            if not (as_written and isinstance(typed, float) and repr(typed) != value):
                return typed
    return str(value) if isinstance(value, str) else value


def json_object(value: Any) -> Any:
    """Forms, and people in YAML too, give JSON as text."""
    if not isinstance(value, str):
        return _typed(value)
    try:
        return storable(json.loads(value))
    except (ValueError, RecursionError) as error:
        raise ValueError(_("This is not valid JSON: %s") % error) from None


def _variables(value: Any) -> Any:
    return json_object(value) if isinstance(value, str) else _typed(value, as_written=True)


def _function(reference: str) -> str:
    file, _colon, name = reference.strip().rpartition(":")
    if not (file.endswith(".py") and name.isidentifier()):
        raise ValueError(_("Write it as FILE.py:NAME."))
    return f"{file}:{name}"


def as_rate(given: Any) -> float:
    """From 0.9 or 90%."""
    text = unicodedata.normalize("NFKC", str(given)).strip()
    with suppress(ValueError):
        if 0 <= (rate := float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) <= 1:
            return round(rate, 10)
    raise ValueError(_("Write a rate such as 0.9 or 90%."))


def as_label(text: str) -> str:
    return one_line(printable(storable(text)))


def _name(text: str) -> str:
    if name := as_label(text):
        return name
    raise ValueError(_("This is required."))


Name = Annotated[str, StringConstraints(max_length=200), AfterValidator(_name)]
# A name that may be empty.
Label = Annotated[str, StringConstraints(max_length=200), AfterValidator(as_label)]
Text = Annotated[str, StringConstraints(min_length=1, max_length=1_000_000)]
Duration = Annotated[str, AfterValidator(_checked_duration)]
Goal = Annotated[float, BeforeValidator(as_rate)]
JsonObject = Annotated[dict[str, Any], BeforeValidator(json_object)]
JsonList = Annotated[list[dict[str, Any]], BeforeValidator(json_object)]
Variables = Annotated[dict[str, Any], BeforeValidator(_variables)]
Function = Annotated[str, StringConstraints(max_length=2000), AfterValidator(_function)]


def require_distinct(key: str, names: list[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise fault_at(key, _("The name “%s” is used twice. Rename one.") % name)
        seen.add(name)


@contextmanager
def blaming(*path: str | int, prefix: str = "") -> Iterator[None]:
    """A refusal inside the block becomes the fault of that place in the definition."""
    try:
        yield
    except (Refusal, FormError) as error:
        cause = error.messages[0] if isinstance(error, FormError) else str(error)
        raise SpecFault(path, f"{prefix}: {cause}" if prefix else cause) from None
