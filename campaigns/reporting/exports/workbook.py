"""A campaign as an Excel workbook: the scenarios' figures, then a row a run."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.utils.translation import gettext as _

from campaigns.reporting.schema import Report
from campaigns.vocabulary import RunStatus
from config.lib.language import in_analysis_language
from config.lib.text import shorten

ROWS_A_SHEET = 1_000_000
CELL_CHARACTERS = 32_000
# No heading may read as a verdict's, or importing the workbook would take these rows for runs.
FIGURES = {"name": "name", **{key: f"{key} (n)" for key in ("runs", *RunStatus.values)}} | {
    "pass_rate": "pass rate",
    "availability": "availability",
}


def workbook(report: Report, columns: Sequence[str], rows: Iterable[list[Any]]) -> Iterator[bytes]:
    import xlsxwriter

    # Text is always written as text, so that no cell becomes a formula or a link.
    options = {
        "constant_memory": True,
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "use_zip64": True,
    }
    with tempfile.TemporaryFile() as file:
        with xlsxwriter.Workbook(file, options) as book, in_analysis_language():

            def new_sheet(title: str, header: Sequence[str]) -> Any:
                sheet = book.add_worksheet(title)
                sheet.add_write_handler(str, _write_text)
                sheet.set_column(0, len(header) - 1, 16)
                sheet.freeze_panes(1, 0)
                sheet.write_row(0, 0, header, book.add_format({"bold": True}))
                return sheet

            sheet = new_sheet(_("Figures"), list(FIGURES.values()))
            groups = [
                {**report["summary"], "name": _("All scenarios")},
                *report["scenarios"],
                *report["variants"],
            ]
            for number, figures in enumerate(groups, 1):
                sheet.write_row(number, 0, [figures[key] for key in FIGURES])
            for index, cells in enumerate(rows):
                page, number = divmod(index, ROWS_A_SHEET)
                if not number:
                    sheet = new_sheet(_("Runs") + f" {page + 1}", columns)
                sheet.write_row(number + 1, 0, cells)
        file.seek(0)
        yield from iter(lambda: file.read(1024**2), b"")


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> Any:
    """The library would still take `{=…}` for a formula."""
    return sheet.write_string(row, column, shorten(text, CELL_CHARACTERS), *style)
