"""Which column holds what, judged from the headers and the first rows."""

from typing import Any

from django.utils.translation import gettext as _

from campaigns.importing.flat import columns
from campaigns.importing.flat.columns import VERDICTS, word
from campaigns.importing.flat.verdicts import is_verdict, looks_like_verdicts
from campaigns.importing.reading import Reading
from campaigns.importing.tables import SHEET_COLUMN, plain_header
from campaigns.vocabulary import RunStatus
from config.errors import Refusal
from config.text import one_line, shorten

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
        self.sample, self._reading = sample, reading
        # From each of our fields to its column, or to nothing.
        self.column_of = reading.mapping
        self._request_columns = [
            c for c in self.columns if plain_header(c) in columns.REQUEST_HEADERS
        ]
        # Sheets may name their verdict column differently. No row has two of these.
        self._other_verdict_columns: list[str] = []
        self._choose_columns()
        self.verdict_column = self._choose_verdict_column()

    @property
    def unread(self) -> list[str]:
        return [column for column in self.columns if column not in self.column_of.values()]

    def values(self, column: str) -> list[Any]:
        return [row[column] for row in self.sample if row.get(column) is not None]

    def cells(self, row: Row) -> Row:
        """By field. Placeholders such as N/A are no error and no reason."""
        found = {field: row.get(column) for field, column in self.column_of.items() if column}
        return found | {
            key: None for key in ("error", "reason") if word(found.get(key)) in columns.BLANKS
        }

    def verdict(self, row: Row) -> Any:
        names = (self.verdict_column, *self._other_verdict_columns)
        return next((row[name] for name in names if row.get(name) is not None), None)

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

    def _choose_columns(self) -> None:
        known, given = columns.recognised(self.columns), self._reading.options.mapping
        for field in columns.LABELS:
            chosen = self._reading.offer(field, self.columns)
            fitting = [
                c for c in known.get(field, ()) if c not in given.values() and self._fits(field, c)
            ]
            if chosen is None:
                chosen = (
                    self._status_column(fitting) if field == "status" else next(iter(fitting), "")
                )
            self.column_of[field] = chosen
        guess = self.column_of["scenario"] or (
            SHEET_COLUMN if SHEET_COLUMN in self.columns else None
        )
        if given.get("scenario") is None or guess:
            self._reading.grouping(self.sample, guess=guess)
            self._reading.choices["scenario"] = self.columns

    def _fits(self, field: str, column: str) -> bool:
        values = self.values(column)
        if field == "messages":
            return any(isinstance(v, list) or str(v).startswith("[") for v in values)
        if field in ("reason", "error"):
            return any(isinstance(value, str) and not is_verdict(value) for value in values)
        if field == "critical":
            return any(columns.says_critical(value) is not None for value in values)
        is_flat = not any(isinstance(value, dict | list) for value in values)
        return is_flat or field in ("input", "output", "status")

    def _status_column(self, candidates: list[str]) -> str:
        """“结果” may hold the reply, and “status” the HTTP code, so the values decide."""
        telling = [column for column in candidates if any(map(is_verdict, self.values(column)))]
        if not telling:
            return next(iter(candidates), "")
        telling += [c for c in self.columns if c not in telling and self._holds_verdict_words(c)]
        if not any(sum(column in row for column in telling) > 1 for row in self.sample):
            self._other_verdict_columns, telling = telling[1:], telling[:1]
        if len(set(map(self._passes, telling))) > 1:
            advice = _(
                "Each of these columns could be the verdict: %s. Choose one with --map "
                "status=COLUMN."
            )
            raise Refusal(advice % ", ".join(telling))
        if len(telling) == 1 and telling[0] in self._request_columns:
            self._refuse_if_about_requests(telling[0])
        return telling[0]

    def _passes(self, column: str) -> tuple[bool, ...]:
        words = (word(row.get(column)) for row in self.sample)
        return tuple(columns.TRUTHS.get(w, VERDICTS.get(w) == RunStatus.PASSED) for w in words)

    def _holds_verdict_words(self, column: str) -> bool:
        """Under any header. True and false alone say too little: most flags judge nothing."""
        values = self.values(column)
        has_word = any(word(value) in VERDICTS for value in values)
        is_taken = columns.field_of(column) in ("input", "output", "reason", "error")
        return has_word and not is_taken and looks_like_verdicts(column, values)

    def _refuse_if_about_requests(self, column: str) -> None:
        said = {w for w in map(word, self.values(column)) if VERDICTS.get(w) != RunStatus.ERRORED}
        if said and said <= columns.REQUEST_SUCCESSES and not self._reading.options.pass_values:
            advice = _(
                "“%(value)s” in “%(column)s” may only mean that the request went through. Use"
                " --pass-value %(value)s if it is a pass, or --map status= to import the runs"
                " unscored."
            )
            raise Refusal(advice % {"column": column, "value": min(said)})

    def _choose_verdict_column(self) -> str:
        """With no status, the score's. With neither, the runs are unscored."""
        if self.column_of["status"] or self._reading.options.mapping.get("status") == "":
            return self.column_of["status"]
        if suspects := [c for c in self.unread if looks_like_verdicts(c, self.values(c))]:
            advice = _(
                "“%(column)s” may be the verdict, but it could mean passed or failed. Use "
                "--map status=%(column)s with --pass-value, or --map status= to import the "
                "runs unscored."
            )
            raise Refusal(advice % {"column": suspects[0]})
        if not any(self.column_of[field] for field in ("score", "output", "messages")):
            advice = _(
                "The format is not recognised: no column holds a verdict or a reply. Name "
                "them with --map status=COLUMN or --map output=COLUMN. The columns are: %s."
            )
            raise Refusal(advice % shorten(one_line(", ".join(self.columns)), 200))
        return self.column_of["score"]
