"""Which column holds what, judged from the headers and the first rows."""

from typing import Any

from django.utils.translation import gettext as _

from campaigns.ingest.advice import Unclear
from campaigns.ingest.files.flat import columns, dates
from campaigns.ingest.files.tables.cells import plain_header
from campaigns.ingest.files.tables.table import SHEET_COLUMN, Heading
from campaigns.ingest.files.verdict_words import (
    BLANKS,
    TRUTHS,
    VERDICT_SIGNS,
    VERDICTS,
    is_verdict,
    says_critical,
    verdict_word,
    word,
)
from campaigns.ingest.reading import Reading
from campaigns.vocabulary import RunStatus
from config.lib.errors import Refusal
from config.lib.text import one_line, shorten

Row = dict[str, Any]


class Layout:
    def __init__(self, headers: list[str], sample: list[Row], reading: Reading) -> None:
        self.columns = headers or list(dict.fromkeys(key for row in sample for key in row))
        if {"role", "content"} <= set(self.columns):
            raise Refusal(
                _(
                    "The file has a message a row. Give a conversation a row, with its "
                    "messages in a list."
                )
            )
        self.sample, self._reading, self._given = sample, reading, reading.options.mapping
        # From each of our fields to its column, or to nothing.
        self.column_of = reading.mapping
        self._request_columns = [
            c for c in self.columns if plain_header(c) in columns.REQUEST_HEADERS
        ]
        self._choose_columns()
        self.verdict_column = self._choose_verdict_column()

    @property
    def unread(self) -> list[str]:
        read = {SHEET_COLUMN, *self.column_of.values()}
        return [column for column in self.columns if column not in read and self.values(column)]

    def values(self, column: str) -> list[Any]:
        return [row[column] for row in self.sample if column in row]

    def has_groups(self, column: str) -> bool:
        names = [value for value in self.values(column) if isinstance(value, str)]
        return 1 < len(set(names)) <= len(self.sample) / 3

    def cells(self, row: Row) -> Row:
        """By field. Placeholders such as N/A are no error and no reason."""
        found = {field: row.get(column) for field, column in self.column_of.items() if column}
        return found | {key: None for key in ("error", "reason") if word(found.get(key)) in BLANKS}

    def request_broke(self, row: Row) -> bool:
        return any(
            VERDICTS.get(word(row.get(c))) == RunStatus.ERRORED for c in self._request_columns
        )

    def when(self, row: Row) -> Any:
        day, clock = row.get(self.column_of["date"]), row.get(self.column_of["started_at"])
        if day is None or clock is None:
            return day if clock is None else clock
        is_time_alone = len(str(clock)) <= 12 and ":" in str(clock)
        return f"{str(day).removesuffix(' 00:00:00')} {clock}" if is_time_alone else clock

    def require_one_verdict_column(self, headings: dict[str, Heading]) -> None:
        """A sheet's own column may point the other way, as 是否失败 does beside 是否通过."""
        judged = [one for one in headings.values() if self.verdict_column in one.names]
        for sheet, heading in headings.items():
            for column, values in heading.values.items():
                is_its_own = judged and not any(column in one.names for one in judged)
                is_telling = columns.is_about_verdicts(column) or any(map(is_verdict, values))
                if is_its_own and is_telling and column not in self.column_of.values():
                    fault = _(
                        "The sheet “%(sheet)s” has no “%(verdict)s”, and its “%(column)s” may be"
                        " the verdict. Read one sheet at a time, or give them the same column."
                    )
                    names = {"sheet": sheet, "verdict": self.verdict_column, "column": column}
                    raise Unclear(fault % names, sheets=list(headings))

    def _choose_columns(self) -> None:
        # All are offered before any can be refused, so that a page has every menu.
        self._reading.choices |= dict.fromkeys(columns.LABELS, self.columns)
        known, fitting = columns.recognised(self.columns), {}
        for field in columns.LABELS:
            free = (column for column in known.get(field, ()) if column not in self._given.values())
            fitting[field] = [column for column in free if self._fits(field, column)]
            chosen = self._reading.offer(field, self.columns)
            self.column_of[field] = next(iter(fitting[field]), "") if chosen is None else chosen
        self._drop_partial_times()
        guess = self.column_of["scenario"] or (
            SHEET_COLUMN if SHEET_COLUMN in self.columns else None
        )
        if self._given.get("scenario") is None or guess:
            self._reading.grouping(self.sample, self.columns, guess=guess)
        if "status" not in self._given:
            self.column_of["status"] = ""
            self.column_of["status"] = self._status_column(fitting["status"])

    def _fits(self, field: str, column: str) -> bool:
        values = self.values(column)
        if field == "messages":
            return any(isinstance(v, list) or str(v).startswith("[") for v in values)
        if field in ("reason", "error"):
            return any(isinstance(value, str) and not is_verdict(value) for value in values)
        if field == "critical":
            return any(says_critical(value) is not None for value in values)
        is_flat = not any(isinstance(value, dict | list) for value in values)
        return is_flat or field in ("input", "output", "status")

    def _drop_partial_times(self) -> None:
        """Such as 12月8日, which has no year. The runs then have no times, and a note says so."""
        times = [time for time in map(self.when, self.sample) if word(time) not in BLANKS]
        is_chosen = self._given.get("started_at") or self._given.get("date")
        if times and not is_chosen and not any(map(dates.is_whole, times)):
            column = self.column_of["started_at"] or self.column_of["date"]
            note = _("“%(column)s” was not read, since “%(value)s” is not a full date.")
            self._reading.note(note % {"column": column, "value": shorten(str(times[0]), 40)})
            self.column_of |= {"started_at": "", "date": ""}

    def _status_column(self, candidates: list[str]) -> str:
        """“结果” may hold the reply, and “status” the HTTP code, so the values decide."""
        if self._reading.options.pass_threshold is not None and self.column_of["score"]:
            return ""
        telling = [column for column in candidates if any(map(is_verdict, self.values(column)))]
        if not telling:
            return next(iter(candidates), "")
        # True and false alone say too little to rival a column that is called the verdict.
        telling += [
            column
            for column in self._suspects()
            if column not in telling and VERDICT_SIGNS & set(map(verdict_word, self.values(column)))
        ]
        if len(set(map(self._passes, telling))) > 1:
            raise Unclear(
                _("Each of these columns could be the verdict: %s. Choose one.")
                % ", ".join(telling),
                mapping=[f"status={column}" for column in telling],
            )
        return telling[0]

    def _passes(self, column: str) -> tuple[bool, ...]:
        words = (verdict_word(row.get(column)) for row in self.sample)
        return tuple(TRUTHS.get(w, VERDICTS.get(w) == RunStatus.PASSED) for w in words)

    def _suspects(self) -> list[str]:
        """The unread columns whose header and values both speak of a verdict."""

        def holds_verdicts(column: str) -> bool:
            words = [w for w in map(verdict_word, self.values(column)) if w not in BLANKS]
            if words and sum(map(is_verdict, words)) >= 0.8 * len(words):
                return True
            is_few = 1 < len(set(words)) <= min(5, len(words) / 4)
            return is_few and all(w.isalpha() and len(w) <= 8 for w in set(words))

        return [c for c in self.unread if columns.is_about_verdicts(c) and holds_verdicts(c)]

    def _choose_verdict_column(self) -> str:
        """With no status, the score's. With neither, the runs are unscored."""
        has_threshold = self._reading.options.pass_threshold is not None
        if self.column_of["status"] or (self._given.get("status") == "" and not has_threshold):
            return self.column_of["status"]
        if self._given.get("score") or (has_threshold and self.column_of["score"]):
            return self.column_of["score"]
        if "status" not in self._given and (suspects := self._suspects()):
            fault = _(
                "“%s” may be the verdict. Choose it as the result, or choose no column there to"
                " import the runs unscored."
            )
            raise Unclear(fault % suspects[0], mapping=[f"status={c}" for c in (*suspects, "")])
        if not any(self.column_of[field] for field in ("score", "output", "messages")):
            fault = _(
                "The format is not recognised: no column is known to hold a verdict or a reply."
                " Say which column holds what. The columns are: %s."
            )
            raise Unclear(
                fault % shorten(one_line(", ".join(self.columns)), 200),
                mapping=[f"{field}=COLUMN" for field in ("status", "scenario", "input", "output")],
            )
        return self.column_of["score"]
