"""Tables, and JSON or JSON Lines of flat records: a run a row, in columns that we must work out."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from statistics import median
from typing import Any

from django.utils.translation import gettext as _
from pydantic import ValidationError

from campaigns.importing.flat import columns, dates, numbers
from campaigns.importing.flat.conversations import conversation
from campaigns.importing.flat.rows import Rows, open_rows
from campaigns.importing.flat.verdicts import Verdicts, is_verdict, looks_like_verdicts
from campaigns.importing.reading import SAMPLE, Reading
from campaigns.importing.source import Source, describe
from campaigns.importing.tables import SHEET_COLUMN, plain_header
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
    mapper = _Mapper(
        rows, [row for _n, row in sample], reading, reopen=lambda: open_rows(source, reading)
    )
    # Read afresh, since the mapper may have looked through the whole file.
    for number, row in (
        open_rows(source, reading).rows if mapper.reopened else chain(sample, rows.rows)
    ):
        try:
            if record := mapper.record(row):
                yield record
        except (Refusal, ValidationError) as fault:
            raise rows.at(
                number, describe(fault) if isinstance(fault, ValidationError) else str(fault)
            ) from None
    mapper.finish()


class _Mapper:
    def __init__(
        self, rows: Rows, sample: list[dict[str, Any]], reading: Reading, reopen: Callable[[], Rows]
    ) -> None:
        self._reading, self._sample, self._skipped = reading, sample, Counter[str]()
        self._swallowed = Counter[str]()
        self._columns = rows.columns or list(dict.fromkeys(key for row in sample for key in row))
        self._map = reading.mapping
        # Sheets that name their verdict column differently: no row has two of these.
        self._other_verdict_columns: list[str] = []
        self._request_columns = [
            c for c in self._columns if plain_header(c) in columns.REQUEST_HEADERS
        ]
        if {"role", "content"} <= set(self._columns):
            raise Refusal(
                _(
                    "The file has a message a row. Give a conversation a row, with its "
                    "messages in a list."
                )
            )
        self._choose_columns()
        options = reading.options
        self._mark = options.decimal or numbers.decimal_mark(
            chain(*map(self._values_of, ("score", "latency_ms", "status")))
        )
        self._order, self.reopened = (
            options.date_order or dates.date_order(map(self._when, sample)),
            False,
        )
        if (
            self._order is None
            and len(sample) == SAMPLE
            and any(map(dates.has_year_last, map(self._when, sample)))
        ):
            self._order, self.reopened = (
                dates.date_order(self._when(row) for _n, row in reopen().rows),
                True,
            )
        self._unit = options.latency_unit or self._latency_unit()
        self._verdict_column = self._choose_verdicts()
        self._verdicts = Verdicts(
            self._verdict_column,
            [*map(self._verdict_of, sample)],
            reading,
            lambda value: numbers.number(value, self._mark)[0],
        )

    def record(self, row: dict[str, Any]) -> RunRecord | None:
        cell = {field: row.get(column) for field, column in self._map.items() if column}
        for key in ("error", "reason"):
            cell[key] = None if columns.word(cell.get(key)) in columns.BLANKS else cell[key]
        messages, verdict = conversation(cell), self._verdict_of(row)
        first = columns.word(next(iter(row.values()), "")).rstrip(":")
        is_remark = not messages and verdict is None and len(row) == 1 and not cell.get("error")
        if is_remark or (first in _TOTALS and not (cell.get("output") and is_verdict(verdict))):
            self._skipped[first] += 1
            return None
        request_broke = any(
            columns.VERDICTS.get(columns.word(row.get(column))) == RunStatus.ERRORED
            for column in self._request_columns
        )
        if (cell["error"] or request_broke) and verdict is None:
            status = RunStatus.ERRORED
        else:
            status = self._verdicts.status(verdict) if self._verdict_column else RunStatus.UNSCORED
        self._note_swallowed_rows(row)
        latency, unit = numbers.number(cell.get("latency_ms"), self._mark)
        in_seconds = unit in ("s", "sec", "秒") if unit else self._unit == "s"
        # Variants are compared case by case, so they need to know which rows ask the same.
        question = cell.get("input") if cell.get("variant") else None
        fields = {
            **{key: row[key] for key in _CARRIED_OVER if isinstance(row.get(key), dict | list)},
            **{key: _name(cell.get(key)) for key in ("id", "scenario", "variant")},
            "case": _name(cell.get("case") if cell.get("case") is not None else question),
            "status": status,
            "score": numbers.number(cell.get("score"), self._mark)[0],
            "started_at": dates.moment(self._when(row), self._order),
            "latency_ms": latency and round(latency * (1000 if in_seconds else 1), 6),
            "reason": str(cell.get("reason") or cell.get("error") or ""),
            "messages": messages,
        }
        return RunRecord.model_validate(
            {key: value for key, value in fields.items() if value is not None}
        )

    def _verdict_of(self, row: dict[str, Any]) -> Any:
        names = (self._verdict_column, *self._other_verdict_columns)
        return next((row[name] for name in names if row.get(name) is not None), None)

    def _note_swallowed_rows(self, row: dict[str, Any]) -> None:
        """Two stray quotes make one valid cell of all the rows between them."""
        for text in (value for value in row.values() if isinstance(value, str) and "\n" in value):
            for cells in map(_DELIMITER.split, text.splitlines()[1:]):
                if len(cells) == len(self._columns) and any(
                    columns.word(c) in columns.VERDICTS for c in cells
                ):
                    self._swallowed[",".join(cells)] += 1

    def finish(self) -> None:
        self._verdicts.finish()
        self._reading.note_counts(
            _(
                "%(count)d lines inside cells look like rows, and are not counted. Look for a"
                " stray quote above: %(values)s."
            ),
            self._swallowed,
        )
        self._reading.note_counts(
            _("%(count)d rows are no runs, and were skipped: %(values)s."), self._skipped
        )
        if not any(self._map.get(field) for field in ("output", "messages")):
            unread = ", ".join(
                column for column in self._columns if column not in self._map.values()
            )
            if unread:
                self._reading.notes.append(
                    _(
                        "No column was read as the reply. Name one with --map "
                        "output=COLUMN. Unread: %s."
                    )
                    % shorten(unread, 200)
                )

    def _values(self, column: str) -> list[Any]:
        return [row[column] for row in self._sample if row.get(column) is not None]

    def _values_of(self, field: str) -> list[Any]:
        return self._values(self._map.get(field, ""))

    def _choose_columns(self) -> None:
        known, taken = (
            columns.recognised(self._columns),
            set(self._reading.options.mapping.values()),
        )
        for field in columns.LABELS:
            chosen = self._reading.offer(field, self._columns)
            fitting = [c for c in known.get(field, ()) if c not in taken and self._fits(field, c)]
            self._map[field] = chosen if chosen is not None else next(iter(fitting), "")
            if field == "status" and chosen is None:
                self._settle_status(fitting)
        guess = self._map["scenario"] or (SHEET_COLUMN if SHEET_COLUMN in self._columns else None)
        if self._reading.options.mapping.get("scenario") is None or guess:
            self._reading.grouping(self._sample, guess=guess)
            self._reading.choices["scenario"] = self._columns

    def _fits(self, field: str, column: str) -> bool:
        values = self._values(column)
        if field == "messages":
            return any(isinstance(v, list) or str(v).startswith("[") for v in values)
        if field in ("reason", "error"):
            return any(isinstance(value, str) and not is_verdict(value) for value in values)
        return field in ("input", "output", "status") or not any(
            isinstance(v, dict | list) for v in values
        )

    def _settle_status(self, candidates: list[str]) -> None:
        """“结果” may hold the reply, and “status” the HTTP code, so the values decide."""
        telling = [column for column in candidates if any(map(is_verdict, self._values(column)))]
        telling += [
            c
            for c in self._columns
            if telling and c not in telling and self._holds_verdict_words(c)
        ]
        if not any(sum(column in row for column in telling) > 1 for row in self._sample):
            self._other_verdict_columns, telling = telling[1:], telling[:1]
        meanings = {
            tuple(
                columns.TRUTHS.get(w, columns.VERDICTS.get(w) == RunStatus.PASSED)
                for w in (columns.word(row.get(c)) for row in self._sample)
            )
            for c in telling
        }
        if len(meanings) > 1:
            raise Refusal(
                _(
                    "Each of these columns could be the verdict: %s. Choose one with --map "
                    "status=COLUMN."
                )
                % ", ".join(telling)
            )
        self._map["status"] = column = next(iter(telling or candidates), "")
        said = {columns.word(value) for value in self._values(column)}
        judged = {w for w in said if columns.VERDICTS.get(w) != RunStatus.ERRORED}
        is_settled = self._reading.options.pass_values or len(telling) > 1
        if (
            column in self._request_columns
            and judged
            and judged <= columns.REQUEST_SUCCESSES
            and not is_settled
        ):
            advice = _(
                "“%(value)s” in “%(column)s” may only mean that the request went through. Use"
                " --pass-value %(value)s if it is a pass, or --map status= to import the runs"
                " unscored."
            )
            raise Refusal(advice % {"column": column, "value": min(judged)})

    def _holds_verdict_words(self, column: str) -> bool:
        """Under any header. True and false alone say too little: most flags judge nothing."""
        values = self._values(column)
        has_word = any(columns.word(value) in columns.VERDICTS for value in values)
        is_taken = columns.field_of(column) in ("input", "output", "reason", "error")
        return has_word and not is_taken and looks_like_verdicts(column, values)

    def _choose_verdicts(self) -> str:
        if self._map["status"] or self._reading.options.mapping.get("status") == "":
            return self._map["status"]
        unread = [column for column in self._columns if column not in self._map.values()]
        if suspects := [
            column for column in unread if looks_like_verdicts(column, self._values(column))
        ]:
            advice = _(
                "“%(column)s” may be the verdict, but it could mean passed or failed. Use "
                "--map status=%(column)s with --pass-value, or --map status= to import the "
                "runs unscored."
            )
            raise Refusal(advice % {"column": suspects[0]})
        if not self._map["score"] and not (self._map["output"] or self._map["messages"]):
            advice = _(
                "The format is not recognised: no column holds a verdict or a reply. Name "
                "them with --map status=COLUMN or --map output=COLUMN. The columns are: %s."
            )
            raise Refusal(advice % shorten(one_line(", ".join(self._columns)), 200))
        return self._map["score"]

    def _latency_unit(self) -> str:
        if unit := columns.unit_of(self._map["latency_ms"]):
            return unit
        bare = []
        for value in self._values_of("latency_ms"):
            with suppress(Refusal):  # Reported later, with its line.
                amount, unit = numbers.number(value, self._mark)
                bare += [amount] if amount and not unit else []
        if bare and median(bare) < _PLAINLY_MILLISECONDS:
            raise Refusal(
                _(
                    "“%s” may be in seconds or in milliseconds. Say which with --latency-unit"
                    " s or --latency-unit ms."
                )
                % self._map["latency_ms"]
            )
        return "ms"

    def _when(self, row: dict[str, Any]) -> Any:
        day, clock = row.get(self._map["date"]), row.get(self._map["started_at"])
        if day is None or clock is None:
            return day if clock is None else clock
        return (
            f"{str(day).removesuffix(' 00:00:00')} {clock}"
            if len(str(clock)) <= 12 and ":" in str(clock)
            else clock
        )


def _name(value: Any) -> str:
    text = (
        ""
        if value is None
        else value
        if isinstance(value, str)
        else json.dumps(value, default=str).strip('"')
    )
    return shorten(one_line(text), 500)
