"""Tables, and JSON or JSON Lines of flat records: a run a row."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from statistics import median
from typing import Any

from django.utils.translation import gettext as _
from pydantic import ValidationError

from campaigns.importing.flat import columns, dates, numbers
from campaigns.importing.flat.conversations import conversation
from campaigns.importing.flat.layout import Layout, Row
from campaigns.importing.flat.rows import open_rows
from campaigns.importing.flat.verdicts import Verdicts, is_verdict
from campaigns.importing.reading import SAMPLE, Reading
from campaigns.importing.source import Source, describe
from campaigns.records import RunRecord
from campaigns.vocabulary import RunStatus
from config.errors import Refusal
from config.text import one_line, shorten

_TOTALS = {"total", "totals", "sum", "average", "合计", "总计", "小计", "汇总", "平均", "通过率"}
# A typical latency below this, with no unit given, may as well be seconds.
_PLAINLY_MILLISECONDS = 10
_DELIMITER = re.compile("[,;\t]")
_CARRIED_OVER = ("goal", "checks", "timings", "failure", "overruled")


def recognises(source: Source, reading: Reading) -> bool:
    return True


def read(source: Source, reading: Reading) -> Iterator[RunRecord]:
    rows = open_rows(source, reading)
    sample = list(islice(rows.rows, SAMPLE))
    if not sample:
        if not rows.columns:
            raise Refusal(_("The file holds no runs."))
        if any(map(columns.field_of, rows.columns)):
            raise Refusal(_("The file has a header and no rows."))
        raise Refusal(_("The format is not recognised: the file is a single line of text."))
    layout = Layout(rows.columns, [row for _n, row in sample], reading)
    numbered: Iterator[tuple[int, Row]] = chain(sample, rows.rows)
    times = [*map(layout.when, layout.sample)]
    order = reading.options.date_order or dates.date_order(times)
    if order is None and len(sample) == SAMPLE and any(map(dates.has_year_last, times)):
        # A later row may show whether the day or the month comes first.
        order = dates.date_order(layout.when(row) for _n, row in rows.rows)
        numbered = open_rows(source, reading).rows

    mapper = _Mapper(layout, reading, order)
    for number, row in numbered:
        try:
            if record := mapper.record(row):
                yield record
        except Refusal as refusal:
            raise rows.at(number, str(refusal)) from None
        except ValidationError as error:
            raise rows.at(number, describe(error)) from None
    mapper.finish()


class _Mapper:
    def __init__(self, layout: Layout, reading: Reading, date_order: str | None) -> None:
        self._layout, self._reading, self._date_order = layout, reading, date_order
        self._skipped, self._swallowed = Counter[str](), Counter[str]()
        numeric = (
            layout.values(layout.column_of[key]) for key in ("score", "latency_ms", "status")
        )
        self._mark = reading.options.decimal or numbers.decimal_mark(chain(*numeric))
        self._unit = reading.options.latency_unit or self._latency_unit()
        verdicts = [*map(layout.verdict, layout.sample)]
        self._verdicts = Verdicts(layout.verdict_column, verdicts, reading, self._number)

    def record(self, row: Row) -> RunRecord | None:
        cell, verdict = self._layout.cells(row), self._layout.verdict(row)
        messages = conversation(cell)
        first = columns.word(next(iter(row.values()), "")).rstrip(":")
        is_remark = not messages and verdict is None and len(row) == 1 and not cell["error"]
        if is_remark or (first in _TOTALS and not (cell.get("output") and is_verdict(verdict))):
            self._skipped[first] += 1
            return None
        self._note_swallowed_rows(row)

        if verdict is None and (cell["error"] or self._layout.request_broke(row)):
            status = RunStatus.ERRORED
        else:
            status = (
                self._verdicts.status(verdict)
                if self._layout.verdict_column
                else RunStatus.UNSCORED
            )
        if (critical := columns.says_critical(cell.get("critical"))) is None:
            advice = _("Write yes or no, or leave the cell empty.")
            raise Refusal(f"{self._layout.column_of['critical']}: {advice}")
        latency, unit = numbers.number(cell.get("latency_ms"), self._mark)
        in_seconds = (unit or self._unit) in ("s", "sec", "秒")
        # Variants are compared case by case, so they need to know which rows ask the same.
        question = cell.get("input") if cell.get("variant") else None
        fields = {
            **{key: row[key] for key in _CARRIED_OVER if isinstance(row.get(key), dict | list)},
            **{key: _name(cell.get(key)) for key in ("id", "scenario", "variant")},
            "case": _name(cell.get("case") if cell.get("case") is not None else question),
            "status": status,
            "critical": critical,
            "score": self._number(cell.get("score")),
            "started_at": dates.moment(self._layout.when(row), self._date_order),
            "latency_ms": latency and round(latency * (1000 if in_seconds else 1), 6),
            "reason": str(cell["reason"] or cell["error"] or ""),
            "messages": messages,
        }
        return RunRecord.model_validate(
            {key: value for key, value in fields.items() if value is not None}
        )

    def finish(self) -> None:
        self._verdicts.finish()
        note = _(
            "%(count)d lines inside cells look like rows, and are not counted. Look for a"
            " stray quote above: %(values)s."
        )
        self._reading.note_counts(note, self._swallowed)
        note = _("%(count)d rows are no runs, and were skipped: %(values)s.")
        self._reading.note_counts(note, self._skipped)
        has_replies = any(self._layout.column_of[field] for field in ("output", "messages"))
        if not has_replies and (unread := ", ".join(self._layout.unread)):
            note = _(
                "No column was read as the reply. Name one with --map output=COLUMN. Unread: %s."
            )
            self._reading.notes.append(note % shorten(unread, 200))

    def _number(self, value: Any) -> float | None:
        return numbers.number(value, self._mark)[0]

    def _note_swallowed_rows(self, row: Row) -> None:
        """Two stray quotes make one valid cell of all the rows between them."""
        for text in (value for value in row.values() if isinstance(value, str) and "\n" in value):
            for cells in map(_DELIMITER.split, text.splitlines()[1:]):
                is_as_wide = len(cells) == len(self._layout.columns)
                if is_as_wide and any(columns.word(cell) in columns.VERDICTS for cell in cells):
                    self._swallowed[",".join(cells)] += 1

    def _latency_unit(self) -> str:
        column = self._layout.column_of["latency_ms"]
        if unit := columns.unit_of(column):
            return unit
        bare = []
        for value in self._layout.values(column):
            with suppress(Refusal):  # Reported later, with its line.
                amount, unit = numbers.number(value, self._mark)
                bare += [amount] if amount and not unit else []
        if bare and median(bare) < _PLAINLY_MILLISECONDS:
            advice = _(
                "“%s” may be in seconds or in milliseconds. Say which with --latency-unit"
                " s or --latency-unit ms."
            )
            raise Refusal(advice % column)
        return "ms"


def _name(value: Any) -> str:
    if not isinstance(value, str | None):
        value = json.dumps(value, default=str).strip('"')
    return shorten(one_line(value or ""), 500)
