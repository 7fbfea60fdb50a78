"""Code checks the model: nothing that it cites is stored unless it was given it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Self

from analysis.answers import SEVERITIES, Problem, Quote
from analysis.facts import Example, Facts

_ID_KEYS = ("run_id", "scenario_id", "pattern_id")
_PUNCTUATION = str.maketrans("。、“”‘’「」『』", '.,""\'\'""""')
# Long and unusual enough that finding it in prose is no coincidence.
_DISTINCTIVE_ID = re.compile(r"(?=.*[\d_-])[A-Za-z0-9_-]{4,}")


@dataclass(frozen=True)
class Given:
    """The ids in a prompt."""

    runs: frozenset[str] = frozenset()
    scenarios: frozenset[str] = frozenset()
    patterns: frozenset[str] = frozenset()

    @classmethod
    def found_in(cls, evidence: dict[str, Any]) -> Self:
        found: dict[str, set[str]] = {key: set() for key in _ID_KEYS}
        pending: list[Any] = [evidence]
        while pending:
            value = pending.pop()
            if isinstance(value, list):
                pending += value
            elif isinstance(value, dict):
                pending += value.values()
                for key in found.keys() & value.keys():
                    found[key].add(value[key])
        return cls(*(frozenset(found[key]) for key in _ID_KEYS))

    @classmethod
    def in_all(cls, parts: list[Self]) -> Self:
        return cls(
            frozenset().union(*(part.runs for part in parts)),
            frozenset().union(*(part.scenarios for part in parts)),
            frozenset().union(*(part.patterns for part in parts)),
        )


@dataclass
class Draft:
    """One scenario's checked answer."""

    narrative: str
    problems: list[dict[str, Any]] = field(default_factory=list)
    removed: dict[str, int] = field(default_factory=dict)
    # Whether the provider refused the full evidence, and got less.
    shortened: bool = False


class Checker:
    """Checks one answer, and counts what it takes out. It never keeps the removed text."""

    def __init__(
        self, facts: Facts, examples: dict[str, Example], given: Given, shown: str
    ) -> None:
        self._facts, self._examples, self._given, self._shown = facts, examples, given, shown
        self._invented: set[str] = set()
        self.removed: Counter[str] = Counter()

    def problems(self, claimed: list[Problem]) -> list[dict[str, Any]]:
        """The problems that stand, the most severe first. Call it before `prose`."""
        kept = [checked for problem in claimed if (checked := self._problem(problem))]
        if dropped := len(claimed) - len(kept):
            self.removed["problems"] += dropped
        for problem in kept:
            problem["title"] = self.prose(problem["title"])
            problem["description"] = self.prose(problem["description"])
        return sorted(kept, key=lambda problem: SEVERITIES.index(problem["severity"]))

    def prose(self, text: str) -> str:
        """An invented id must not survive in a sentence either."""
        for invented in self._invented:
            if _DISTINCTIVE_ID.fullmatch(invented) and invented not in self._shown:
                text = re.sub(rf"(?<![A-Za-z0-9]){invented}(?![A-Za-z0-9])", "…", text)
        return text

    def _problem(self, problem: Problem) -> dict[str, Any] | None:
        cited_runs = [*problem.evidence_run_ids, *(quote.run_id for quote in problem.quotes)]
        runs = self._real(cited_runs, self._given.runs)
        scenarios = self._real(problem.scenario_ids, self._given.scenarios)
        patterns = self._real(problem.pattern_ids, self._given.patterns)
        quotes = [found for quote in problem.quotes if (found := self._quote(quote, runs))]
        if cited_runs and not runs:
            return None
        if (problem.scenario_ids or problem.pattern_ids) and not (runs or scenarios or patterns):
            return None
        return {
            "severity": problem.severity,
            "title": problem.title,
            "description": problem.description,
            "scenario_ids": scenarios or self._scenarios_of(runs, patterns),
            "evidence_run_ids": runs,
            "quotes": quotes,
            "pattern_ids": patterns,
            "affected_runs": self._affected(runs, patterns),
        }

    def _real(self, cited: list[str], given: Collection[str]) -> list[str]:
        unique = list(dict.fromkeys(cited))
        if invented := {reference for reference in unique if reference not in given}:
            self._invented |= invented
            self.removed["references"] += len(invented)
        return [reference for reference in unique if reference not in invented]

    def _quote(self, quote: Quote, real_runs: list[str]) -> dict[str, Any] | None:
        if quote.run_id not in real_runs:
            return None  # Counted already, as a reference.
        text = quote.text.strip().strip("…")
        if wanted := comparable(text):
            for turn, passage in self._examples[quote.run_id].passages():
                if wanted in comparable(passage):
                    return {"run_id": quote.run_id, "text": text, "turn": turn}
        self.removed["quotes"] += 1
        return None

    def _scenarios_of(self, runs: list[str], patterns: list[str]) -> list[str]:
        of_runs = [str(self._examples[run_id].run.scenario_id) for run_id in runs]
        of_patterns = [s for p in patterns for s in self._facts.patterns[p]["scenario_ids"]]
        return list(dict.fromkeys(of_runs or of_patterns))

    def _affected(self, runs: list[str], patterns: list[str]) -> int:
        outside = [r for r in runs if self._examples[r].run.pattern_id not in patterns]
        return len(outside) + sum(int(self._facts.patterns[p]["count"]) for p in patterns)


def comparable(text: str) -> str:
    """The text apart from its white space and the width of its characters."""
    return "".join(unicodedata.normalize("NFKC", text).translate(_PUNCTUATION).split())
