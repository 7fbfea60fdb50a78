"""What the workbook library does not tell of an xlsx file: size, formulas and number formats."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from xml.etree import ElementTree

# A row and a column, each from 0.
Position = tuple[int, int]

_CHUNK_BYTES = 4 * 1024**2
_MAX_INDEX_BYTES = 32 * 1024**2
# Some writers put a namespace before each tag.
_PREFIX = re.compile(rb"<(/?)\w++:")
_ROW = re.compile(rb"<row\b")
_HIDDEN_ROW = re.compile(rb"""<row [^>]*hidden=["'](?:1|true)["'][^>/]*>""")
# Only cells with content, since formatting often runs to the sheet's very edge.
_CELL = re.compile(rb"<c\b([^>/]*+)>(?!</c>)")
_REFERENCE = re.compile(rb"""<c\s[^>/]*?\br=["']([A-Za-z]{1,3})(\d{1,9})["'][^>/]*+>(?!</c>)""")
_SHARED = re.compile(rb"""\bt=["']s["'][^>/]*+>\s*<v>\s*(\d{1,9})""")
_FORMULA = re.compile(rb"(<c\b[^>/]*+>)\s*<f\b[^>]*+>(?:[^<]*+</f>)?\s*(?:<v>([^<]*+))?")
_STYLE = re.compile(rb"""\bs=["'](\d{1,9})""")
_TEXT_RESULT = re.compile(rb"""\bt=["']str["']""")


@dataclass
class Survey:
    """One sheet, before it is loaded."""

    rows: int = 0
    columns: int = 0
    # A text that many cells share counts once for each, as it does in memory.
    text_bytes: int = 0
    hidden_rows: int = 0
    unsaved_formulas: set[Position] = field(default_factory=set)


class XlsxParts:
    def __init__(self, archive: Any) -> None:
        self._archive = archive
        book = self._tree("xl/workbook.xml")
        targets = {
            link.get("Id"): posixpath.join("/xl", link.get("Target", "")).lstrip("/")
            for link in self._tree("xl/_rels/workbook.xml.rels")
        }
        self._paths = {
            sheet.get("name"): targets[link]
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for key, link in sheet.items()
            if key.endswith("}id")
        }
        # A program that cannot calculate saves 0 for each formula, and asks Excel to do so.
        self._is_uncalculated = any(
            found.get("fullCalcOnLoad") in ("1", "true") for found in book.iterfind("{*}calcPr")
        )

    @property
    def shared_bytes(self) -> int:
        return sum(self._archive.getinfo(path).file_size for path in self._shared_paths)

    def survey(self, name: str, *, max_cells: int) -> Survey:
        """It stops early once the sheet is past `max_cells`."""
        found, counted_rows = Survey(), 0
        for chunk in self._chunks(self._paths[name], b"</row>"):
            references = _REFERENCE.findall(chunk)
            found.rows = max([found.rows, *map(int, {row for _letters, row in references})])
            letters = {letters for letters, _row in references}
            found.columns = max([found.columns, *map(_column_number, letters)])
            counted_rows += chunk.count(b"</row>")
            if len(references) < len(_CELL.findall(chunk)):  # Cells may leave out their place.
                found.rows = max(found.rows, counted_rows)
                widths = (row.count(b"<c") for row in _ROW.split(chunk)[1:])
                found.columns = max([found.columns, *widths])
            sizes = self._shared_sizes
            shared = (index for index in map(int, _SHARED.findall(chunk)) if index < len(sizes))
            found.text_bytes += sum(map(sizes.__getitem__, shared))
            if b"inlineStr" in chunk or b"<f" in chunk:
                found.text_bytes += max(len(chunk) - 60 * len(references), 0)
                found.unsaved_formulas.update(self._unsaved_formulas(chunk))
            found.hidden_rows += len(_HIDDEN_ROW.findall(chunk)) if b"hidden=" in chunk else 0
            if found.rows * found.columns > max_cells:
                break
        return found

    def number_formats(
        self, name: str, only: Callable[[str], bool] | None = None
    ) -> dict[Position, str | int]:
        """For each cell that has a format: its code, or the number of one that is built in."""
        if "xl/styles.xml" not in self._archive.namelist():
            return {}
        styles = self._tree("xl/styles.xml")
        codes = {
            int(found.get("numFmtId", 0)): found.get("formatCode", "")
            for found in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        numbers = [int(xf.get("numFmtId", 0)) for xf in styles.iterfind("{*}cellXfs/{*}xf")]
        if only:
            wanted = {number for number, code in codes.items() if only(code)}
            numbers = [number if number in wanted else 0 for number in numbers]
        if not any(numbers):
            return {}
        return {
            position: codes.get(number, number)
            for chunk in self._chunks(self._paths[name], b"</row>")
            for cell in _CELL.finditer(chunk)
            if (style := _STYLE.search(cell[1]))
            and (number := numbers[int(style[1])])
            and (position := _position(cell[0]))
        }

    def _unsaved_formulas(self, chunk: bytes) -> Iterator[Position]:
        for tag, value in _FORMULA.findall(chunk):
            # A formula whose saved result is empty text is marked as giving text.
            is_missing = not value and not _TEXT_RESULT.search(tag)
            is_stand_in = self._is_uncalculated and value == b"0"
            if (is_missing or is_stand_in) and (position := _position(tag)):
                yield position

    @property
    def _shared_paths(self) -> list[str]:
        return [p for p in self._archive.namelist() if p.lower() == "xl/sharedstrings.xml"]

    @cached_property
    def _shared_sizes(self) -> list[int]:
        return [
            len(text)
            for path in self._shared_paths
            for chunk in self._chunks(path, b"</si>")
            for text in chunk.split(b"<si")[1:]
        ]

    def _chunks(self, path: str, end: bytes) -> Iterator[bytes]:
        """The part in pieces that each close with `end`, so that no element is cut in two."""
        pending: list[bytes] = []
        with self._archive.open(path) as part:
            while read := part.read(_CHUNK_BYTES):
                cut = read.rfind(end[2:]) + len(end[2:]) if end[2:] in read else 0
                if cut:
                    yield _PREFIX.sub(rb"<\1", b"".join([*pending, read[:cut]]))
                    pending.clear()
                pending.append(read[cut:])
        yield _PREFIX.sub(rb"<\1", b"".join(pending))

    def _tree(self, path: str) -> ElementTree.Element:
        with self._archive.open(path) as part:
            return ElementTree.fromstring(part.read(_MAX_INDEX_BYTES))


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _position(tag: bytes) -> Position | None:
    found = _REFERENCE.match(tag)
    return (int(found[2]) - 1, _column_number(found[1]) - 1) if found else None
