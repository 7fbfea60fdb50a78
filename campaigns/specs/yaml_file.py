"""YAML read from its events: that keeps line numbers and the exact text, and bounds the size."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import yaml
from django.utils.translation import gettext as _

from campaigns.ingest.files.source import Source, at_line
from campaigns.specs.base import SpecFault, Unquoted
from config.lib.errors import Refusal
from config.lib.text import storable

MAX_BYTES = 100 * 1024**2
MAX_DEPTH = 50
# Counted with aliases expanded, which a small file can make enormous.
MAX_VALUES = 10_000_000
_VARIABLE = re.compile(r"(?P<escape>\$?)\$\{(?P<name>[A-Za-z_]\w*)\}", re.ASCII)
_NUMBER_SIGN = re.compile(" #[0-9A-Z]")


class _Mapping(dict[Any, Any]):
    __slots__ = ("lines",)
    lines: dict[Any, int]


class _Sequence(list[Any]):
    __slots__ = ("lines",)
    lines: dict[Any, int]


@dataclass(slots=True)
class _Open:
    value: _Mapping | _Sequence
    anchor: str | None
    line: int
    values_before: int
    key: str | None = None


@contextmanager
def read_yaml(file: IO[bytes], environment: Mapping[str, str] | None = None) -> Iterator[Any]:
    """The file's data. A SpecFault inside the block is given its line in the file.

    With an `environment`, each ${NAME} in a value is taken from it.
    """
    source = Source(file)
    if source.size > MAX_BYTES:
        raise Refusal(_("A YAML file may be 100 MiB at most."))
    try:
        text = source.text()
        events = yaml.parse(text, Loader=yaml.CSafeLoader)
        if environment is not None and "${" in text:
            events = _expanded(events, environment)
        data = _build(_uncut(events, text) if _NUMBER_SIGN.search(text) else events)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = _("This is not valid YAML: %s. Check the indentation, tabs and quotes.")
        if "escape" in str(error.problem):
            advice = _(
                "This is not valid YAML: %s. Use single quotes around text with a backslash."
            )
        raise at_line(line, advice % error.problem) from None
    except yaml.YAMLError:
        raise Refusal(_("The file holds a control character, which YAML does not allow.")) from None
    if data is None:
        raise Refusal(_("The file is empty."))
    try:
        yield data
    except SpecFault as fault:
        raise at_line(_line_of(data, fault), str(fault)) from None


def write_yaml(data: Any) -> str:
    return yaml.dump(data, Dumper=yaml.CSafeDumper, allow_unicode=True, sort_keys=False, width=100)


def _uncut(events: Iterator[Any], text: str) -> Iterator[Any]:
    """In `user: order #1024`, YAML takes the number for a comment."""
    for event in events:
        if getattr(event, "style", None) == "" and _NUMBER_SIGN.match(text, event.end_mark.index):
            raise at_line(
                event.end_mark.line + 1,
                _("YAML drops the text from # on. Put quotes around all of it."),
            )
        yield event


def _expanded(events: Iterator[Any], environment: Mapping[str, str]) -> Iterator[Any]:
    """After parsing, so that no value can change the file's structure."""

    def value(found: re.Match[str]) -> str:
        if found["escape"]:
            return found[0][1:]
        if found["name"] not in environment:
            advice = _(
                "The environment variable %(name)s is not set. "
                "For the text itself, write $${%(name)s}."
            )
            raise at_line(event.start_mark.line + 1, advice % {"name": found["name"]})
        return storable(environment[found["name"]])

    for event in events:
        if isinstance(event, yaml.ScalarEvent):
            event.value = _VARIABLE.sub(value, event.value)
        yield event


def _build(events: Iterator[Any]) -> Any:
    documents: list[Any] = []
    stack: list[_Open] = []
    anchors: dict[str, tuple[Any, int]] = {}
    count = 0
    value: Any
    for event in events:
        kind, line, anchor, size = type(event), event.start_mark.line + 1, None, 1
        if kind is yaml.ScalarEvent:
            value, anchor, count = _scalar(event), event.anchor, count + 1
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(stack) == MAX_DEPTH:
                raise at_line(line, _("It is nested more than %d levels deep.") % MAX_DEPTH)
            value = _Mapping() if kind is yaml.MappingStartEvent else _Sequence()
            value.lines = {}
            stack.append(_Open(value, event.anchor, line, count))
            count += 1
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            closed = stack.pop()
            value, anchor, line = closed.value, closed.anchor, closed.line
            size = count - closed.values_before
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise at_line(
                    line,
                    _("The alias *%s is not defined. Put quotes around text that starts with *.")
                    % event.anchor,
                )
            value, size = anchors[event.anchor]
            count += size
        else:
            continue
        if count > MAX_VALUES:
            raise at_line(line, _("The file holds more than ten million values."))
        if anchor:
            anchors[anchor] = value, size
        if stack:
            _place(stack[-1], value, line)
        elif value is not None and documents:
            raise at_line(line, _("A second YAML document starts here. Keep one to a file."))
        elif value is not None:
            documents.append(value)
    return documents[0] if documents else None


def _scalar(event: Any) -> str | None:
    if event.style or event.tag:
        return str(storable(event.value))
    return None if event.value in ("", "~", "null") else Unquoted(event.value)


def _place(parent: _Open, value: Any, line: int) -> None:
    holder = parent.value
    if isinstance(holder, _Sequence):
        holder.lines[len(holder)] = line
        holder.append(value)
    elif parent.key is None:
        if not isinstance(value, str):
            raise at_line(
                line,
                _("Write text. In YAML, put quotes around text with braces, brackets or a colon."),
            )
        if value in holder.lines:
            raise at_line(line, _("The key “%s” is given twice.") % value)
        parent.key, holder.lines[value] = str(value), line
    else:
        merged = value if isinstance(value, list) else [value]
        if parent.key == "<<" and all(isinstance(part, dict) for part in merged):
            for part in merged:
                holder.update({key: item for key, item in part.items() if key not in holder})
        else:
            holder[parent.key] = value
        parent.key = None


def _line_of(data: Any, fault: SpecFault) -> int:
    line = 1
    for part in fault.path:
        if part not in getattr(data, "lines", ()):
            break
        line, data = data.lines[part], data[part]
    return line
