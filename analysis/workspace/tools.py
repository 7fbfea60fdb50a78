"""What any runner, or a person, can do in a conversation. The tools record their own artifacts."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from analysis.report import as_json
from analysis.workspace.answers import charts, citations
from analysis.workspace.answers.basis import Basis
from analysis.workspace.answers.unmatched import Seen, unmatched
from analysis.workspace.knowledge.entries import Entry
from analysis.workspace.knowledge.library import OWN, Base, Library
from analysis.workspace.knowledge.parameters import bind
from analysis.workspace.models import Artifact, Conversation
from analysis.workspace.queries.executor import execute
from analysis.workspace.queries.guard import placeholders, run_columns
from analysis.workspace.subject import Subject
from campaigns.models import Campaign, Run
from campaigns.reporting.report import report_of
from campaigns.runs.native import native_run
from campaigns.specs.base import Spec, Text
from config.lib.errors import Refusal
from config.lib.text import as_id, one_line, shorten, storable

SHOWN_ROWS = 50
Json = dict[str, Any]


@dataclass
class Toolbox:
    conversation: Conversation
    # A turn passes its lease's, so that a turn that was stopped can add nothing.
    write: Callable[[], AbstractContextManager[Any]] = transaction.atomic
    stopped: Callable[[], bool] = lambda: False
    subject: Subject | None = None
    library: Library = field(default_factory=Library)
    made: list[Artifact] = field(default_factory=list)
    basis: Basis = field(default_factory=Basis)
    seen: Seen = field(default_factory=Seen)

    def unmatched(self, text: str) -> list[str]:
        """An answer may repeat figures of the conversation's campaign from an earlier turn."""
        if self.subject and self.subject.campaign:
            self.seen.campaigns.add(self.subject.campaign)
        return unmatched(text, self.conversation, self.seen) if text else []

    def context(self, metric: Entry) -> dict[str, str]:
        """The values that the conversation gives a metric, unless others are named."""
        return {"campaign": str(self.subject.id)} if self.subject and metric.base == OWN else {}

    def campaign(self, wanted: str | None) -> Campaign:
        """The one with that id, or else the conversation's, or else the latest."""
        if self.subject and self.subject.fault and wanted in (None, "", str(self.subject.id)):
            raise Refusal(self.subject.fault)
        if wanted:
            return Campaign.objects.with_id(wanted)
        if campaign := self.subject.campaign if self.subject else Campaign.objects.first():
            return campaign
        raise Refusal(_("No data matches."))

    def note(self, base: str, campaign: Campaign | None = None) -> None:
        self.basis.bases[base] = self.library.base(base).name
        if campaign:
            self.basis.campaigns[str(campaign.pk)] = campaign.name

    def basis_of_answer(self) -> Basis:
        """An answer that read no other data still had the conversation's campaign before it."""
        basis, subject = self.basis, self.subject
        if subject and not (basis.campaigns or basis.free_sql or basis.bases.keys() - {OWN}):
            self.note(OWN)
            basis.campaigns[str(subject.id)] = str(subject.campaign or _("A deleted campaign"))
        return self.basis

    def call(self, name: str, arguments: Any) -> Json:
        if name not in TOOLS:
            raise Refusal(_("There is no tool “%s”.") % shorten(name, 60))
        return TOOLS[name].parse(storable(arguments)).run(self)

    def artifact(self, artifact_id: str, kind: str) -> Artifact:
        found = self.conversation.artifacts.filter(pk=as_id(artifact_id) or 0, kind=kind).first()
        if found is None:
            raise Refusal(
                _("This conversation has no such artifact: %s") % shorten(artifact_id, 60)
            )
        return found

    def record(
        self, kind: str, title: str, content: Json, *sources: Artifact, entry: str = ""
    ) -> Artifact:
        with self.write():
            artifact = self.conversation.artifacts.create(
                kind=kind, title=shorten(one_line(title), 200), content=content, entry=entry
            )
            artifact.sources.set(sources)
        self.made.append(artifact)
        return artifact

    def query(self, base: Base, title: str, query: Json, entry: str = "") -> Json:
        result = execute(base.source, query["sql"], query["parameters"], stopped=self.stopped)
        self.note(base.folder.key)
        self.basis.free_sql |= base.folder.key == OWN and not entry
        sql = self.record(
            Artifact.Kind.SQL, title, {**query, "source": base.folder.key}, entry=entry
        )
        # A free query's column may have a standard name and hold something else.
        known = {
            name: base.columns[name] for name in result["columns"] if entry and name in base.columns
        }
        content = {
            **result,
            "labels": {name: str(column.label) for name, column in known.items()},
            "formats": {name: column.format for name, column in known.items()},
            "run_columns": run_columns(query["sql"], result["columns"])
            if base.folder.key == OWN
            else [],
        }
        stored = self.record(Artifact.Kind.RESULT, title, content, sql, entry=entry)
        return {
            "result_id": str(stored.pk),
            "knowledge_base": base.label,
            "standard_definition": bool(entry),
            "parameters": query["shown"],
            "columns": result["columns"],
            "row_count": len(result["rows"]),
            "truncated": result["truncated"],
            "rows": result["rows"][:SHOWN_ROWS],
        }


class Tool(Spec):
    """Its fields are its arguments, and its docstring is what a model reads about it."""

    def run(self, box: Toolbox) -> Json:
        raise NotImplementedError


class SearchKnowledge(Tool):
    """Find metrics, terms, tables and skills. Do this before you state a definition."""

    query: Text

    def run(self, box: Toolbox) -> Json:
        return {
            "entries": [
                {
                    "id": e.id,
                    "name": str(e.spec.name),
                    "knowledge_base": box.library.base(e.base).label,
                    "summary": shorten(str(e.spec.definition), 200),
                }
                for e in box.library.search(self.query[:1000])[:8]
            ]
        }


class ReadEntry(Tool):
    """Read an entry: a metric's definition, standard SQL and parameters, or a table's fields."""

    id: str

    def run(self, box: Toolbox) -> Json:
        entry = box.library.entry(self.id)
        source = box.library.base(entry.base).source
        box.note(entry.base)
        return {
            "id": entry.id,
            "source": entry.base,
            "dialect": source.dialect,
            **entry.spec.as_data(),
        }


class RunMetric(Tool):
    """Run a metric's standard SQL. Only its declared parameters may change."""

    id: str
    parameters: dict[str, str | None] = {}

    def run(self, box: Toolbox) -> Json:
        entry = box.library.entry(self.id, "metric")
        base = box.library.base(entry.base)
        named = {name: value for name, value in self.parameters.items() if value is not None}
        given = box.context(entry) | named
        if box.subject and box.subject.fault and given.items() & box.context(entry).items():
            raise Refusal(box.subject.fault)
        bound = bind(entry.spec, base.source, given)
        if entry.base == OWN:
            box.note(OWN, box.campaign(str(bound["campaign"].value)))
        query = {
            "sql": entry.spec.sql,
            "definition": str(entry.spec.definition),
            "parameters": {name: one.value for name, one in bound.items()},
            "shown": {
                str(one.parameter.label): one.shown for one in bound.values() if one.value != ""
            },
        }
        return box.query(base, str(entry.spec.name), query, entry.id)


class RunSql(Tool):
    """Run one read-only query, where no metric fits. Its result is no standard definition.

    `source` is a knowledge base's name. Call a column of run ids `run_id`.
    """

    sql: Text
    title: str = ""
    source: str = OWN
    parameters: dict[str, str | int | float] = {}

    def run(self, box: Toolbox) -> Json:
        used = self.parameters.keys() & placeholders(self.sql)
        shown = {
            f":{name}": str(self.parameters[name])
            for name in sorted(used)
            if self.parameters[name] != ""
        }
        query = {"sql": self.sql, "parameters": self.parameters, "shown": shown}
        return box.query(box.library.base(self.source), self.title or _("Free SQL"), query)


class ReadRun(Tool):
    """Read one run of a campaign: its conversation, checks and reason."""

    run_id: str

    def run(self, box: Toolbox) -> Json:
        run = Run.objects.filter(pk=as_id(self.run_id) or 0, campaign__hidden=False).first()
        if run is None:
            raise Refusal(_("There is no run “%s”.") % shorten(self.run_id, 60))
        box.note(OWN, run.campaign)
        box.seen.runs.append(read := native_run(run))
        return read


class ReadReport(Tool):
    """Read a campaign's figures, patterns, dated shifts and analysis.

    The default is the campaign in the context, or else the latest.
    """

    campaign_id: str = ""

    def run(self, box: Toolbox) -> Json:
        campaign = box.campaign(self.campaign_id)
        box.note(OWN, campaign)
        box.seen.campaigns.add(campaign)
        report = report_of(campaign)
        return {
            **{key: report[key] for key in ("campaign", "summary", "shifts")},
            "analysis": as_json(campaign)["result"],
            **{key: report[key][:SHOWN_ROWS] for key in ("patterns", "scenarios", "variants")},
        }


class MakeChart(Tool, charts.ChartSpec):
    """Draw a result. `x`, `y` and `series` name its columns. A distribution needs only `x`."""

    result_id: str
    title: str = ""

    def run(self, box: Toolbox) -> Json:
        result = box.artifact(self.result_id, Artifact.Kind.RESULT)
        formats = {result.content["formats"].get(column) for column in self.y}
        content = {
            "kind": self.kind,
            "axes": [self.x, ", ".join(self.y)] if self.kind == "scatter" else [],
            "percent": formats == {"percent"} and self.kind != "distribution",
            **charts.drawing(self, result.content, result.content["labels"]),
        }
        chart = box.record(
            Artifact.Kind.CHART, self.title or result.title, content, result, entry=result.entry
        )
        return {"chart_id": str(chart.pk)}


class WriteReport(Tool):
    """Save a report in Markdown. Cite results and charts as [[artifact:ID]], by each claim."""

    title: Text
    markdown: Text

    def run(self, box: Toolbox) -> Json:
        cited = citations.resolve(self.markdown, box.conversation, box.library)
        if unknown := [mark for mark, target in cited.items() if target is None]:
            raise Refusal(_("These citations lead nowhere: %s") % ", ".join(unknown))
        sources = [target for target in cited.values() if isinstance(target, Artifact)]
        if not sources:
            raise Refusal(_("A report must cite a result or a chart, as [[artifact:ID]]."))
        content = {
            "markdown": self.markdown,
            "unmatched": box.unmatched(self.markdown),
        }
        return {
            "report_id": str(box.record(Artifact.Kind.REPORT, self.title, content, *sources).pk)
        }


TOOLS: dict[str, type[Tool]] = {
    "search_knowledge": SearchKnowledge,
    "read_entry": ReadEntry,
    "run_metric": RunMetric,
    "run_sql": RunSql,
    "read_run": ReadRun,
    "read_report": ReadReport,
    "make_chart": MakeChart,
    "write_report": WriteReport,
}


def described_tools() -> list[Json]:
    return [
        {
            "name": name,
            "description": tool.__doc__,
            "parameters": {**tool.model_json_schema(), "description": name},
        }
        for name, tool in TOOLS.items()
    ]
