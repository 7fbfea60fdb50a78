"""The runner that needs no model. It is a look-up: it reads only what a question names outright."""

import re
from collections.abc import Generator, Iterator
from typing import Any

from django.utils.translation import gettext as _

from analysis.workspace.cells import shown_table
from analysis.workspace.events import Json
from analysis.workspace.knowledge.entries import Entry
from analysis.workspace.knowledge.search import FILLERS, folded, longest_mention
from analysis.workspace.models import Artifact, Exchange
from analysis.workspace.runners.protocol import calling
from analysis.workspace.runners.reading import Reading
from analysis.workspace.tools import Toolbox
from config.errors import Refusal
from config.text import markdown_text

ANSWER_ROWS = 12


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
        reading = Reading.of(metrics[0], exchange.question, box) if metrics else None
        reading = reading or Reading.continuing(exchange.question, box)
        if reading and not reading.is_narrower:
            text, offers = (yield from _answer(reading, box)), []
        else:
            text = _no_figure(found, exchange.question, reading, box)
            nearest = (
                metrics[:3] or [e for e in box.library.entries.values() if e.kind == "metric"][:8]
            )
            offers = [str(entry.spec.name) for entry in nearest]
            text += "\n\n" + " ".join(f"[[entry:{e.id}]]" for e in nearest)
        yield {"type": "text_delta", "text": text}
        yield {"type": "final", "text": text, "offers": offers}


def _answer(reading: Reading, box: Toolbox) -> Generator[Json, None, str]:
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
        paragraphs.insert(0, message % markdown_text(", ".join(reading.unread)))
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


def _no_figure(found: list[Entry], question: str, reading: Reading | None, box: Toolbox) -> str:
    if reading:
        message = _(
            "The catalogue cannot apply “%s”, so it gives no figure. Run the metric and set "
            "its parameters, or ask a model."
        )
        return message % markdown_text(", ".join(reading.unread))
    for term in (entry for entry in found if entry.kind == "term"):
        named = longest_mention(term.names, text := folded(question))
        if named and not re.search(r"\w", FILLERS.sub("", text.replace(named[0], " "))):
            return f"{markdown_text(str(term.spec.definition))} [[entry:{term.id}]]"
    message = _(
        "The question names no metric that the knowledge base defines, so there is no figure."
        " The nearest are:"
    )
    if (problem := box.conversation.problem) and re.search("问题|problem|issue", folded(question)):
        cited = " ".join(f"[[run:{key}]]" for key in problem["evidence_run_ids"])
        return _("The report says: %s") % f"{markdown_text(problem['description'])} {cited}"
    return message
