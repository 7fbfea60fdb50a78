"""Tables as people save them: any usual delimiter or workbook, with titles and gaps."""

import csv
import io
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import IO, Any

from django.utils.translation import gettext as _

from campaigns.importing.archives import open_archive
from campaigns.importing.source import MAX_LINE_CHARACTERS, Source, at_line
from config.errors import Refusal
from config.text import storable

Row = tuple[int, list[Any]]
IsKnown = Callable[[str], bool]

DELIMITERS = ",\t;|"
HEADER_WITHIN_ROWS = 30
# A sheet is read whole, and its empty cells take memory too.
MAX_CELLS = 30_000_000
SHEET_COLUMN = "sheet"
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

csv.field_size_limit(MAX_LINE_CHARACTERS)


@dataclass
class Table:
    columns: list[str]
    # Each with its line number. Empty cells are left out.
    rows: Iterator[tuple[int, dict[str, Any]]]
    skipped_sheets: Sequence[str] = ()


def plain_header(text: object) -> str:
    """Without case, width, spacing or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(text)).casefold())


def is_workbook(file: IO[bytes]) -> bool:
    file.seek(0)
    return file.read(4) in WORKBOOK_SIGNATURES


def read_table(file: IO[bytes], is_known: IsKnown, is_essential: IsKnown) -> Table:
    """Both say of a cell whether it is such a header. A sheet needs an essential one to be read."""
    if is_workbook(file):
        return _workbook(file, is_known, is_essential)
    return delimited(Source(file), is_known)


def delimited(source: Source, is_known: IsKnown) -> Table:
    def sampled(delimiter: str) -> tuple[int, int]:
        rows = enumerate(csv.reader(io.StringIO(source.head, newline=None), delimiter=delimiter))
        return _best_header(list(islice(_filled(rows), HEADER_WITHIN_ROWS)), is_known)[0]

    return _table(csv_rows(source, max(DELIMITERS, key=sampled)), is_known)


def csv_rows(source: Source, delimiter: str) -> Iterator[Row]:
    last_text = ""
    lines = (last_text := text for text in source.raw_lines())
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line, widths = 1, deque[int](maxlen=3)
    try:
        for cells in reader:
            is_short = len(set(widths)) == 1 and 1 < len(cells) < widths[0]
            if is_short and not last_text.endswith("\n"):
                raise at_line(
                    line, _("It has fewer cells than the header. The file may be cut off.")
                )
            widths.append(len(cells))
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise at_line(
            line, _("A quoted cell is not closed properly. The file may be cut off.")
        ) from None


def _workbook(file: IO[bytes], is_known: IsKnown, is_essential: IsKnown) -> Table:
    """With several sheets of data, a further column names the sheet."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    _refuse_huge_sheets(file)
    file.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(file)
        sheets = {
            meta.name: _cells(book.get_sheet_by_name(meta.name, load_merged_cells=True))
            for meta in book.sheets_metadata
            if meta.visible == SheetVisibleEnum.Visible
        }
    except CalamineError as error:
        raise Refusal(_("The workbook cannot be read: %s") % error) from None
    tables = {
        name: _table(enumerate(rows, 1), is_known)
        for name, rows in sheets.items()
        if any(_filled(enumerate(rows)))
    }
    if not tables:
        raise Refusal(_("The file is empty."))
    data = {name: t for name, t in tables.items() if any(map(is_essential, t.columns))}
    data = data or dict([next(iter(tables.items()))])
    skipped = [name for name in tables if name not in data]
    if len(data) == 1:
        return replace(next(iter(data.values())), skipped_sheets=skipped)
    rows = (
        (line, {SHEET_COLUMN: name, **cells}) for name, t in data.items() for line, cells in t.rows
    )
    columns = dict.fromkeys(
        [*(column for t in data.values() for column in t.columns), SHEET_COLUMN]
    )
    return Table(list(columns), rows, skipped)


def _cells(sheet: Any) -> list[list[Any]]:
    """A cell that is merged downwards, as a scenario's name often is, counts for each row."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _right) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _refuse_huge_sheets(file: IO[bytes]) -> None:
    file.seek(0)
    if file.read(2) != b"PK":
        return
    with open_archive(file) as archive:
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            last_row, last_column = 0, b"A"
            with archive.open(name) as sheet:
                while chunk := sheet.read(4 * 1024**2):
                    # Only cells with content: formatting often runs to the sheet's very edge.
                    cells = re.findall(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', chunk) or [
                        (b"A", b"0")
                    ]
                    last_row = max(last_row, int(cells[-1][1]))
                    last_column = max(
                        {last_column, *(c for c, _r in cells)}, key=lambda c: (len(c), c)
                    )
            width = sum(
                (letter - 64) * 26**place for place, letter in enumerate(reversed(last_column))
            )
            if last_row * width > MAX_CELLS:
                raise Refusal(_("A sheet spans more than 30 million cells. Save it as CSV."))


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    for line, cells in rows:
        tidy = [_tidy(cell) for cell in cells]
        if any(cell != "" for cell in tidy):
            yield line, tidy


def _tidy(cell: Any) -> Any:
    if isinstance(cell, str):
        return storable(cell.strip().replace("\r\n", "\n"))
    # Workbooks hold every number as a float.
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _best_header(rows: list[Row], is_known: IsKnown) -> tuple[tuple[int, int], int]:
    """The score and index of the first row with the most known headers, else of the widest."""

    def score(cells: list[Any]) -> tuple[int, int]:
        names = {cell for cell in cells if isinstance(cell, str) and 0 < len(cell) < 200}
        known = sum(map(is_known, names))
        # A lone word may be a title, or a line such as "Status,final" above the table.
        return (known if known > 1 else 0, len(names) if known else 0)

    scores = [score(cells) for _line, cells in rows]
    if not any(best > (0, 0) for best in scores):
        scores = [(-1, sum(cell != "" for cell in cells)) for _line, cells in rows]
    return (max(scores), scores.index(max(scores))) if scores else ((-1, 0), 0)


def _table(raw_rows: Iterable[Row], is_known: IsKnown) -> Table:
    rows = _filled(raw_rows)
    opening = list(islice(rows, HEADER_WITHIN_ROWS))
    if not opening:
        raise Refusal(_("The file is empty."))
    index = _best_header(opening, is_known)[1]
    header_line, header = opening[index]
    names = [" ".join(str(cell).split()) for cell in header]
    for name in filter(is_known, names):
        if names.count(name) > 1:
            raise at_line(header_line, _("The column “%s” is there twice. Rename one.") % name)

    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        for line, cells in chain(opening[index + 1 :], rows):
            if any(cell != "" for cell in cells[len(names) :]):
                raise at_line(
                    line,
                    _(
                        "It has more cells than the header. Put quotes around text that holds"
                        " the delimiter."
                    ),
                )
            if cells != header:  # Joined files repeat it.
                yield (
                    line,
                    {n: cell for n, cell in zip(names, cells, strict=False) if n and cell != ""},
                )

    return Table([name for name in dict.fromkeys(names) if name], records())
