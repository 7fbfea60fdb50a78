"""A workbook's sheets, within a bound on the memory that they take."""

import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from typing import IO, Any
from xml.etree.ElementTree import ParseError

from django.utils.translation import gettext as _
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum
from python_calamine import SheetVisibleEnum as Visibility

from campaigns.ingest.advice import Unclear
from campaigns.ingest.files.archives import open_archive
from campaigns.ingest.files.tables.cells import (
    SECONDS,
    Row,
    Sheet,
    Unreadable,
    column_letters,
    filled,
)
from campaigns.ingest.files.tables.number_formats import shown, words_of
from campaigns.ingest.files.tables.xlsx_parts import Position, Survey, XlsxParts
from campaigns.ingest.files.verdict_words import is_verdict
from config.lib.errors import Refusal

# The library loads a sheet whole: every cell from A1 to the last, and a copy of each shared text.
MAX_CELLS = 5_000_000
MAX_TEXT_BYTES = 200 * 1024**2

# Only xlsx can be measured beforehand. Other formats are tried in a process that may die of it.
_TRIAL = """
import contextlib, io, sys, python_calamine
with contextlib.suppress(ImportError, ValueError):
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_AS, (512 * 1024**2,) * 2)
with contextlib.suppress(python_calamine.CalamineError):
    book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
"""


class Workbook:
    """With `as_shown`, every cell is the text that Excel shows for it."""

    def __init__(self, file: IO[bytes], *, as_shown: bool) -> None:
        self._file, self._as_shown = file, as_shown
        self._surveys: dict[str, Survey] = {}
        self._loaded: dict[str, Any] = {}
        with self._opened() as parts:
            if parts is None:
                self._try_elsewhere()
            elif parts.shared_bytes > MAX_TEXT_BYTES:
                raise _too_much_text()
            file.seek(0)
            self._book = CalamineWorkbook.from_filelike(file)
        self.sheets = [
            Sheet(meta.name, partial(self._rows, meta.name), meta.visible != Visibility.Visible)
            for meta in self._book.sheets_metadata
            if meta.typ == SheetTypeEnum.WorkSheet
        ]

    def hidden_rows(self, name: str) -> int:
        return self._surveys[name].hidden_rows

    @contextmanager
    def _opened(self) -> Iterator[XlsxParts | None]:
        self._file.seek(0)
        try:
            if self._file.read(2) != b"PK":
                yield None
                return
            with open_archive(self._file) as archive:
                yield XlsxParts(archive) if "xl/workbook.xml" in archive.namelist() else None
        except (CalamineError, ParseError, LookupError, ValueError) as error:
            fault = _("The workbook cannot be read. Save it as xlsx. The cause: %s")
            raise Refusal(fault % error) from None

    def _try_elsewhere(self) -> None:
        self._file.seek(0)
        content = self._file.read(MAX_TEXT_BYTES + 1)
        trial = [sys.executable, "-P", "-c", _TRIAL]
        if len(content) > MAX_TEXT_BYTES or (
            subprocess.run(trial, input=content, capture_output=True).returncode
        ):
            raise Refusal(_("The workbook is too large in this format. Save it as xlsx or CSV."))

    def _load(self, name: str) -> tuple[Any, dict[Position, str | int] | None]:
        with self._opened() as parts:
            survey = parts.survey(name, max_cells=MAX_CELLS) if parts else Survey()
            surveys = [*self._surveys.values(), survey]
            if sum(each.rows * each.columns for each in surveys) > MAX_CELLS:
                fault = _(
                    "The sheet “%(sheet)s” reaches to %(cell)s, and a workbook may span 5 million"
                    " cells. Delete what lies beyond the table, choose other sheets, or save it"
                    " as CSV."
                )
                corner = f"{column_letters(survey.columns - 1)}{survey.rows}"
                raise Unclear(fault % {"sheet": name, "cell": corner}, sheets=["NAME"])
            if sum(each.text_bytes for each in surveys) > MAX_TEXT_BYTES:
                raise _too_much_text()
            self._surveys[name] = survey
            only = None if self._as_shown else _changes_meaning
            formats = parts.number_formats(name, only) if parts else None
            return self._book.get_sheet_by_name(name, load_merged_cells=True), formats

    def _rows(self, name: str) -> Iterator[Row]:
        if name not in self._loaded:
            self._loaded[name] = self._load(name)
        return filled(self._whole_rows(name, *self._loaded[name]))

    def _whole_rows(
        self, name: str, sheet: Any, formats: dict[Position, str | int] | None
    ) -> Iterator[Row]:
        unsaved, merged = defaultdict(list), defaultdict(list)
        for row, column in self._surveys[name].unsaved_formulas:
            unsaved[row].append(column)
        for (top, left), (bottom, _right) in sheet.merged_cell_ranges or ():
            merged[top].append((left, bottom))
        # A cell that is merged downwards, as a scenario's name often is, counts for each row.
        carried: dict[int, tuple[int, Any]] = {}
        margin = [""] * (sheet.start or (0, 0))[1]
        for index, read in enumerate(sheet.iter_rows(preserve_errors=True) if sheet.start else ()):
            cells = [*margin, *read]
            if self._as_shown:
                cells = [_shown(cell, (index, i), formats) for i, cell in enumerate(cells)]
            elif CellError in map(type, cells):
                cells = [cell.value if isinstance(cell, CellError) else cell for cell in cells]
            if formats and not self._as_shown:
                cells = [_meant(cell, (index, i), formats) for i, cell in enumerate(cells)]
            for column in unsaved.get(index, ()):
                cells += [""] * (column + 1 - len(cells))
                cells[column] = _unreadable(
                    (index, column),
                    _(
                        "The formula in %s has no saved value. Open the workbook in Excel or WPS,"
                        " and save it again."
                    ),
                )
            for column, bottom in merged.get(index, ()):
                if column < len(cells):
                    carried[column] = bottom, cells[column]
            for column, (bottom, cell) in carried.items():
                if index <= bottom:
                    cells[column : column + 1] = [cell]
            yield Row(index + 1, index + 1, cells)


def _too_much_text() -> Refusal:
    return Refusal(_("The workbook's cells hold more than 200 MiB of text. Save it as CSV."))


def _unreadable(position: Position, why: str) -> Unreadable:
    return Unreadable(why % f"{column_letters(position[1])}{position[0] + 1}")


def _changes_meaning(code: str) -> bool:
    return bool(_unit(code)) or any(map(is_verdict, words_of(code)))


@lru_cache
def _unit(code: str) -> str:
    return next((words for words in words_of(code)[:1] if words.lower() in SECONDS), "")


def _meant(cell: Any, position: Position, formats: dict[Position, str | int]) -> Any:
    """A number with the unit that its format adds, or the verdict that it is shown as."""
    if position not in formats or type(cell) not in (int, float):
        return cell
    unit = _unit(str(formats[position]))
    return f"{cell:.15g}{unit}" if unit else _shown(cell, position, formats)


def _shown(cell: Any, position: Position, formats: dict[Position, str | int] | None) -> Any:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, CellError):
        return _unreadable(position, _("The cell %s shows an error."))
    text = None
    # Where formats cannot be read, only a whole number is likely to show as it is.
    if formats is not None or (isinstance(cell, int | float) and cell == int(cell)):
        with suppress(OverflowError):
            text = shown(cell, (formats or {}).get(position, 0))
    why = _("Yanpan cannot tell how the cell %s is shown. Type its value as text.")
    return _unreadable(position, why) if text is None else text
