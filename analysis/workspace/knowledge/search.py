"""BM25 over English stems and pairs of Chinese characters, with a bonus for a whole name."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from analysis.workspace.knowledge.entries import Entry

_WORD = re.compile(r"[a-z0-9^]+|[^\W\da-z_]+")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|ly|s)$")
_CHINESE_FILLERS = """最近一个 最近一次 最近 最新 这一次 这次 这个 本次 当前 目前
    现在 整体 总体 总共 一共 平均 请问 请 帮我 给我 告诉我 查一下 看一下 看看 查询 查看 列出 显示
    统计 计算 一下 是多少 有多少 多少 是什么 什么 怎么样 怎样 如何 有哪些 哪些 哪个 有没有 高不高
    活动 评测 场景 智能体 机器人 服务 模型 主要 最常见 常见 分别 情况 口径 定义 拆解 拆分 拆 按照
    按 我们 咱们 这批 今次 全部 所有 以及 和 与 的 是 了 吗 呢 在 有 下 里 中 用"""
_ENGLISH_FILLERS = """a agent an and are average by campaign current did do does during for give
    how in is it last latest list many me mean most much of on our overall please recent s scenario
    show tell that the this to top total use used was we were what which with"""
FILLERS = re.compile(
    "|".join(sorted(_CHINESE_FILLERS.split(), key=len, reverse=True))
    + rf"|(?<![a-z0-9])(?:{'|'.join(_ENGLISH_FILLERS.split())})(?![a-z0-9])"
)


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def mentions(name: str, text: str, *, plural: bool = True) -> list[re.Match[str]]:
    """Where folded text says the name. Latin letters and digits must not run on around it."""
    name = folded(name)
    if not name.strip(" _-") or re.split("[ _-]", name)[0] not in text:
        return []
    words = r"[\s_-]*".join(map(re.escape, re.split("[ _-]", name)))
    before = r"(?<![a-z0-9])" if re.match("[a-z0-9]", name) else ""
    after = "s?" * plural + r"(?![a-z0-9])" if name[-1].isascii() else ""
    return list(re.finditer(before + words + after, text))


def longest_mention(names: Iterable[str], text: str) -> re.Match[str] | None:
    found = (match for name in names for match in mentions(name, text))
    return max(found, key=lambda match: len(match[0]), default=None)


def _terms(text: str) -> list[str]:
    terms: list[str] = []
    for word in _WORD.findall(FILLERS.sub(" ", folded(text))):
        terms += (
            [_ENDING.sub("", word)] if word.isascii() else [*map("".join, pairwise(word))] or [word]
        )
    return terms


class Index:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._documents = [(entry, Counter(_terms(_searched_text(entry)))) for entry in entries]
        self._holders = Counter(term for _entry, terms in self._documents for term in terms)
        self._usual = sum(terms.total() for _entry, terms in self._documents) / max(len(entries), 1)

    def search(self, question: str) -> list[Entry]:
        """The best first. An entry that shares nothing with the question is left out."""
        asked, text = dict.fromkeys(_terms(question)), folded(question)
        scored = []
        for entry, terms in self._documents:
            damping = 1.2 * (0.25 + 0.75 * terms.total() / self._usual)
            score = sum(
                math.log(1 + len(self._documents) / self._holders[term])
                * terms[term]
                / (terms[term] + damping)
                for term in asked
                if term in terms
            )
            if named := longest_mention(entry.names, text):
                score += 10 + len(named[0].encode())
            scored += [(score, entry)] if score else []
        return [entry for _score, entry in sorted(scored, key=lambda pair: -pair[0])]


def _searched_text(entry: Entry) -> str:
    spec = entry.spec
    fields = [
        f"{name} {words.zh} {words.en}" for name, words in getattr(spec, "fields", {}).items()
    ]
    return " ".join(
        [*[*entry.names, *spec.keywords] * 3, spec.definition.zh, spec.definition.en, *fields]
    )
