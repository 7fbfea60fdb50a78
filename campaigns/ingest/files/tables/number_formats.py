"""The text that Excel shows for a number or a date, under the formats that people commonly use."""

import calendar
import operator
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

EXCEL_EPOCH = datetime.fromisoformat("1899-12-30")
# Those that follow the reader's region are given as Chinese Excel shows them.
_BUILT_IN = {
    **{0: "General", 1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%"},
    **{14: "yyyy/m/d", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM"},
    **{19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "yyyy/m/d h:mm", 45: "mm:ss"},
    **{31: "yyyy年m月d日", 32: "h时mm分", 33: "h时mm分ss秒", 57: "yyyy年m月", 58: "m月d日"},
    **dict.fromkeys((37, 38), "#,##0;(#,##0)"),
    **dict.fromkeys((39, 40), "#,##0.00;(#,##0.00)"),
    49: "@",
}
_OF_THE_SYSTEM = {"[$-F800]": "yyyy年m月d日", "[$-F400]": "h:mm:ss"}
_TOKEN = re.compile(
    r"""(?P<text>"[^"]*"|\\.) | (?P<padding>[_*].) | \[\$(?P<currency>[^]-]*)[^]]*\]
      | \[(?P<condition>(?:[<>]=?|<>|=)-?\d+(?:\.\d+)?)\]
      | (?P<colour>\[(?:red|blue|green|black|white|yellow|cyan|magenta|color\d+)\])
      | (?P<general>general|@) | (?P<digits>[#0,]*[#0](?:\.[#0]*)?|\.[#0]+)
      | (?P<date>am/pm|上午/下午|y+|m+|d+|h+|s+|a{3,4}) | (?P<section>;)
      | (?P<unknown>[a-z?[]) | (?P<sign>.)""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_COMPARISONS = {
    **{"=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le},
    **{">": operator.gt, ">=": operator.ge},
}
Token = tuple[str, str]


def shown(value: Any, number_format: str | int) -> str | None:
    """None under a format that is not understood."""
    code = _BUILT_IN.get(number_format) if isinstance(number_format, int) else number_format
    if code is None:
        return None
    sections = _sections(_OF_THE_SYSTEM.get(code[:8].upper(), code))
    kinds = {kind for kind, _text in sections[0]}
    if "unknown" in kinds or any(("unknown", "[") in section for section in sections):
        return None
    if "date" in kinds:
        return None if "digits" in kinds else _dated(_moment(value), sections[0])
    if not isinstance(value, int | float):
        return None
    if "condition" in kinds:
        fitting = next((section for section in sections if _holds(section, value)), None)
        tokens = [token for token in fitting or () if token[0] != "condition"]
        return None if fitting is None or value < 0 else _numbered(value, tokens)
    index = 1 if value < 0 else 2 if value == 0 else 0
    if 0 < index < len(sections):
        return _numbered(abs(value), sections[index])
    text = _numbered(abs(value), sections[0])
    return f"-{text}" if text and value < 0 else text


def words_of(code: str) -> list[str]:
    """What each section of a number's format shows besides digits."""
    return [
        "".join(text for kind, text in section if kind in ("text", "sign")).strip()
        for section in _sections(code)
        if all(kind != "date" for kind, _text in section)
    ]


def _sections(code: str) -> list[list[Token]]:
    sections: list[list[Token]] = [[]]
    for found in _TOKEN.finditer(code or "General"):
        if (kind := found.lastgroup or "") == "section":
            sections.append([])
        elif kind == "text":
            sections[-1].append((kind, found[0][1:-1] if found[0][0] == '"' else found[0][1]))
        elif kind not in ("padding", "colour"):
            sections[-1].append((kind, found[kind]))
    return sections


def _holds(section: list[Token], value: float) -> bool:
    conditions = (
        re.split(r"(?<=[<>=])(?=[-\d])", text) for kind, text in section if kind == "condition"
    )
    return all(_COMPARISONS[sign](value, float(limit)) for sign, limit in conditions)


def _numbered(value: float, tokens: list[Token]) -> str | None:
    kinds = [kind for kind, _text in tokens]
    if (
        kinds.count("digits") + kinds.count("general") > 1
        or "unknown" in kinds
        or ("sign", ",") in tokens
    ):
        return None
    amount = Decimal(f"{value:.15g}") * 100 ** tokens.count(("sign", "%"))
    general = f"{amount:f}" if amount == int(amount) else f"{value:.10g}"
    return "".join(
        _digits(amount, text) if kind == "digits" else general if kind == "general" else text
        for kind, text in tokens
    ).strip()


def _digits(amount: Decimal, pattern: str) -> str:
    before, point, after = pattern.partition(".")
    rounded = amount.scaleb(len(after)).to_integral_value(ROUND_HALF_UP)
    whole, fraction = divmod(int(rounded), 10 ** len(after))
    digits = f"{whole:,}" if "," in before else str(whole)
    decimals = str(fraction).zfill(len(after)).rstrip("0").ljust(after.count("0"), "0")
    return (digits if whole else "").zfill(before.count("0")) + point + decimals


def _moment(value: Any) -> datetime:
    if isinstance(value, time):
        return datetime.combine(EXCEL_EPOCH, value)
    if isinstance(value, date):
        return value if isinstance(value, datetime) else datetime.combine(value, time())
    return EXCEL_EPOCH + (value if isinstance(value, timedelta) else timedelta(days=value))


def _dated(moment: datetime, tokens: list[Token]) -> str | None:
    moment += timedelta(milliseconds=500)  # Seconds are rounded.
    codes = [text.lower() for kind, text in tokens if kind == "date"]
    is_late, weekday = moment.hour >= 12, moment.weekday()
    has_halves = "am/pm" in codes or "上午/下午" in codes
    words = {
        **{"yy": f"{moment:%y}", "yyyy": str(moment.year)},
        **{"mmm": calendar.month_abbr[moment.month], "mmmm": calendar.month_name[moment.month]},
        **{"ddd": calendar.day_abbr[weekday], "dddd": calendar.day_name[weekday]},
        **{"aaa": "一二三四五六日"[weekday], "aaaa": "星期" + "一二三四五六日"[weekday]},
        **{"am/pm": "PM" if is_late else "AM", "上午/下午": "下午" if is_late else "上午"},
    }
    hour = (moment.hour % 12 or 12) if has_halves else moment.hour
    parts = []
    for before, code, after in zip(["", *codes], codes, [*codes[1:], ""], strict=False):
        # An m is a minute beside an hour or a second, and otherwise a month.
        m = moment.minute if before[:1] == "h" or after[:1] == "s" else moment.month
        number = {"m": m, "d": moment.day, "h": hour, "s": moment.second}.get(code[0])
        if code not in words and (number is None or len(code) > 2):
            return None
        parts.append(words.get(code) or str(number).zfill(len(code)))
    remaining = iter(parts)
    return "".join(next(remaining) if kind == "date" else text for kind, text in tokens).strip()
