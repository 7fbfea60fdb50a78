"""The figures and runs in a runner's answer that nothing which it was given bears out."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from analysis.figures.check import FigureCheck
from analysis.figures.cues import metric_of_column
from analysis.figures.known import KnownFigures
from analysis.figures.mentions import Kind
from analysis.figures.run_mentions import with_run_links
from analysis.report import as_json
from analysis.workspace.answers.citations import CITATION
from analysis.workspace.models import Artifact, Conversation
from campaigns.models import Campaign
from campaigns.reporting.report import report_for_page

LATEST_RESULTS, FIRST_ROWS = 30, 200
LONGEST_NAME = 120
_COUNTS = ("runs", "passed", "failed", "errored", "unscored", "scored", "cases", "failures")
_IN_PERCENT = re.compile(r"pct|percent|rate|share|100|[%率比]", re.I)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d)?")
_RUN_IDS = re.compile(r'run_ids?": (\[[^\]]*\]|"?\d+)')


@dataclass
class Seen:
    """What a runner has read that left no artifact."""

    campaigns: set[Campaign] = field(default_factory=set)
    runs: list[dict[str, Any]] = field(default_factory=list)


def unmatched(text: str, conversation: Conversation, seen: Seen) -> list[str]:
    """Each as it was written, and a run as #ID."""
    grounds = _Grounds(conversation, seen)
    prose = CITATION.sub(lambda found: f" run #{found[2]} " if found[1] == "run" else " ", text)
    check = FigureCheck(grounds.known, grounds.said)
    figures = (one for _said, false in check.false_figures(prose, grounds.usual) for one in false)
    runs = with_run_links(prose, (), prose)[1] - grounds.run_ids
    return [*dict.fromkeys(figures), *(f"#{key}" for key in sorted(runs, key=int))]


class _Grounds:
    def __init__(self, conversation: Conversation, seen: Seen) -> None:
        self.known, self.run_ids, self.said = KnownFigures(), set[str](), list[str]()
        # Rows that prose cannot name, such as the hours of a trend.
        self._unnamed: set[str] = set()
        for campaign in seen.campaigns:
            self._add_campaign(campaign)
        for read in (*seen.runs, conversation.problem):
            self._add_text(read)
        results = conversation.artifacts.filter(kind=Artifact.Kind.RESULT).order_by("-pk")
        for result in results.prefetch_related("sources")[:LATEST_RESULTS]:
            self._add_result(result)
        for parts in conversation.exchanges.values_list("parts", flat=True):
            self.run_ids |= set(_cited_runs(parts))
        self.usual = self.known.wholes | self._unnamed

    def _add_text(self, read: object) -> None:
        self.said.append(text := json.dumps(read, ensure_ascii=False))
        self.run_ids.update(re.findall(r"\d+", "".join(_RUN_IDS.findall(text))))

    def _add_campaign(self, campaign: Campaign) -> None:
        if (report := report_for_page(campaign)) is None:
            return
        self.known.add_report(report, whole=(whole := f"campaign:{campaign.pk}"))
        self.known.name(whole, campaign.name)
        self.run_ids.update(key for pattern in report["patterns"] for key in pattern["run_ids"])
        result = as_json(campaign)["result"]
        for problem in result["problems"] if result else ():
            self.known.add_cause(problem["id"], problem["title"])
            self.known.add_share([problem["id"]], problem["affected_runs"], report["summary"])
            self.known.add_sampled(problem["id"], problem, report["summary"])
        self._add_text(result)

    def _add_result(self, result: Artifact) -> None:
        """A row's figures are about whatever its text cells name."""
        columns, rows = result.content["columns"], result.content["rows"]
        self.known.wholes.add(whole := f"result:{result.pk}")
        self.known.add(Kind.COUNT, [whole], any=len(rows))
        for query in result.sources.all():
            self._add_times(whole, str(query.content.get("shown")))
        for number, row in enumerate(rows[:FIRST_ROWS]):
            texts = [cell for cell in row if isinstance(cell, str) and cell.strip()]
            names = [t for t in texts if len(t) <= LONGEST_NAME and not _MOMENT.match(t)]
            subject = f"{whole}:{number}"
            add_name = self.known.add_cause if "pattern" in columns else self.known.name
            for name in names:
                add_name(subject, name)
            if not names and len(rows) == 1:
                subject = whole
            elif not names or len(rows) == 1:
                self._unnamed.add(subject)
            self.said += texts
            self._add_times(whole, " ".join(texts))
            for column, cell in zip(columns, row, strict=True):
                if column in (*result.content["run_columns"], "id", "run_id"):
                    self.run_ids.add(str(cell))
                elif isinstance(cell, int | float):
                    self._add_cell(subject, column, abs(cell))

    def _add_times(self, subject: str, text: str) -> None:
        for written in _MOMENT.findall(text):
            with suppress(ValueError):
                self.known.add(Kind.TIME, [subject], any=datetime.fromisoformat(written))

    def _add_cell(self, subject: str, column: str, value: float) -> None:
        """A count vouches for no rate, and one metric for no other."""
        metric = metric_of_column(column)
        is_percent = bool(_IN_PERCENT.search(column))
        if metric.startswith("p") and metric[1:].isdigit():
            self.known.add(Kind.MILLISECONDS, [subject], **{metric: value})
        elif (
            value <= 1
            and column not in _COUNTS
            and (metric or is_percent or isinstance(value, float))
        ):
            self.known.add(Kind.RATE, [subject], **{metric or "any": value})
        elif value <= 100 and is_percent:
            self.known.add(Kind.RATE, [subject], **{metric or "any": value / 100})
        else:
            self.known.add(Kind.MILLISECONDS, [subject], any=value)
            self.known.add(Kind.COUNT, [subject], **{column if column in _COUNTS else "any": value})


def _cited_runs(parts: list[dict[str, Any]]) -> Iterator[str]:
    """Those of an earlier answer, which the runner sees again."""
    flagged = {mark for part in parts for mark in part.get("unmatched", ())}
    for part in parts:
        cited = CITATION.findall(part["text"]) if part["type"] == "text" else ()
        yield from (key for kind, key in cited if kind == "run" and f"#{key}" not in flagged)
