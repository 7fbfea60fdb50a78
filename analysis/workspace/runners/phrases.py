"""Every stretch of a question that means something for one metric. Stretches may overlap."""

import re
from calendar import monthrange
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from enum import Enum, auto
from typing import NamedTuple

from analysis.workspace.knowledge.entries import Metric
from analysis.workspace.knowledge.parameters import Bound
from analysis.workspace.knowledge.search import folded, mentions
from analysis.workspace.subject import Subject
from campaigns.models import Scenario


class Role(Enum):
    METRIC = auto()
    VALUE = auto()
    # A campaign's name with no word that says so. Any other meaning comes first.
    BARE_NAME = auto()
    BASE = auto()
    # It can be read in two ways, and so is not read.
    DOUBT = auto()
    FILLER = auto()
    NOUN = auto()
    WHICH = auto()
    ARTICLE = auto()
    VERB = auto()
    SPLIT = auto()
    AND = auto()
    OVERALL = auto()
    FOLLOW_UP = auto()


class Phrase(NamedTuple):
    start: int
    end: int
    role: Role
    # Parameters and their values.
    values: tuple[tuple[str, str], ...] = ()


# No word here may change a figure. So "average", "total", "recent", "all" and "by" are missing.
_WORDS = {
    Role.FILLER: """请问,请,帮我,帮忙,麻烦,给我,告诉我,我想知道,想知道,我想看,我要看,查一下,查下,
        看一下,看下,看看,算一下,一下,怎么样,怎样,如何,有没有,情况,口径,定义,我们,
        咱们,谢谢,你好,用了,的,是,为,了,吗,啊,呀,吧,里,里面,中,在,有,下的,
        are,can you,could you,definition,did,do,does,during,for,give,how is,how was,how are,
        in,is,me,i want to see,i want to know,of,on,our,my,please,what's,how's,
        tell,thanks,the,there,use,used,was,we,were,have""",
    Role.WHICH: "多少,什么,哪些,how many,how much,what,which",
    Role.ARTICLE: "a,an",
    Role.VERB: "查询,查看,查,看,列出,给出,显示,展示,统计,计算,画,show,list,get,plot,calculate",
    Role.SPLIT: "分别,拆解,拆分,拆,分组,细分,汇总,grouped,split,broken down,break down,breakdown",
    Role.AND: "和,与,及,以及,and",
    Role.OVERALL: "整体,总体,总的,overall",
    Role.FOLLOW_UP: "呢,那,那么,what about,how about",
}
# What every figure of Yanpan's own data is about.
_OWN_NOUNS = "智能体,机器人,服务,结果,评测结果,回复,agent,bot,results,these results,runs,reply"
_PUNCTUATION = re.compile(r"""'s\b|[\s,.?:;、。"'“”‘「」『』《》【】()]|!+$""")
_OPEN, _CLOSE = """["'“‘「『《【]""", """["'”」』》】]"""
_EACH = "(?:按照?|分|各个?|每一?个?|不同|by|per|each|every|by each)"

_CAMPAIGN = r"(?:活动|评测|campaign)"
_THIS_CAMPAIGN = (
    rf"(?:这一?[个次]?|本次?|该|此|当前|\b(?:this|the|current) ){_CAMPAIGN}"
    rf"|^{_CAMPAIGN}|这一?次|本次|当前|目前|\bcurrent\b"
)
_LATEST_CAMPAIGN = (
    rf"(?:最[近新]的?(?:一[个次])?的?|最后一[个次]|\b(?:latest|newest|most recent) ){_CAMPAIGN}"
)

_DAY = r"\d{4}(?:-\d\d?-\d\d?|/\d\d?/\d\d?|\s*年\s*\d\d?\s*月\s*\d\d?\s*[日号]?)(?!\d)"
_WHEN = rf"(?<!\d)(?:{_DAY}|\d{{4}}(?:-\d\d(?![\d-])|\s*年\s*\d\d?\s*月份?))"
_PERIODS = (
    rf"(?:从|from )?\s*(?P<since>{_WHEN})\s*(?:到|至|~|–|—|to|until|through)\s*(?P<until>{_WHEN})"
    r"(?:\s*[之期]间)?",
    rf"between (?P<since>{_WHEN}) and (?P<until>{_WHEN})",
    rf"(?P<since>(?P<until>{_WHEN}))(?:\s*[当这]天)?",
    rf"since (?P<since>{_WHEN})",
    rf"[从自]?\s*(?P<since>{_WHEN})\s*(?:起|以来)",
    rf"截[至止]到?\s*(?P<until>{_WHEN})",
)


def named(names: Iterable[str], text: str, role: Role) -> Iterator[Phrase]:
    return (Phrase(*found.span(), role) for name in names for found in mentions(name, text))


def small_words(text: str, *, is_own: bool) -> Iterator[Phrase]:
    for role, words in [*_WORDS.items(), (Role.NOUN, _OWN_NOUNS * is_own)]:
        for word in words.split(","):
            yield from (Phrase(*m.span(), role) for m in mentions(word, text, plural=False))
    yield from (Phrase(*found.span(), Role.FILLER) for found in _PUNCTUATION.finditer(text))
    if text.startswith("and "):
        yield Phrase(0, 4, Role.FOLLOW_UP)


def periods(text: str, metric: Metric) -> Iterator[Phrase]:
    types = {name: parameter.type for name, parameter in metric.parameters.items()}
    for found in (found for pattern in _PERIODS for found in re.finditer(pattern, text)):
        with suppress(ValueError):  # No such day.
            days = {name: _day(when, name) for name, when in found.groupdict().items()}
            is_ordered = days.get("since", date.min) <= days.get("until", date.max)
            if is_ordered and all(types.get(name) in ("date", "time") for name in days):
                values = tuple(
                    (name, f"{day}{' 23:59:59' * ((name, types[name]) == ('until', 'time'))}")
                    for name, day in days.items()
                )
                yield Phrase(*found.span(), Role.VALUE, values)


def _day(when: str, edge: str) -> date:
    """For a month, its first or its last day."""
    year, month, *day = map(int, re.findall(r"\d+", when))
    return date(year, month, *(day or [monthrange(year, month)[1] if edge == "until" else 1]))


def choices(text: str, name: str, bound: Bound) -> Iterator[Phrase]:
    label = bound.parameter.label
    marker = f"(?:{re.escape(folded(label.zh))}|{re.escape(folded(label.en))}s?)"
    # Only a grouping can follow "each": the cost for each new user is not the cost of new users.
    lead = _EACH if name == "by" else "(?:按照?|by)"
    yield from _numbered(text, name, bound, marker)
    for choice in bound.choices:
        for word in {choice.label.zh, choice.label.en, *choice.aliases}:
            for start, end in (found.span() for found in mentions(word, text)):
                spans = [_before(marker, text, start, end), _after(marker, text, start, end)]
                spans += [_before(lead, text, start, end)] * (bound.parameter.type == "choice")
                spans += [(start, end)] * bool(len(word) > 1 and re.search(r"[^\W\d]", word))
                for span in filter(None, spans):
                    yield Phrase(*span, Role.VALUE, ((name, choice.value),))


def campaigns(
    text: str, bound: Bound, subject: Subject | None, *, is_from_report: bool
) -> Iterator[Phrase]:
    """A campaign may have any name, so a name counts only where it is clearly meant as one."""

    def phrase(span: tuple[int, int], value: object, role: Role = Role.VALUE) -> Phrase:
        return Phrase(*span, role, (("campaign", str(value)),))

    yield from _numbered(text, "campaign", bound, _CAMPAIGN)
    latest = bound.choices[0].value if bound.choices else ""
    # Beside another campaign, "last" may mean the one before it.
    for pattern, value in (
        (_LATEST_CAMPAIGN + ("" if subject else r"|\blast campaign"), latest),
        (_THIS_CAMPAIGN, subject.id if subject else latest),
    ):
        yield from (phrase(found.span(), value) for found in re.finditer(pattern, text))
    for choice in bound.choices:
        said = mentions(choice.label.zh, text, plural=False)
        is_a_word = bool(said) and _is_a_word(said[0][0])
        for found in said:
            if span := _after(_CAMPAIGN, text, *found.span()):
                yield phrase(span, choice.value)
            if span := _before(_CAMPAIGN, text, *found.span()):
                is_quoted = re.search(rf"{_OPEN}|named|called", text[span[0] : found.start()])
                is_clear = is_quoted or not is_a_word
                yield phrase(span, choice.value, Role.VALUE if is_clear else Role.DOUBT)
            is_long = len(found[0]) > 3 and not re.fullmatch(r"[a-z]+|\d+", found[0])
            if is_long and not is_a_word and not is_from_report:
                yield phrase(found.span(), choice.value, Role.BARE_NAME)


def _is_a_word(name: str) -> bool:
    scenario = re.sub(r"\s*(?:场景|scenario)$", "", name)
    return name in _OWN_NOUNS.split(",") or Scenario.objects.filter(name__iexact=scenario).exists()


def _numbered(text: str, name: str, bound: Bound, marker: str) -> Iterator[Phrase]:
    known = {choice.value for choice in bound.choices} if bound.parameter.options else ()
    for pattern in (
        rf"(?:from )?{marker}\s*(?:id|编号)?\s*#?\s*(\d+)",
        rf"#?(?<!\d)(\d+)\s*号{marker}",
    ):
        for found in re.finditer(pattern, text):
            if found[1] in known:
                yield Phrase(*found.span(), Role.VALUE, ((name, found[1]),))


def _before(marker: str, text: str, start: int, end: int) -> tuple[int, int] | None:
    pattern = re.compile(rf"{marker}\s*(?:named|called|[:=为是])?\s*{_OPEN}?$")
    found = pattern.search(text, max(start - 100, 0), start)
    return (found.start(), end) if found else None


def _after(marker: str, text: str, start: int, end: int) -> tuple[int, int] | None:
    found = re.compile(rf"{_CLOSE}?\s*(?:这个)?{marker}").match(text, end)
    return (start, found.end()) if found else None
