"""Rows that people add to a table, such as totals and signatures, known by how they begin,
and the marks that they write in place of a value.
"""

import re
from collections.abc import Mapping
from itertools import islice
from typing import Any

from campaigns.ingest.files.verdict_words import word

_LABEL = re.compile(
    r"""(?: (?:grand\ |sub)?totals? | sum | average | mean | (?:pass|success)\ rate | accuracy
          | (?:tested|reviewed|checked|prepared)\ by | tester | reviewer
          | 合计 | 总计 | 小计 | 共计 | 汇总 | 平均[分值]? | (?:用例)?总数
          | [不未]?(?:通过|合格|失败|正确|准确)(?:[数率]|数量|条数)
          | (?:测试|审核|复核|质检|评测|制表|填表|记录)(?:人员?|日期)
        ) \s*(?::|$)
      | (?: notes? | source | 注 | 备注 | 说明 ) \s*:""",
    re.VERBOSE,
)
_SUBTOTAL = re.compile(
    r"(?:.{0,20}(?:小计|合计|总计|共计|汇总)|(?:.{0,30}\W)?(?:sub-?)?totals?)\s*(?::|\(.*\))?"
    r"|(?:小计|合计|sub-?total)\s*[-:(].{1,30}"
)
_COUNTED = r"(?:共计?|[不未]?(?:通过|合格|失败|正确)[数率]?|pass(?:ed| rate)?|fail(?:ed)?|total)"
_COUNTS = re.compile(
    rf"(?:{_COUNTED}?[\s:：]*+\d[\d./]*+\s*+(?:[条个项例题次%]|cases?|runs?)?+\s*+{_COUNTED}?+[\s,，、/]*+)++",
    re.IGNORECASE,
)
DITTOS = frozenset(
    [
        "同上",
        "同上。",
        "同前",
        "〃",
        "″",
        '"',
        "”",
        "''",
        "ditto",
        "Ditto",
        "same as above",
        "Same as above",
    ]
)


def is_count(cell: Any) -> bool:
    """Such as 5, 80% or 通过4条."""
    return bool(_COUNTS.fullmatch(str(cell)))


def subtotal_label(cells: Mapping[str, Any]) -> str | None:
    """Such as 退款小计. It may follow a number or a scenario's name."""
    texts = (str(cell) for cell in islice(cells.values(), 3))
    return next((text for text in texts if _SUBTOTAL.fullmatch(word(text[:60]))), None)


def has_label(cells: Mapping[str, Any]) -> bool:
    return bool(_LABEL.match(word(str(next(iter(cells.values()), ""))[:30])))
