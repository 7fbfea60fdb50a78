"""Keeping untrusted text harmless wherever it goes."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

from config.security.personal_data import outside_values

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_MARKDOWN = re.compile(
    r"""[\\`*\[\]<>|~$]             # inline syntax
      | &(?=\#?\w+;)                # entities
      | (?<![^\W_])_ | _(?![^\W_])  # emphasis; inside a word, as in tool names, it is inert
      | ^[\#+=-] | \#$              # block starts, and a heading's closing mark
      | :(?=//) | (?<=www)\. | @    # bare links""",
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


def storable(value: Any) -> Any:
    """Replace what databases refuse, NUL and lone surrogates, throughout a JSON value."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, list):
        return [storable(item) for item in value]
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    return value


def printable(text: str) -> str:
    """Drop the characters that a terminal would obey, or that XML forbids."""
    return _CONTROL.sub("", text)


def one_line(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: outside_values(text, limit - 1)] + "…"


def middle_cut(text: str, limit: int) -> str:
    """A message's point is usually at its start or at its end."""
    if len(text) <= limit or not limit:
        return text[:limit]
    head = outside_values(text, limit - limit // 3 - 1)
    tail = outside_values(text, len(text) - limit // 3, forwards=True)
    return f"{text[:head]}…{text[tail:]}"


def joined(pieces: Iterable[str]) -> str:
    """A stream's text. An emoji may arrive as two halves, each in an event of its own."""
    text = "".join(pieces)
    if _UNSTORABLE.search(text):
        return storable(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    return text


def markdown_text(text: str) -> str:
    """One line that Markdown renders as exactly this text."""
    escaped = _MARKDOWN.sub(r"\\\g<0>", one_line(printable(text)))
    return _LIST_NUMBER.sub(r"\1\\\2", escaped)


def spreadsheet_text(text: str) -> str:
    """Keep a spreadsheet from reading the cell as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """Rows as CSV, in which no cell is a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [spreadsheet_text(c) if isinstance(c, str) else c for c in row] for row in rows
    )
    return text.getvalue()


def as_id(text: str | None) -> int | None:
    """The database id that a user's text spells, if it spells one."""
    return int(text) if text and re.fullmatch(r"[0-9]{1,18}", text) else None
