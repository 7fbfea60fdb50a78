"""The runner that needs no model. It is a look-up: it reads only what a question names outright."""

import re
from collections.abc import Generator, Iterator
from typing import Any

from django.utils.translation import gettext as _

from analysis.workspace.cells import shown_table
from analysis.workspace.events import Json
from analysis.workspace.knowledge.entries import Choice, Entry, Parameter
from analysis.workspace.knowledge.parameters import bind
from analysis.workspace.knowledge.search import FILLERS, folded, longest_mention
from analysis.workspace.models import Artifact, Exchange
from analysis.workspace.runners.protocol import calling
from analysis.workspace.tools import Toolbox, in_context
from config.errors import Refusal
from config.text import markdown_text

ANSWER_ROWS = 12
# Stands where the metric was named.
_METRIC = "§"
# Two characters just before it, unless they end a time such as 三个月 or 昨天.
_QUALIFIED = re.compile(rf"[\u4e00-\u9fff]{{2}}(?<![天日周月年度时点]){_METRIC}")
_DATE = re.compile(r"(\d{4})[-/年](\d\d?)[-/月](\d\d?)日?")


class CatalogueRunner:
    name = "catalogue"

    @property
    def label(self) -> str:
        return _("Catalogue (no model)")

    def fault(self) -> str:
        return ""

    def run(self, exchange: Exchange, box: Toolbox) -> Iterator[Json]:
        yield from calling(box, "search_knowledge", {"query": exchange.question})
        found = box.library.search(exchange.question)
        metrics = [entry for entry in found if entry.kind == "metric"]
        reading = _Reading.of(metrics[0], exchange.question, box) if metrics else None
        if reading:
            text, offers = (yield from _answer(reading, box)), []
        else:
            text = _no_figure(found, exchange.question)
            nearest = (
                metrics[:3] or [e for e in box.library.entries.values() if e.kind == "metric"][:8]
            )
            offers = [str(entry.spec.name) for entry in nearest]
            text += "\n\n" + " ".join(f"[[entry:{e.id}]]" for e in nearest)
        yield {"type": "text_delta", "text": text}
        yield {"type": "final", "text": text, "offers": offers}


class _Reading:
    """A metric, the parameters that the question names, and the rest of the question."""

    def __init__(self, entry: Entry, rest: str, box: Toolbox) -> None:
        self.entry, self.rest, self._box = entry, rest, box
        # One date alone may be a start, an end or a whole day, so it is left unread.
        dates = sorted("{}-{:0>2}-{:0>2}".format(*found) for found in _DATE.findall(rest))
        self._period = dict(zip(("since", "until"), dates, strict=True)) if len(dates) == 2 else {}
        bound = bind(entry.spec, box.library.base(entry.base).source, {}, self._named)
        self.parameters = {name: str(one.value) for name, one in bound.items()}

    @classmethod
    def of(cls, entry: Entry, question: str, box: Toolbox) -> "_Reading | None":
        text = folded(question).replace(_METRIC, " ")
        if not (named := longest_mention(entry.names, text)):
            return None
        reading = cls(entry, text[: named.start()] + _METRIC + text[named.end() :], box)
        while again := longest_mention(entry.names, reading.rest):
            reading._take(again)
        reading.rest = FILLERS.sub("|", reading.rest)
        # "审核通过率" and "acquisition cost" are other metrics than the one that they end in.
        is_one_word = named[0].isascii() and named[0].isalpha()
        qualified = _QUALIFIED.search(reading.rest) or (
            is_one_word and re.search(f"[a-z] {_METRIC}", reading.rest)
        )
        return None if qualified else reading

    @property
    def unread(self) -> list[str]:
        return re.findall(r"\w[\w:. -]*\w", self.rest)

    def _named(self, name: str, parameter: Parameter, choices: list[Choice]) -> str | None:
        if name in self._period and parameter.type in ("date", "time"):
            self.rest = _DATE.sub("|", self.rest)
            return self._period[name] + (
                " 23:59:59" if (name, parameter.type) == ("until", "time") else ""
            )
        said = [
            (found, choice)
            for choice in choices
            if choice.value
            and (found := longest_mention(self._names(parameter, choice), self.rest))
        ]
        if not said:
            return in_context(self._box, self.entry.base, name)
        found, choice = max(said, key=lambda pair: len(pair[0][0]))
        self._take(found)
        return choice.value

    def _names(self, parameter: Parameter, choice: Choice) -> list[str]:
        labels = [
            label
            for label in (choice.label.zh, choice.label.en)
            if len(label) > 1 and not label.isdecimal()
        ]
        by_id = [
            f"{word} {mark}{choice.value}"
            for word in (parameter.label.zh, parameter.label.en)
            for mark in ("", "#")
        ]
        return [*labels, *choice.aliases, *(by_id if choice.value.isdecimal() else ())]

    def _take(self, found: re.Match[str]) -> None:
        self.rest = f"{self.rest[: found.start()]}|{self.rest[found.end() :]}"


def _answer(reading: _Reading, box: Toolbox) -> Generator[Json, None, str]:
    entry, metric = reading.entry, reading.entry.spec
    ran = yield from calling(box, "run_metric", {"id": entry.id, "parameters": reading.parameters})
    if "error" in ran:
        raise Refusal(ran["error"])
    cited = [ran["result_id"]]
    if chart := standard_chart(entry, ran):
        cited += [(yield from calling(box, "make_chart", chart)).get("chart_id")]
    result = box.artifact(ran["result_id"], Artifact.Kind.RESULT)
    cited += [result.sources.get().pk]
    scope = " · ".join(f"{label}: {value}" for label, value in ran["parameters"].items())
    paragraphs = [_figures(result.content, metric.figures), markdown_text(scope)]
    if reading.unread:
        message = _(
            "These words were not used: %s. Change the parameters beside the result, or ask a"
            " model."
        )
        paragraphs.append(message % markdown_text(", ".join(reading.unread)))
    paragraphs += [
        f"**{_('Definition')}** {markdown_text(str(metric.definition))} [[entry:{entry.id}]]",
        " ".join(f"[[artifact:{key}]]" for key in cited if key),
    ]
    return "\n\n".join(filter(None, paragraphs))


def standard_chart(entry: Entry, ran: Json) -> Json | None:
    """The arguments that draw a metric's own chart. Bars over dates become a trend."""
    chart = entry.spec.chart
    if chart is None or not ran["rows"] or chart.x not in ran["columns"]:
        return None
    places = [row[ran["columns"].index(chart.x)] for row in ran["rows"]]
    over_time = chart.kind == "bars" and re.match(r"\d{4}-\d\d", str(places[-1]))
    return {
        **chart.as_data(),
        "kind": "trend" if over_time else chart.kind,
        "result_id": ran["result_id"],
    }


def _figures(result: Any, figures: list[str]) -> str:
    labels, cells = shown_table(result, result["rows"][:ANSWER_ROWS])
    header = [markdown_text(label) for label in labels.values()]
    rows = [
        [f"[[run:{c.text[1:]}]]" if c.url else markdown_text(c.text) for c in row] for row in cells
    ]
    if not rows:
        return _("No data matches.")
    if len(rows) == 1:
        said = zip(labels, header, rows[0], strict=True)
        return " · ".join(
            f"**{label} {text}**" if result["columns"][index] in figures else f"{label} {text}"
            for index, label, text in said
        )
    table = "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
    more = len(result["rows"]) > ANSWER_ROWS
    return table + (
        "\n\n" + _("These are the first rows. The result has all of them.") if more else ""
    )


def _no_figure(found: list[Entry], question: str) -> str:
    explained = [
        e for e in found if e.kind == "term" and longest_mention(e.names, folded(question))
    ]
    return "\n\n".join(
        [
            *(f"{markdown_text(str(e.spec.definition))} [[entry:{e.id}]]" for e in explained[:1]),
            _(
                "The question names no metric that the knowledge base defines, so there is no"
                " figure. The nearest are:"
            ),
        ]
    )
