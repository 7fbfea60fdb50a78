"""The runner that needs no model. It gives a figure only if it has read the whole question."""

import re
from collections.abc import Generator, Iterator
from typing import Any

from django.utils.translation import gettext as _

from analysis.workspace.answers.cells import shown_table
from analysis.workspace.events import Json
from analysis.workspace.knowledge.entries import Entry
from analysis.workspace.knowledge.library import OWN
from analysis.workspace.knowledge.search import FILLERS, folded, longest_mention
from analysis.workspace.models import Artifact, Exchange
from analysis.workspace.runners.protocol import calling
from analysis.workspace.runners.question import Reading, addressed
from analysis.workspace.tools import Toolbox
from config.lib.errors import Refusal
from config.lib.text import markdown_text, shorten

ANSWER_ROWS = 12


class CatalogueRunner:
    name = "catalogue"
    restriction = ""

    @property
    def label(self) -> str:
        return _("Catalogue (no model)")

    def fault(self) -> str:
        return ""

    def run(self, exchange: Exchange, box: Toolbox) -> Iterator[Json]:
        yield from calling(box, "search_knowledge", {"query": exchange.question})
        readings = _readings(exchange, box)
        if len(readings) > 1:
            final = _choice([reading.entry for reading in readings], exchange.question, box)
        elif not readings:
            final = _no_metric(exchange.question, box)
        elif readings[0].is_whole:
            final = {"text": (yield from _answer(readings[0], box))}
        else:
            final = _form(readings[0], box)
        yield {"type": "text_delta", "text": final["text"]}
        yield {"type": "final", **final}


def _readings(exchange: Exchange, box: Toolbox) -> list[Reading]:
    """Of the metrics that the question may be about. With several, the user must choose."""
    metrics, earlier = box.library.metrics, _followed_query(exchange)
    entry, question = addressed(metrics, exchange.question)
    if entry:
        return [Reading(entry, question, box, earlier, exchange.parameters)]
    mentioned = [one for one in metrics if longest_mention(one.names, folded(question))]
    readings = [Reading(one, question, box, earlier, exchange.parameters) for one in mentioned]
    if named := [reading for reading in readings if reading.name]:
        best = min(named, key=lambda one: (len("".join(one.unread)), -len(one.name)))
        # That only one of them knows the other words does not make it the one that was meant.
        rivals = [one for one in named if one.name == best.name]
        return [one for one in rivals if one.names_its_base] or rivals
    if earlier and earlier.entry in box.library.entries:
        last = box.library.entry(earlier.entry)
        reading = Reading(last, question, box, earlier, exchange.parameters)
        return [reading] if reading.changes_something else []
    return []


def _followed_query(exchange: Exchange) -> Artifact | None:
    """The last query, unless a question since then got no figure."""
    conversation = exchange.conversation
    before = conversation.exchanges.filter(pk__lt=exchange.pk).last()
    has_figure = before and any(part["type"] == "artifact" for part in before.parts)
    last = conversation.artifacts.filter(kind=Artifact.Kind.SQL).last()
    return last if has_figure and last and last.entry else None


def _answer(reading: Reading, box: Toolbox) -> Generator[Json, None, str]:
    entry, metric = reading.entry, reading.entry.spec
    ran = yield from calling(box, "run_metric", {"id": entry.id, "parameters": reading.values})
    if "error" in ran:
        raise Refusal(ran["error"])
    cited = [ran["result_id"]]
    if chart := standard_chart(entry, ran):
        cited += [(yield from calling(box, "make_chart", chart)).get("chart_id")]
    result = box.artifact(ran["result_id"], Artifact.Kind.RESULT)
    cited += [result.sources.get().pk]
    scope = " · ".join(f"{label}: {value}" for label, value in ran["parameters"].items())
    paragraphs = [_figures(result.content, metric.figures), markdown_text(scope)]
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


def _form(reading: Reading, box: Toolbox, opening: str = "") -> Json:
    entry, subject, campaign = reading.entry, box.subject, None
    faults = {name: one.fault for name, one in reading.bound.items() if one.fault}
    if entry.base == OWN and "campaign" not in faults:
        campaign = box.campaign(reading.values["campaign"])
    elif entry.base == OWN and subject and reading.values["campaign"] == str(subject.id):
        faults = {"campaign": subject.fault}
    box.note(entry.base, campaign)
    if reading.unread and not opening:
        unread = shorten(", ".join(reading.unread), 200)
        opening = _("The catalogue did not understand “%s”, so it gives no figure.") % unread
    said = [opening, *faults.values(), _("Check the form and run it, or ask a model.")]
    return {
        "text": markdown_text(" ".join(said)) + f" [[entry:{entry.id}]]",
        "form": {"metric": entry.id, "values": reading.values},
    }


def _choice(entries: list[Entry], question: str, box: Toolbox) -> Json:
    for entry in entries:
        box.note(entry.base)
    return {
        "text": _("Several metrics have this name, so there is no figure yet. Choose one:")
        + _cited(entries),
        "choices": [_offer(entry, question, box) for entry in entries],
    }


def _no_metric(question: str, box: Toolbox) -> Json:
    found, text = box.library.search(question), folded(question)
    for term in (entry for entry in found if entry.kind == "term"):
        named = longest_mention(term.names, text)
        if named and not re.search(r"\w", FILLERS.sub("", text.replace(named[0], " "))):
            box.note(term.base)
            return {"text": f"{markdown_text(str(term.spec.definition))} [[entry:{term.id}]]"}
    if (problem := box.conversation.problem) and re.search("问题|problem|issue", text):
        cited = " ".join(f"[[run:{key}]]" for key in problem["evidence_run_ids"])
        said = _("The report says: %s") % f"{markdown_text(problem['description'])} {cited}"
        return {"text": said}
    opening = _("The question names no metric that is defined, so there is no figure.")
    metrics = [entry for entry in found if entry.kind == "metric"]
    final = (
        _form(Reading(metrics[0], question, box), box, opening) if metrics else {"text": opening}
    )
    if others := metrics[1:3] if metrics else box.library.metrics[:12]:
        final["text"] += "\n\n" + _("Other metrics:") + _cited(others)
    return final | {"choices": [_offer(entry, str(entry.spec.name), box) for entry in others]}


def _cited(entries: list[Entry]) -> str:
    return "".join(f" [[entry:{entry.id}]]" for entry in entries)


def _offer(entry: Entry, question: str, box: Toolbox) -> Json:
    label = f"{entry.spec.name} · {box.library.base(entry.base).label}"
    return {"label": label, "question": f"{question} ({entry.id})"}
