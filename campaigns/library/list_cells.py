"""Cells that may hold several values, such as 一定、保证, or one text that has a comma."""

import hashlib
import json
import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

# A comma within a number is none. Between Chinese words, a slash or a space may be one.
_SEPARATOR = re.compile(
    r"[，、;；|｜] | (?<!\d), | ,(?!\d{3}(?!\d)) | \s/\s | (?<=[一-鿿])[/／\s]+(?=[一-鿿])",
    re.VERBOSE,
)
_MARKER = re.compile(
    r"""[①-⑳][.、]? | (?<![^\s,，;；])
        (?: \d\d?[.．)）](?!\d) | [(（][\d一二三四五六七八九十]{1,2}[)）]
          | [•·●▪] | [-*–](?=[\s一-鿿])
          | (?:\d\d?|[一二三四五六七八九十])、(?![\d一二三四五六七八九十]+(?:、|$)) )""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""“([^”]+)”|‘([^’]+)’|「([^」]+)」|『([^』]+)』|"([^"]+)"|'([^']+)'""")
# A list's values are usually short, and a sentence's clauses long.
_USUAL_LENGTH = 12


class ListLike(NamedTuple):
    key: str
    column: str
    text: str
    parts: list[str]
    is_likely: bool


class ListCells:
    """Splits the cells whose keys the user ticked, and gathers all that could be split.

    Until the user has been asked, `ticked` is None.
    """

    def __init__(self, ticked: Collection[str] | None) -> None:
        self.ticked = ticked
        self.found: dict[str, ListLike] = {}

    def values(self, column: str, cell: str) -> list[str]:
        with suppress(ValueError, RecursionError):
            listed = json.loads(cell)
            if isinstance(listed, list) and listed and all(isinstance(v, str) for v in listed):
                return self._chosen(column, cell, listed)
        lines = [line.strip() for line in cell.splitlines() if line.strip()]
        return [value for line in lines for value in self._chosen(column, line, parts_of(line))]

    def _chosen(self, column: str, text: str, parts: list[str]) -> list[str]:
        if not parts or parts == [text]:
            return [text]
        key = hashlib.sha256(f"{column}\n{text}".encode()).hexdigest()[:12]
        is_short = max(map(len, parts)) <= _USUAL_LENGTH and not re.search("[。？！]", text)
        is_likely = is_short or bool(_MARKER.match(text) or _quoted(text))
        self.found[key] = ListLike(key, column, text, parts, is_likely)
        return parts if self.ticked is None or key in self.ticked else [text]


def _quoted(text: str) -> list[str]:
    """The values of a text that has each in quotes."""
    if re.fullmatch(r"(?:[\s,，;；、/|。和或及]|and|or)*", _QUOTED.sub("", text)):
        return ["".join(groups) for groups in _QUOTED.findall(text)]
    return []


def parts_of(text: str) -> list[str]:
    if not _MARKER.match(text):
        return _quoted(text) or _separated(text)
    items = (item.strip(" \t\u3000,，;；、。") for item in _MARKER.split(text))
    # An item may be a list itself, but a sentence keeps its commas.
    split = ((item, _quoted(item) or _separated(item)) for item in items)
    return [
        part
        for item, parts in split
        for part in (parts if all(len(part) <= _USUAL_LENGTH for part in parts) else [item])
    ]


def _separated(text: str) -> list[str]:
    if quoted := re.fullmatch(r"\[(.+[,，、].+)\]", text):  # As Python and people write a list.
        text = quoted[1]
    parts = (part.strip(" \t'\"“”" if quoted else None) for part in _SEPARATOR.split(text))
    return [part for part in parts if part]
