"""Which metric a number claims to be, from the words around it."""

import re
from typing import NamedTuple

from analysis.figures.mentions import Kind, Mention


class Claim(NamedTuple):
    # Empty where the words name none, so that any plain figure of its subject will do.
    metrics: frozenset[str] = frozenset()
    # The words say that it is about the evaluation, so no conversation can vouch for it.
    is_firm: bool = False
    # It is the "M" of "N of M", which may belong to a wider subject.
    is_total: bool = False


def _compiled(patterns: dict[str, str], form: str = "%s") -> dict[str, re.Pattern[str]]:
    return {metric: re.compile(form % pattern, re.I) for metric, pattern in patterns.items()}


_GOAL = r"(?:目标|门槛|合格线|达标线|goal|target|threshold)"
# Of two that end at the same place, the first wins.
_RATES = _compiled(
    {
        "goal": rf"{_GOAL}[\s的]*(?:通过率|pass.rate)?(?=[值线为是:(\s]*(?:(?:of|is)\s*)?$)",
        "interval": r"区间|[上下][限界]|interval|\bci\b|bound",
        "pass_k": r"pass[_^@]?(?:k|\d+)|(?:[全都均]部?|连续.{0,6})通过的?(?:概率|比例|率)?"
        r"|\bchance\b|in a row",
        "failure_rate": r"失败率|[不未]通过率|fail(?:ure)?.?rate",
        "pass_rate": r"通过率|成功率|准确率|正确率|合格率"
        r"|(?:pass|success).?rate|accuracy|\bpasse[sd]",
        "error_rate": r"[出报]错率|错误率|error.?rate",
        "availability": r"可用[性率]|availability|uptime",
        "mean_score": r"平均得?分|(?:mean|average).score",
        "share": r"占|share|accounts? for|makes? up",
    }
)
_RUNS = r"(?:子?运行|对话|会话|样本|测试|试验|请求|记录)"
_ENGLISH_RUNS = (
    r"(?:runs?|conversations?|chats?|trials?|samples?|attempts?|requests?|tests?|replies)"
)
_OF_RUNS = rf"(?:的?{_RUNS}|of (?:all |the |its )*{_ENGLISH_RUNS})?\s*"
_RATES_AFTER = _compiled(
    {
        "goal": rf"(?:[\s的]|通过率|pass(?:.rate)?)*{_GOAL}",
        "share": r"的失败(?!率)|of (?:all |the |its |these )*failures",
        "failure_rate": rf"的?(?:失败率|failure rate)|{_OF_RUNS}(?:失败|未通过|fail)",
        "pass_rate": rf"的?(?:通过率|pass.rate)|{_OF_RUNS}(?:通过|pass)",
        "availability": r"的?可用[性率]|availability",
    },
    r"\s*(?:%s)",
)
_LATENCIES = _compiled(
    {
        "p50": r"p50|中位|median",
        "p95": "p95",
        "p99": "p99",
    }
)
_LATENCY = re.compile(
    r"p50|p9[59]|延迟|时延|响应时间|耗时|latency|response time"
    r"|to (?:reply|respond|answer)|repl(?:y|ies) takes?|(?:回复|响应).{0,4}(?:需要|用时|长达)",
    re.I,
)

_OUTCOMES = {
    "failed": r"失败|[未不没]能?通过|fail(?:ed|ures?|ing|s)?\b|did not pass",
    "passed": r"通过|成功|pass(?:ed|es)?\b|succeeded",
    "errored": r"[出报]错|无响应|无回答|超时|error(?:ed|s)\b|timed out",
    "unscored": r"未评分|未判定|没有判定|无判定|unscored|(?:with|ha(?:ve|s|d)) no verdict",
}
_UNIT = r"[次条个例段起场]"
_COUNTS_AFTER = (
    {"critical": re.compile(rf"\s*{_UNIT}?关键|\s*critical", re.I)}
    | _compiled(
        _OUTCOMES,
        rf"\s*(?:{_UNIT}{_RUNS}?|(?:{_ENGLISH_RUNS} )?(?=[a-z]))(?:%s)(?![率了]?\s*\d|率)",
    )
    | _compiled(
        {
            "cases": r"[个条]?(?:测试)?用例|(?:test )?cases\b",
            "scenarios": r"个场景|scenarios\b",
            "runs": rf"{_UNIT}(?:有效|已评分的?)?{_RUNS}|(?:[a-z]+ )?{_ENGLISH_RUNS}\b",
        },
        r"\s*(?:%s)",
    )
)
_COUNTS_BEFORE = _compiled(_OUTCOMES, rf"(?:%s)[的了]?{_RUNS}?[共有达为数量次:\s]*(?:only\s*)?$")
# A count that names no noun: "（21 次）", "21 times." or "21/50".
_BARE = re.compile(
    rf"\s*(?:{_UNIT}|times\b)?\s*(?:[，,。.;、()]|$|中|里|/\s*\d|(?:out )?of )", re.I
)
_COUNTING = re.compile(
    r"(?:[(、]|共|占|[只仅中]有|影响了?|涉及|出现了?|发生了?|合计|affect(?:s|ed)?|occur(?:s|red)?|happen(?:s|ed)|seen|appear(?:s|ed))\s*$",
    re.I,
)
_PART = re.compile(r"\s*(?:/\s*|(?:out )?of (?:all |the |its )*)[\d,]+", re.I)
_WHOLE_BEFORE = re.compile(r"\d\s*(?:/|(?:[a-z]+ )?(?:out )?of (?:all|the|its)?)\s*$", re.I)
_WHOLE_AFTER = re.compile(rf"\s*{_UNIT}(?:有效|已评分的?|失败的?)?{_RUNS}?(?:当?中|里)")
_COUNTED = {
    "failed": {"failed", "failures", "affected"},
    "errored": {"errored", "affected"},
    "runs": {"runs", "scored", "affected"},
}

_ASIDES = _compiled(
    {
        "repeats": r"pass[_^@]?[k\d]|重复|连续|每个用例|repeat|in a row|each case",
        "read": r"读|抽|样本|审阅|\bread|sampl|review",
    }
)
_BLAME = re.compile(r"[^，,。]*(?:责任|归咎|源于|\bfault\b|due to|caused by|blamed)", re.I)
_BELOW = re.compile(
    r"(?:[低高]于|[未没]有?达到?|达到了?|距离?|below|above|under|short of|meets?)[\sthe]*$"
)
_AIM = re.compile(
    r"[提升降压控做回恢达][高升低制复]?[到至在]|以[上下内]|至少|不[低高]于|目标|确保|直到|再|"
    r"\b(?:to|least|most|until|aim|above|below|under|add|if|when|after)\b|如果|若|补充|增加|新增|超过",
    re.I,
)
CHANGE = re.compile(
    r"[从自由]|起|开始|以来|[之此][前后]|期间|[下骤][降跌滑]|[降跌升涨][到至]|上升|恢复|突变|→"
    r"|\b(?:since|from|before|after|between|during|until|began|start|fell|drop|rose|recover)",
    re.I,
)
_STARTS = re.compile(r"(?:[从自由]|此前的?|之前的?|from|since)\s*(?:约|about|around)?\s*$", re.I)
_ENDS = re.compile(r"(?:[到至→]|\bto|until)\s*(?:了|约|about|around)?\s*$", re.I)
_SHIFTING = {
    "pass_rate": re.compile(r"通过率|失败率|成功率|(?:pass|failure|success).?rate", re.I),
    "availability": _RATES["availability"],
    "p50": _LATENCY,
}
_ABOUT_FAILURES = re.compile(
    r"失败|故障|问题|[出报]错|变[差慢]|恶化|fail|outage|problem|worse|error", re.I
)
_ONSET = re.compile(r"[\d点时分日右]\s*(?:起|以来|开始|之?后)|since|began|started", re.I)
_CLAUSE_END = re.compile(r"[，。;]|,(?!\d)")


def clause_start(sentence: str, position: int) -> int:
    return max((end.end() for end in _CLAUSE_END.finditer(sentence, 0, position)), default=0)


def side_of(sentence: str, mention: Mention) -> str:
    """Whether it is given as the "start" or the "end" of a change. Empty if neither."""
    before, after = sentence[: mention.start], sentence[mention.end :].lstrip()
    if _STARTS.search(before) or after.startswith(("→", "起", "开始", "以来")):
        return "start"
    return "end" if _ENDS.search(before) else ""


def is_aim(sentence: str, mention: Mention) -> bool:
    """In advice, such a number is something to reach, and no finding."""
    return bool(_AIM.search(sentence, clause_start(sentence, mention.start), mention.end + 4))


def metric_of_column(name: str) -> str:
    found = (metric for metric, cue in (_RATES | _LATENCIES).items() if cue.search(name))
    return next(found, "")


def claim_of(sentence: str, mention: Mention, since: int) -> Claim | None:
    """None for a number that says nothing about the evaluation. The last claim ended at `since`."""
    before, after = sentence[: mention.start], sentence[mention.end :]
    match mention.kind:
        case Kind.RATE:
            return _rate(mention, before, after, since)
        case Kind.COUNT:
            return _count(sentence, before, after)
        case Kind.MILLISECONDS if _LATENCY.search(sentence):
            metric, end = _last(_LATENCIES, before)
            return Claim(frozenset({metric}) if end > since else frozenset(), is_firm=end > since)
        case Kind.TIME:
            named = frozenset(metric for metric, cue in _SHIFTING.items() if cue.search(sentence))
            has_failure = bool(_ABOUT_FAILURES.search(sentence))
            if named or has_failure or CHANGE.search(sentence):
                return Claim(named, bool(named or (has_failure and _ONSET.search(sentence))))
        case Kind.POINTS:
            return Claim()
    return None


def _rate(mention: Mention, before: str, after: str, since: int) -> Claim | None:
    metric, end = _last(_RATES, before)
    is_firm = end > since
    if following := next((m for m, cue in _RATES_AFTER.items() if cue.match(after)), None):
        metric, is_firm = following, True
    if mention.is_fraction and not (is_firm or (metric and mention.is_bound)):
        return None
    if metric == "pass_k" and (k := re.findall(r"pass[_^@]?(\d+)", before, re.I)):
        metric = f"pass_{k[-1]}"
    # A cue that an earlier number has used may go on, as in a list, or may not.
    metrics = {metric} if is_firm or metric in (*_SHIFTING, "failure_rate") else set()
    if mention.is_bound:
        metrics |= {"interval"}
    if metrics and _BELOW.search(before) and not (is_firm and "达到" in before[-5:]):
        metrics |= {"goal"}
    return Claim(frozenset(metrics), is_firm=is_firm)


def _count(sentence: str, before: str, after: str) -> Claim | None:
    if _WHOLE_BEFORE.search(before) or _WHOLE_AFTER.match(after):
        noun = next((m for m, cue in _COUNTS_AFTER.items() if cue.match(after)), "")
        totals = {"failed": _COUNTED["failed"], "cases": {"cases"}, "scenarios": {"scenarios"}}
        metrics = totals.get(noun, _COUNTED["runs"] | _COUNTED["failed"])
        return Claim(_widened(metrics, sentence), is_firm=bool(noun), is_total=True)
    part = _PART.match(after)
    after = after[part.end() :] if part else after
    named = [metric for metric, cue in _COUNTS_AFTER.items() if cue.match(after)]
    if part or named == ["runs"] or (not named and _BARE.match(after)):
        named[:0] = [metric for metric, cue in _COUNTS_BEFORE.items() if cue.search(before)][:1]
    if part and named[:1] in ([], ["runs"]):
        return Claim(is_firm=bool(named))
    if named and _BLAME.match(after):
        return Claim(frozenset({"affected", "blamed"}), is_firm=True)
    if named:
        return Claim(_widened(_COUNTED.get(named[0], {named[0]}), sentence), is_firm=True)
    has_unit = re.match(r"\s*(?:[次例]|times\b)", after) and _BARE.match(after)
    return Claim() if has_unit and _COUNTING.search(before) else None


def _widened(metrics: set[str], sentence: str) -> frozenset[str]:
    """These counts are small, so they vouch only where the sentence speaks of them."""
    return frozenset(metrics.union(name for name, cue in _ASIDES.items() if cue.search(sentence)))


def _last(cues: dict[str, re.Pattern[str]], text: str) -> tuple[str, int]:
    """The metric whose cue ends last in the text, and where."""
    found = [(metric, match.end()) for metric, cue in cues.items() for match in cue.finditer(text)]
    return max(found, key=lambda pair: pair[1], default=("", 0))
