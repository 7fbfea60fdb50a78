"""The rows of any flat file, each as a mapping from column to value."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from campaigns.importing.flat.columns import field_of
from campaigns.importing.reading import Reading, flattened
from campaigns.importing.source import Source, at_entry, at_line, parse_json
from campaigns.importing.tables import read_table
from config.errors import Refusal
from config.text import shorten

# The apostrophe that keeps a spreadsheet from running a cell, as in our own CSV export.
_GUARD = re.compile(r"^'(?=[=+@-])")


@dataclass
class Rows:
    # Empty for JSON, whose records each have their own keys.
    columns: list[str]
    rows: Iterator[tuple[int, dict[str, Any]]]
    at: Callable[[int, str], Refusal] = at_line


def open_rows(source: Source, reading: Reading) -> Rows:
    if source.shape == "lines":
        return Rows(
            [],
            _objects(((n, parse_json(line, first_line=n)) for n, line in source.lines()), at_line),
        )
    if source.shape == "document":
        return Rows([], _objects(enumerate(_entries(source.document), 1), at_entry), at_entry)

    named = set(reading.options.mapping.values()) - {""}
    table = read_table(
        source.file,
        is_known=lambda cell: cell in named or field_of(cell) is not None,
        is_essential=lambda cell: (
            # On a sheet of totals, 通过 heads a count.
            cell in named or (field_of(cell) in ("status", "output", "messages") and cell != "通过")
        ),
    )
    note = _("These columns or sheets were not read: %s.") % ", ".join(table.skipped_sheets)
    if table.skipped_sheets and note not in reading.notes:
        reading.notes.append(note)
    rows = (
        (n, {k: _GUARD.sub("", v) if isinstance(v, str) else v for k, v in row.items()})
        for n, row in table.rows
    )
    return Rows(table.columns, rows)


def _is_conversation(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(m, dict) and "role" in m for m in value)
    )


def _entries(document: Any) -> list[Any]:
    if isinstance(document, dict) and not any(
        field_of(key) in ("messages", "output") for key in document
    ):
        lists = [
            value
            for value in document.values()
            if isinstance(value, list) and all(isinstance(v, dict) for v in value)
        ]
        if len(filled := [found for found in lists if found] or lists[:1]) == 1:
            document = filled[0]
    return document if isinstance(document, list) and not _is_conversation(document) else [document]


def _objects(
    entries: Iterable[tuple[int, Any]], at: Callable[[int, str], Refusal]
) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, entry in entries:
        entry = {"messages": entry} if _is_conversation(entry) else entry
        if not isinstance(entry, dict):
            raise at(
                number,
                _("A run must be a JSON object, not %(value)s.")
                % {"value": shorten(str(entry), 60)},
            )
        yield (
            number,
            {
                key.strip(): value
                for key, value in flattened(entry).items()
                if value not in (None, "")
            },
        )
