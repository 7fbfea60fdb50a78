"""CSV and its relatives, with any usual delimiter."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from itertools import islice

from django.utils.translation import gettext as _

from campaigns.ingest.files.source import MAX_LINE_CHARACTERS, Source, at_line
from campaigns.ingest.files.tables.cells import OPENING_ROWS, Row, Sheet, filled, shape

DELIMITERS = ",\t;|"
# So many lines in a row, each exactly as wide as the table, are no accident of prose.
_PLAINLY_ROWS = 5

csv.field_size_limit(MAX_LINE_CHARACTERS)


def text_sheet(source: Source, is_known: Callable[[str], bool]) -> Sheet:
    def sense(delimiter: str) -> tuple[int, int, int]:
        """The most known headers in a row, then the most rows of one width."""
        reader = csv.reader(io.StringIO(source.head, newline=None), delimiter=delimiter)
        rows = [cells for cells in islice(filter(any, reader), OPENING_ROWS) if len(cells) > 1]
        known = (sum(is_known(cell.strip()) for cell in cells if len(cell) < 200) for cells in rows)
        widths = Counter(map(len, rows))
        width = max(widths, key=lambda width: (widths[width], width), default=0)
        return max((count for count in known if count > 1), default=0), widths[width], width

    delimiter = max(DELIMITERS, key=sense)
    return Sheet("", lambda: filled(csv_rows(source, delimiter)))


def csv_rows(source: Source, delimiter: str) -> Iterator[Row]:
    lines: list[str] = []

    def noted() -> Iterator[str]:
        for text in source.raw_lines():
            lines.append(text)
            yield text

    # The library's strict mode would also refuse a space after a closing quote.
    cell = f' *+(?:"(?:[^"]++|"")*+" *+|(?!")[^{delimiter}\n]*+)'
    is_well_quoted = re.compile(f"{cell}(?:[{delimiter}]{cell})*+\\s*").fullmatch
    reader = csv.reader(noted(), delimiter=delimiter, skipinitialspace=True)
    line, widths = 1, deque[int](maxlen=3)
    try:
        for number, cells in enumerate(reader, 1):
            text = "".join(lines)
            if '"' in text and not is_well_quoted(text):
                raise csv.Error
            if len(lines) > 1 and _are_rows(lines, delimiter, len(cells)):
                fault = _(
                    "A stray quote makes one cell of this line and the next %d, which look like"
                    " rows. Remove the quote, or save the table as xlsx."
                )
                raise at_line(line, fault % (len(lines) - 1))
            is_short = len(set(widths)) == 1 and 1 < len(cells) < widths[0]
            if is_short and not text.endswith("\n"):
                raise at_line(
                    line, _("It has fewer cells than the header. The file may be cut off.")
                )
            widths.append(len(cells))
            yield Row(number, line, cells, len(cells))
            line += len(lines)
            lines.clear()
    except csv.Error:
        raise at_line(
            line, _("A quoted cell is not closed properly. The file may be cut off.")
        ) from None


def _are_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Two stray quotes make one valid cell of all between them, yet each line is a whole row."""
    if width < 2 or min(lines[0].count(delimiter), lines[-1].count(delimiter)) < width - 1:
        return False
    rows = [line.strip("\n").split(delimiter) for line in lines if line.strip()]
    if any(len(cells) < width for cells in rows):
        return False
    if len(rows) >= _PLAINLY_ROWS and all(len(cells) == width for cells in rows):
        return True
    # The first line's opening cells and the last line's closing cells are outside the quotes.
    # In prose, the other lines have nothing like them. Text may hold the delimiter, so the
    # closing cells are counted from the right.
    opened = next(i for i, cell in enumerate(rows[0]) if cell.lstrip().startswith('"'))
    for index in (*range(min(opened, width)), *range(opened + 1 - width, 0)):
        shapes = Counter(shape(cells[index]) for cells in rows if cells[index].strip())
        if max(shapes.values(), default=0) > max(1, 0.6 * len(rows)):
            return True
    return False
