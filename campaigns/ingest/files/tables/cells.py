"""Rows and cells, whatever kind of file they came from."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from campaigns.ingest.files.verdict_words import is_verdict, word
from config.lib.text import storable

# So many of a sheet's first rows show where its header is, and what its columns hold.
OPENING_ROWS = 40
NUMBER = "0"
SECONDS = ("s", "sec", "secs", "seconds", "秒", "秒钟")
_DIGITS = re.compile(r"[-+]?\d+(?:[-.,:/ ]\d+)*%?")


class Row(NamedTuple):
    # As a spreadsheet shows it.
    number: int
    # As a text editor shows it, which differs after a cell that has line breaks.
    line: int
    cells: list[Any]
    # The cells that a line of text has room for, with the empty ones at its end.
    width: int = 0


@dataclass(frozen=True)
class Sheet:
    # Empty for a text file.
    name: str
    # Starts from the top at each call, and leaves out empty rows.
    rows: Callable[[], Iterator[Row]]
    is_hidden: bool = False


@dataclass(frozen=True)
class Unreadable:
    """A cell whose value cannot be known. It stops an import only if its column is read."""

    why: str

    def __str__(self) -> str:
        return "=?"


def filled(rows: Iterable[Row]) -> Iterator[Row]:
    for number, line, cells, width in rows:
        tidy = [_tidy(cell) for cell in cells]
        while tidy and tidy[-1] == "":
            tidy.pop()
        if tidy:
            yield Row(number, line, tidy, width)


def _tidy(cell: Any) -> Any:
    if isinstance(cell, str):
        return storable(cell.strip().replace("\r\n", "\n"))
    # Workbooks hold every number as a float.
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def plain_header(text: object) -> str:
    """Without case, width, spacing or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(text)).casefold())


def column_letters(index: int) -> str:
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(65 + index % 26)


def shape(cell: Any) -> str:
    """What the cells of one column have in common: Q7 and Q12 have one shape, as do verdicts."""
    text = _DIGITS.sub(NUMBER, word(str(cell)[:100]))
    return "✓" if text != NUMBER and is_verdict(cell) else text


def column_shapes(rows: Iterable[list[Any]]) -> dict[int, Counter[str]]:
    """For each column that is not free text, how often each shape is in it."""
    found: dict[int, Counter[str]] = defaultdict(Counter)
    for cells in rows:
        for index, cell in enumerate(cells):
            if cell != "":
                found[index][shape(cell)] += 1
    return {index: seen for index, seen in found.items() if 2 * len(seen) <= seen.total()}
