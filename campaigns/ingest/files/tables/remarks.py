"""Rows that people add to a table, such as totals and signatures, known by how they begin."""

import re
from collections.abc import Mapping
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


def has_label(cells: Mapping[str, Any]) -> bool:
    return bool(_LABEL.match(word(str(next(iter(cells.values()), ""))[:30])))
