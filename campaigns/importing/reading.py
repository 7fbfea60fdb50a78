"""One pass over a file: what the user asked for, and what the reader has to tell them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from django.utils.translation import gettext as _
from pydantic import ValidationError

from campaigns.importing.source import describe
from campaigns.records import RunRecord
from campaigns.specs.base import Spec
from config.errors import Refusal
from config.templatetags.formats import percent
from config.text import one_line, shorten

# Choices that need a look at the data are made from this many of the first runs.
SAMPLE = 2000
GROUPING_KEYS = (
    *("scenario", "场景", "category", "类别", "分类", "capability", "topic", "subject", "domain"),
    *("pluginid", "intent", "group", "suite", "subset", "task", "type", "tag"),
)
_KEY_LIKE = re.compile(
    r"\bsk-[\w-]{12,}|(?<=Bearer )[\w.-]{12,}|(?<=key=)[\w.-]{12,}|(?<=token=)[\w.-]{12,}"
)


class ImportOptions(Spec):
    # From our field to the file's column. An empty column means that the file has none.
    mapping: dict[str, str] = {}
    pass_values: list[str] = []
    pass_threshold: float | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal["comma", "point"] | None = None
    latency_unit: Literal["ms", "s"] | None = None


@dataclass
class Reading:
    options: ImportOptions
    format: str = ""
    # For each of our fields that the user may map: what it can be mapped to, and what it is.
    choices: dict[str, list[str]] = field(default_factory=dict)
    mapping: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # The pass rate that the file itself states, and why ours may differ.
    own_rate: tuple[float, str] | None = None

    def offer(self, name: str, choices: Iterable[str]) -> str | None:
        """Let the user map this field, and return their choice if they made one."""
        self.choices[name] = list(choices)
        chosen = self.options.mapping.get(name)
        if chosen and chosen not in self.choices[name]:
            names = {"column": chosen, "known": shorten(", ".join(self.choices[name]), 300)}
            raise Refusal(_("The file has no “%(column)s”. It has: %(known)s.") % names)
        return chosen

    def grouping(self, samples: Sequence[Mapping[str, Any]], *, guess: str | None = None) -> str:
        """The key whose values are the scenarios. Never one that gives each run its own."""
        keys = dict.fromkeys(
            key for row in samples for key, value in row.items() if isinstance(value, str | int)
        )
        chosen = self.offer("scenario", keys)

        def kinds(key: str) -> int:
            return len({str(row[key]) for row in samples if key in row})

        def is_one_each(key: str) -> bool:
            return kinds(key) >= 20 and kinds(key) > 0.8 * len(samples)

        if chosen and is_one_each(chosen):
            raise Refusal(
                _("“%s” differs in nearly every row, so it cannot be the scenario.") % chosen
            )
        if chosen is None and guess and is_one_each(guess):
            self.notes.append(
                _("“%s” differs in nearly every row, so it cannot be the scenario.") % guess
            )
        elif chosen is None:
            usual = (
                key
                for word in GROUPING_KEYS
                for key in keys
                if key.rpartition(".")[2].lower() == word
            )
            chosen = guess or next(
                (key for key in usual if kinds(key) < len(samples) and not is_one_each(key)), ""
            )
        self.mapping["scenario"] = chosen or ""
        return chosen or ""

    def note_counts(self, message: str, counts: Counter[str]) -> None:
        """`message` takes `count` and `values`."""
        if counts:
            values = ", ".join(
                f"{shorten(one_line(value), 30)} ×{n}" for value, n in counts.most_common(5)
            )
            self.notes.append(message % {"count": counts.total(), "values": values})

    def closing_notes(self, count_our_rate: Callable[[], float | None]) -> list[str]:
        """Our rate is counted only for a file that states one of its own."""
        if self.own_rate is None:
            return self.notes
        our_rate = count_our_rate()
        if our_rate is not None and abs(our_rate - self.own_rate[0]) < 5e-4:
            return self.notes
        rates = {
            "own": percent(self.own_rate[0]),
            "ours": percent(our_rate),
            "why": self.own_rate[1],
        }
        return [
            _("The file itself gives %(own)s, and Yanpan %(ours)s. %(why)s") % rates,
            *self.notes,
        ]


def checked_record(fields: dict[str, Any], place: str) -> RunRecord:
    try:
        return RunRecord.model_validate(
            {key: value for key, value in fields.items() if value is not None}
        )
    except ValidationError as error:
        raise Refusal(f"{place}: {describe(error)}") from None


def error_text(error: object) -> str:
    """A provider's error may repeat its key."""
    return shorten(_KEY_LIKE.sub("***", str(error)), 500)


def flattened(value: Any, prefix: str = "") -> dict[str, Any]:
    """An object's values by dotted key, two levels down."""
    flat: dict[str, Any] = {}
    for key, item in value.items() if isinstance(value, dict) else ():
        flat[prefix + key] = item
        if isinstance(item, dict):
            flat |= {f"{prefix}{key}.{inner}": part for inner, part in item.items()}
    return flat
