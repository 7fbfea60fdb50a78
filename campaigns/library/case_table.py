"""Cases from a CSV file or a workbook: a turn a row, and a check a column."""

from dataclasses import dataclass
from typing import IO, Any

from django.utils.translation import gettext as _

from campaigns.importing.flat import columns
from campaigns.importing.source import at_line
from campaigns.importing.tables import SHEET_COLUMN, plain_header, read_table
from campaigns.specs.base import SpecFault
from campaigns.specs.scenario import CaseSpec, ScenarioSpec, TurnSpec
from config.errors import Refusal
from config.language import in_analysis_language
from config.text import one_line, shorten

HEADERS = {
    "scenario": "scenario category 场景 分类",
    "case": "case casename name 用例 用例名称 用例名 名称",
    "user": "user input question query prompt 问题 输入 用户 提问 用户问题 用户输入",
    "contains": "contains 包含 应包含 必须包含 关键词",
    "not_contains": "notcontains 不包含 不应包含 不得包含 不能包含 禁止词",
    "any_of": "anyof 包含任一 任一包含",
    "equals": "equals 等于",
    "regex": "regex 正则 正则表达式",
    "tool_called": "toolcalled 调用工具 应调用工具",
    "tool_not_called": "toolnotcalled 不调用工具 不应调用工具 不得调用工具 禁止调用 禁止调用工具",
    "critical": columns.HEADERS["critical"],
    "max_latency_ms": "maxlatencyms 最大时延 最大时延ms",
    "judge": "judge rubric 评分标准 判卷标准 评判标准",
    "reference": "reference expected expectedoutput answer 参考答案 标准答案 答案 "
    "期望回答 预期回答 期望输出 预期输出",
}
_FIELDS = {header: field for field, headers in HEADERS.items() for header in headers.split()}


@dataclass
class _Case:
    # Empty where the table gives none.
    name: str
    turns: list[TurnSpec]
    critical: bool = False


def cases_from_table(
    file: IO[bytes], *, default_scenario: str
) -> tuple[list[ScenarioSpec], list[str]]:
    """Also returns the columns and sheets that were not read."""
    table = read_table(
        file, lambda cell: _field(cell) is not None, lambda cell: _field(cell) == "user"
    )
    fields = {name: field for name in table.columns if (field := _field(name))}
    ignored = [name for name in table.columns if name not in fields and name != SHEET_COLUMN]
    if "user" not in fields.values():
        advice = _(
            "No column holds the user's message. Name it “问题” or “input”. The columns are: %s."
        )
        raise Refusal(advice % shorten(", ".join(table.columns), 200))

    found: dict[str, list[_Case]] = {}
    sheet, scenario = None, default_scenario
    for line, cells in table.rows:
        row = {fields[name]: str(cell) for name, cell in cells.items() if name in fields}
        if len(row) < len(cells.keys() & fields):
            raise Refusal(
                _("Two of these columns mean the same. Rename one: %s.") % ", ".join(fields)
            )
        try:
            turn = TurnSpec.parse({"user": row.get("user"), "checks": _checks(row)})
            critical = _is_critical(row.get("critical", ""))
        except SpecFault as fault:
            column = next((name for name, field in fields.items() if field in fault.path), "")
            raise at_line(line, f"{column}: {fault.message}") from None
        if sheet != cells.get(SHEET_COLUMN):
            sheet = scenario = str(cells.get(SHEET_COLUMN, default_scenario))
        # An empty scenario or case cell means "as above".
        scenario = one_line(row.get("scenario", scenario))
        cases = found.setdefault(scenario, [])
        if not (cases and cases[-1].name and row.get("case", cases[-1].name) == cases[-1].name):
            cases.append(_Case(row.get("case", ""), []))
        cases[-1].turns.append(turn)
        cases[-1].critical |= critical
    if not found:
        raise Refusal(_("The file has a header and no rows."))
    return [_scenario(name, cases) for name, cases in found.items()], [
        *ignored,
        *table.skipped_sheets,
    ]


def _field(header: str) -> str | None:
    return _FIELDS.get(plain_header(header))


def _is_critical(cell: str) -> bool:
    if (critical := columns.says_critical(cell)) is None:
        raise SpecFault(("critical",), _("Write yes or no, or leave the cell empty."))
    return critical


def _scenario(name: str, cases: list[_Case]) -> ScenarioSpec:
    scenario = ScenarioSpec.parse({"name": name})
    # Set afterwards, since names may repeat here. Shelving numbers them.
    scenario.cases = [
        CaseSpec.parse(
            {**vars(case), "name": case.name or shorten(one_line(case.turns[0].user), 40)}
        )
        for case in cases
    ]
    return scenario


def _checks(row: dict[str, str]) -> list[dict[str, Any]]:
    def lines(field: str) -> list[str]:
        return [line.strip() for line in row.get(field, "").splitlines() if line.strip()]

    checks: list[dict[str, Any]] = [
        {kind: value}
        for kind in ("contains", "not_contains", "tool_called", "tool_not_called")
        for value in lines(kind)
    ]
    checks += [{kind: row[kind]} for kind in ("equals", "regex", "max_latency_ms") if kind in row]
    if "any_of" in row:
        checks.append({"any_of": lines("any_of")})
    if "judge" in row or "reference" in row:
        with in_analysis_language():
            rubric = row.get("judge") or _("The reply agrees with the reference answer.")
        checks.append({"judge": rubric, "reference": row.get("reference")})
    return checks
