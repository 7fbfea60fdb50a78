"""Cases from a CSV file or a workbook: a turn a row, and a check a column."""

from collections import Counter
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import IO, Any

from django.utils.translation import gettext as _

from campaigns.ingest.advice import Advice, placed
from campaigns.ingest.files.flat import columns
from campaigns.ingest.files.flat.numbers import number
from campaigns.ingest.files.tables.cells import SECONDS, Unreadable, plain_header
from campaigns.ingest.files.tables.remarks import DITTOS, has_label
from campaigns.ingest.files.tables.table import (
    SHEET_COLUMN,
    Entry,
    Expectation,
    Outline,
    read_table,
)
from campaigns.ingest.files.verdict_words import says_critical, word
from campaigns.ingest.options import Extent
from campaigns.ingest.reading import tally
from campaigns.library.additions import name_after
from campaigns.library.list_cells import ListCells, parts_of
from campaigns.specs.base import SpecFault
from campaigns.specs.placeholders import variables_in
from campaigns.specs.scenario import CaseSpec, ScenarioSpec, TurnSpec
from campaigns.text.names import Spellings
from config.lib.errors import Refusal
from config.lib.language import in_analysis_language
from config.lib.text import one_line, shorten

HEADERS = {
    "scenario": "scenario category 场景 分类",
    "case": "case casename name 用例 用例名称 用例名 名称",
    "id": "caseid 用例编号 用例id 用例号",
    "user": "user input question query prompt 问题 输入 用户 提问 用户问题 用户输入",
    "contains": "contains 包含 应包含 必须包含 关键词",
    "not_contains": "notcontains 不包含 不应包含 不得包含 不能包含 禁止词",
    "any_of": "anyof 包含任一 任一包含",
    "equals": "equals 等于",
    "regex": "regex 正则 正则表达式",
    "tool_called": "toolcalled 调用工具 应调用工具",
    "tool_not_called": "toolnotcalled 不调用工具 不应调用工具 不得调用工具 禁止调用 禁止调用工具",
    "number": "expectednumber 期望数值 预期数值",
    "retrieved": "retrieved 应检索到 应召回",
    "critical": columns.HEADERS["critical"],
    "max_latency_ms": "maxlatencyms 最大时延 最大时延ms",
    "judge": "judge rubric 评分标准 判卷标准 评判标准",
    "reference": "reference expected expectedoutput answer 参考答案 标准答案 答案 "
    "期望回答 预期回答 期望输出 预期输出",
}
_FIELDS = {header: field for field, headers in HEADERS.items() for header in headers.split()}
_CHECKS = HEADERS.keys() - {"scenario", "case", "id", "user", "critical"}
# Not "null" or "none", which a reply may well be forbidden to hold.
_PLACEHOLDERS = {"无", "暂无", "不适用", "/", "\\", "-", "--", "—", "——", "n/a"}


@dataclass
class _Case:
    # Empty where the table gives none.
    name: str
    id: str
    turns: list[TurnSpec] = field(default_factory=list)
    critical: bool = False
    vars: dict[str, str] = field(default_factory=dict)

    def goes_on_in(self, row: dict[str, str]) -> bool:
        mine = self.name, self.id
        return any(mine) and (row.get("case", self.name), row.get("id", self.id)) == mine

    def take_variables(self, given: dict[str, str], row: dict[str, str], entry: Entry) -> None:
        self.vars = given | self.vars
        for name in variables_in(row) & given.keys():
            if given[name] != self.vars[name]:
                advice = _("The variable “%s” has another value in an earlier row of this case.")
                raise placed(Refusal(advice % name), entry.place)


@dataclass
class CaseTable:
    """One reading of a file. The outline and the lists are there after a refusal too."""

    extent: Extent
    lists: ListCells
    outline: Outline = field(default_factory=Outline)
    notes: list[Advice] = field(default_factory=list)

    def scenarios(self, file: IO[bytes], *, default_scenario: str) -> list[ScenarioSpec]:
        table = read_table(file, _EXPECTED, self.extent, self.outline)
        fields = {name: field for name in table.columns if (field := _field(name))}
        if "user" not in fields.values():
            advice = _(
                "No column holds the user's message. Name it “问题” or “input”. The columns are:"
                " %s."
            )
            raise Refusal(advice % shorten(", ".join(table.columns), 200))

        for name in table.columns:
            if name not in fields:
                _refuse_misspelt(name)

        found: dict[str, list[_Case]] = {}
        sheet, scenario, spelled = None, default_scenario, Spellings()
        skipped, unread = Counter[str](), dict[str, None]()
        above, vars_above, emptied = dict[str, str](), dict[str, str](), Counter[str]()
        for entry in table.entries():
            unread |= {name: None for name in entry.cells if name not in fields}
            row = _row(entry, fields)
            if not row or (has_label(entry.cells) and not ("user" in row and row.keys() & _CHECKS)):
                skipped[str(next(iter(entry.cells.values())))] += 1
                continue
            if sheet != entry.cells.get(SHEET_COLUMN):
                sheet = scenario = str(entry.cells.get(SHEET_COLUMN, default_scenario))
                above, vars_above = {}, {}
            row = above = _spelled_out(entry, row, above, emptied)
            turn, critical = self._turn(entry, row, fields)
            # An empty scenario or case cell means "as above".
            scenario = spelled(one_line(row.get("scenario", scenario)))
            cases = found.setdefault(scenario, [])
            if not (cases and cases[-1].goes_on_in(row)):
                cases.append(_Case(row.get("case", ""), row.get("id", "")))
            cases[-1].turns.append(turn)
            cases[-1].critical |= critical
            vars_above = _variables(entry, fields, vars_above)
            cases[-1].take_variables(vars_above, row, entry)
        if not found:
            raise Refusal(_("The file has a header and no rows."))

        self.notes += table.notes
        if names := ", ".join(name for name in unread if name != SHEET_COLUMN):
            self.notes.append(
                Advice(
                    _("These columns are no checks, and became variables: %s.")
                    % shorten(names, 300)
                )
            )
        if skipped:
            self.notes.append(Advice(_("Skipped, as rows that are no cases: %s.") % tally(skipped)))
        if emptied:
            self.notes.append(Advice(_("Read as empty cells: %s.") % tally(emptied)))
        return [_scenario(name, cases) for name, cases in found.items()]

    def _turn(
        self, entry: Entry, row: dict[str, str], fields: dict[str, str]
    ) -> tuple[TurnSpec, bool]:
        """And whether the row makes its case critical."""
        headers = {field: name for name, field in fields.items()}
        try:
            if (critical := says_critical(row.get("critical"))) is None:
                raise SpecFault(("critical",), _("Write yes or no, or leave the cell empty."))
            checks = self._checks(row, headers)
            return TurnSpec.parse({"user": row.get("user"), "checks": checks}), critical
        except SpecFault as fault:
            column = next((name for field, name in headers.items() if field in fault.path), "")
            way_out = {} if "user" in row else {"last_row": ["N"]}
            raise placed(Refusal(f"{column}: {fault.message}"), entry.place, **way_out) from None
        except Refusal as refusal:
            raise placed(refusal, entry.place) from None

    def _checks(self, row: dict[str, str], headers: dict[str, str]) -> list[dict[str, Any]]:
        def values(kind: str) -> list[str]:
            if kind not in row:
                return []
            if kind.startswith("tool_"):  # A tool's name has no comma, so there is no doubt.
                return [name for line in row[kind].splitlines() for name in parts_of(line)]
            return self.lists.values(headers[kind], row[kind])

        checks: list[dict[str, Any]] = [
            {kind: value}
            for kind in ("contains", "not_contains", "tool_called", "tool_not_called", "retrieved")
            for value in values(kind)
        ]
        checks += [{kind: row[kind]} for kind in ("equals", "regex", "number") if kind in row]
        if "max_latency_ms" in row:
            amount, unit = number(row["max_latency_ms"], "point")
            factor = 1000 if unit in SECONDS else 1
            checks += [] if amount is None else [{"max_latency_ms": round(amount * factor, 6)}]
        if "any_of" in row:
            checks.append({"any_of": values("any_of")})
        if "judge" in row or "reference" in row:
            with in_analysis_language():
                rubric = row.get("judge") or _("The reply agrees with the reference answer.")
            checks.append({"judge": rubric, "reference": row.get("reference")})
        return checks


def _field(header: str) -> str | None:
    return _FIELDS.get(plain_header(header))


_EXPECTED = Expectation(_field, lambda values: "user" in map(_field, values), as_shown=True)


def _row(entry: Entry, fields: dict[str, str]) -> dict[str, str]:
    cells = {name: cell for name, cell in entry.cells.items() if name in fields}
    for cell in cells.values():
        if isinstance(cell, Unreadable):
            raise placed(Refusal(cell.why), entry.place)
    row = {fields[name]: cell for name, cell in cells.items()}
    if len(row) < len(cells):
        raise Refusal(_("Two of these columns mean the same. Rename one: %s.") % ", ".join(fields))
    return row


def _variables(entry: Entry, fields: dict[str, str], above: dict[str, str]) -> dict[str, str]:
    return {
        name: above[name] if cell in DITTOS else cell
        for name, cell in entry.cells.items()
        if name not in (*fields, SHEET_COLUMN) and isinstance(cell, str)
        if cell not in DITTOS or name in above
    }


def _refuse_misspelt(header: str) -> None:
    """As a variable, a check's column would check nothing."""
    given = plain_header(header)
    alike = [n for n, kind in _FIELDS.items() if kind in _CHECKS and abs(len(n) - len(given)) < 2]
    for meant in get_close_matches(given, alike, n=1, cutoff=0.86 if given.isascii() else 0.75):
        advice = _("“%(given)s” is nearly the check “%(meant)s”. Correct it, or rename it.")
        raise Refusal(advice % {"given": header, "meant": meant})


def _spelled_out(
    entry: Entry, row: dict[str, str], above: dict[str, str], emptied: Counter[str]
) -> dict[str, str]:
    """The row without dittos and placeholders. A user may really say either."""
    whole: dict[str, str] = {}
    for key, cell in row.items():
        if key != "user" and cell in DITTOS:
            if not above:
                raise placed(Refusal(_("“%s” has nothing above it.") % cell), entry.place)
            whole |= {key: above[key]} if key in above else {}
        elif key in _CHECKS and word(cell) in _PLACEHOLDERS:
            emptied[cell] += 1
        else:
            whole[key] = cell
    return whole


def _scenario(name: str, cases: list[_Case]) -> ScenarioSpec:
    scenario = ScenarioSpec.parse({"name": name})
    # Set afterwards, since names may repeat here. Shelving tells such cases apart.
    scenario.cases = [
        CaseSpec.parse(
            {
                "name": case.name or name_after(case.turns[0].user),
                "turns": case.turns,
                "critical": case.critical,
                "vars": case.vars,
            }
        )
        for case in cases
    ]
    return scenario
