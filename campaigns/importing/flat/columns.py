"""The usual names of columns and verdicts, in both languages."""

import re
import unicodedata

from django.utils.translation import gettext_lazy as _

from campaigns.importing.tables import plain_header
from campaigns.vocabulary import RunStatus

LABELS = {
    "status": _("Result"),
    "scenario": _("Scenario"),
    "input": _("The user's message"),
    "output": _("The agent's reply"),
    "messages": _("The whole conversation"),
    "reason": _("Reason"),
    "case": _("Case"),
    "variant": _("Variant"),
    "critical": _("Critical"),
    "score": _("Score"),
    "started_at": _("Time"),
    "date": _("Date, if it is apart"),
    "latency_ms": _("Latency"),
    "error": _("Error message"),
    "id": _("Id in the source"),
}

# For each field, the likeliest name first.
HEADERS = {
    "status": """status verdict passed pass ispassed ispass passfail 是否通过 测试结果 评测结果
        测试结论 判定结果 判定 是否正确 是否合格 结论 success correct iscorrect result 结果 outcome
        通过 状态""",
    "scenario": """scenario 场景 场景名称 测试场景 业务场景 category 分类 类别 类型 capability
        业务类型 问题类型 问题分类 topic intent 意图""",
    "input": """input question 问题 输入 提问 用户问题 用户输入 用户提问 用户消息 测试问题 query
        userinput usermessage prompt user""",
    "output": """output response 回答 回复 输出 模型回答 模型回复 模型输出 实际回答 实际回复
        实际输出 机器人回复 actualoutput modeloutput reply completion prediction actual assistant
        answer 答案""",
    "messages": """messages conversation conversations 对话 对话记录 requestmessages
        requestbodymessages""",
    "reason": """reason 原因 失败原因 不通过原因 理由 判定理由 failurereason explanation feedback
        评语 comment 说明 备注""",
    "case": "case casename caseid testcase 用例 用例名称 用例名 用例编号 用例id",
    "variant": "variant 变体 model modelname 模型 模型名称",
    "critical": "critical 关键 是否关键 关键用例 是否关键用例 红线 是否红线 一票否决",
    "score": "score 得分 分数 评分 分值",
    "started_at": """startedat timestamp starttime 开始时间 测试时间 请求时间 时间 时间戳 datetime
        time createdat created""",
    "date": "date 日期 测试日期",
    "latency_ms": "latency 耗时 时延 延迟 响应时间 响应耗时 用时 duration responsetime elapsed",
    "error": "error errormessage exception 错误信息 报错 异常",
    "id": "id 编号 序号 questionid sampleid conversationid sessionid",
}
FIELD_OF = {header: field for field, headers in HEADERS.items() for header in headers.split()}
_UNIT = re.compile(r"(?:(ms|毫秒|milliseconds?)|(seconds?|secs?|s|秒))$")
_A_REPLY = re.compile(r"(?!标准|参考|期望|预期|正确|人工).{1,6}(?:回答|回复)")
_POSITIVE = re.compile(r"pass|correct|success|good|right|通过|正确|合格|成功|满意")
_NEGATIVE = re.compile(r"fail|error|wrong|incorrect|halluc|unsafe|not|不|未|失败|错|幻觉|违规")

TRUTHS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "1,0", "是", "真"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "0,0", "否", "假"], False),
}
_WORDS = {
    RunStatus.PASSED: """passed pass success succeeded ok correct 通过 已通过 成功 正确 合格 对
        ✓ ✔ √ ✅""",
    RunStatus.FAILED: """failed fail failure incorrect wrong ng 不通过 未通过 没通过 失败 不合格
        不正确 错 ✗ ✘ × ❌""",
    RunStatus.ERRORED: "errored error timeout exception 异常 报错 出错 超时",
    RunStatus.UNSCORED: "unscored pending 未评分 待定 待评",
    RunStatus.CANCELLED: "cancelled canceled skipped skip 已取消 取消 跳过 未执行",
}
VERDICTS = {word: status for status, words in _WORDS.items() for word in words.split()}
# A wrong answer beside 正确, and otherwise just as likely a crash.
WRONG_OR_ERROR = "错误"
# Under these headers, these words may only say that a request went through.
REQUEST_HEADERS, REQUEST_SUCCESSES = {"status", "状态"}, {"success", "succeeded", "ok", "成功"}
BLANKS = {"", "-", "--", "—", "/", "n/a", "na", "#n/a", "nan", "null", "none", "无"}


def field_of(header: str) -> str | None:
    plain = plain_header(header)
    if plain in FIELD_OF:
        return FIELD_OF[plain]
    if FIELD_OF.get(_UNIT.sub("", plain)) == "latency_ms":
        return "latency_ms"
    return "output" if _A_REPLY.fullmatch(plain) and "是否" not in plain else None


def unit_of(header: str) -> str | None:
    found = _UNIT.search(plain_header(header))
    return None if found is None else "ms" if found[1] else "s"


def recognised(columns: list[str]) -> dict[str, list[str]]:
    """For each field, the columns that may hold it, the likeliest first."""
    order = {header: rank for rank, header in enumerate(FIELD_OF)}
    found: dict[str, list[str]] = {}
    for column in sorted(columns, key=lambda column: order.get(plain_header(column), len(order))):
        if field := field_of(column):
            found.setdefault(field, []).append(column)
    return found


def true_means_passed(header: str) -> bool:
    plain = plain_header(header)
    return FIELD_OF.get(plain) == "status" or bool(
        _POSITIVE.search(plain) and not _NEGATIVE.search(plain)
    )


def says_critical(value: object) -> bool | None:
    """None for a cell that says neither yes nor no."""
    text = word(value)
    if text in ("critical", "关键", "红线", "✓", "✔", "√", "✅"):
        return True
    return False if text in BLANKS else TRUTHS.get(text)


def word(value: object) -> str:
    text = "" if value is None else unicodedata.normalize("NFKC", str(value))
    return text.casefold().strip(" \t\n\ufe0f\u200b")
