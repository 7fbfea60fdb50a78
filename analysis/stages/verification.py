"""Code checks the model: nothing that it cites is stored unless it was given it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from django.utils.translation import gettext as _

from analysis import schema
from analysis.stages import percentages
from analysis.stages.answers import SEVERITIES, Problem, Quote
from analysis.stages.facts import Example, Facts, failures
from analysis.stages.findings import merged
from campaigns.text.quotes import comparable
from config.security.personal_data import respelled

ID_KEYS = ("run_id", "scenario_id", "pattern_id")
_ABOUT_A_METRIC = re.compile(
    r"通过率|失败率|可用性|可用率|成功率|(?:pass|failure|success).?rate|availability", re.I
)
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
        found: dict[str, set[str]] = {key: set() for key in ID_KEYS}
        pending: list[Any] = [evidence]
        while pending:
            value = pending.pop()
            if isinstance(value, list):
                pending += value
            elif isinstance(value, dict):
                pending += value.values()
                for key in found.keys() & value.keys():
                    found[key].add(value[key])
        return cls(*(frozenset(found[key]) for key in ID_KEYS))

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
    problems: list[schema.Finding] = field(default_factory=list)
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
        self.pattern_of = {key: examples[key].run.pattern_id for key in given.runs}
        self.removed: Counter[str] = Counter()

    def problems(self, claimed: list[Problem]) -> list[schema.Finding]:
        """The problems that stand, the most severe first. Call it before checking other text."""
        kept = [checked for problem in claimed if (checked := self._problem(problem))]
        if dropped := len(claimed) - len(kept):
            self.removed["problems"] += dropped
        for problem in kept:
            cited = [self._examples[key] for key in problem["evidence_run_ids"]]
            patterns = {*problem["pattern_ids"], *(key for e in cited for key in e.run.pattern_ids)}
            for key in ("title", "description"):
                problem[key] = self.findings(problem[key], problem["scenario_ids"], patterns, cited)
            labels = (
                self._facts.patterns[key]["label"]
                for key in self._facts.patterns
                if key in patterns
            )
            problem["title"] = problem["title"] or next(labels, _("Untitled problem"))
        for problem in filter(self._is_critical, kept):
            problem["severity"] = "high"
        kept.sort(key=lambda p: (not self._is_critical(p), SEVERITIES.index(p["severity"])))
        return merged(kept, self._facts)

    def _is_critical(self, problem: schema.Finding) -> bool:
        """The user declared it so, and no model may rank it lower."""
        cited = {*problem["pattern_ids"], *map(self.pattern_of.get, problem["evidence_run_ids"])}
        return any(p["harmful"] and key in cited for key, p in self._facts.patterns.items())

    def without_invented_ids(self, text: str) -> str:
        for invented in self._invented:
            if _DISTINCTIVE_ID.fullmatch(invented) and invented not in self._shown:
                text = re.sub(rf"(?<![A-Za-z0-9]){invented}(?![A-Za-z0-9])", "…", text)
        return text

    def findings(
        self,
        text: str,
        scenario_ids: Collection[str],
        pattern_ids: Collection[str | None] | None = None,
        cited: Iterable[Example] | None = None,
    ) -> str:
        """Without each sentence whose percentage the data does not bear out.

        A sentence is about the scenarios that it names, and otherwise about those given here.
        """
        kept, examples = (
            [],
            list(cited) if cited is not None else [self._examples[key] for key in self._given.runs],
        )
        for sentence in percentages.sentences(self.without_invented_ids(text)):
            findings = percentages.without_goal(sentence, self._facts.report["pass_goal"])
            if claims := list(percentages.claims(findings)):
                named = [
                    key
                    for key in self._given.scenarios
                    if self._facts.scenario_names[key] in sentence
                ]
                # In a problem, a word such as "refund" need not mean the scenario of that name.
                about = (
                    [*named, *scenario_ids]
                    if pattern_ids is not None or len(scenario_ids) == 1
                    else named or scenario_ids
                )
                rates = self._rates(
                    sentence, about, self._given.patterns if pattern_ids is None else pattern_ids
                )
                if not all(
                    percentages.matches(c, rates) or _is_quoted(c, sentence, examples)
                    for c in claims
                ):
                    self.removed["sentences"] += 1
                    continue
            kept.append(sentence)
        return "".join(kept).strip()

    def _rates(
        self, sentence: str, scenario_ids: Collection[str], pattern_ids: Collection[str | None]
    ) -> set[float]:
        facts, report = self._facts, self._facts.report
        groups = [
            report["summary"],
            *report["variants"],
            *(facts.by_id[key] for key in scenario_ids),
        ]
        rates = {rate for figures in groups for rate in percentages.rates_in(figures, sentence)}
        rates |= {pattern["share"] for key, pattern in facts.patterns.items() if key in pattern_ids}
        rates |= {
            entry["count"] / failures(facts.by_id[key])
            for key in scenario_ids
            for entry in facts.patterns_in(key)
            if entry["pattern_id"] in pattern_ids
        }
        shifts = [
            s
            for s in report["shifts"]
            if s["metric"] != "latency" and s["scenario_id"] in (None, *scenario_ids)
        ]
        return rates | {shift[side] for shift in shifts for side in ("before", "after")}

    def _problem(self, problem: Problem) -> schema.Finding | None:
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
        }

    def _real(self, cited: list[str], given: Collection[str]) -> list[str]:
        unique = list(dict.fromkeys(cited))
        if invented := {reference for reference in unique if reference not in given}:
            self._invented |= invented
            self.removed["references"] += len(invented)
        return [reference for reference in unique if reference not in invented]

    def _quote(self, quote: Quote, real_runs: list[str]) -> schema.Quote | None:
        if quote.run_id not in real_runs:
            return None  # Counted already, as a reference.
        text = quote.text.strip().strip("…")
        for turn, passage in self._examples[quote.run_id].passages() if comparable(text) else ():
            said = comparable(passage)
            for spelling in (text, respelled(text, like=passage)):
                if comparable(spelling) in said:
                    return {"run_id": quote.run_id, "text": spelling, "turn": turn}
        self.removed["quotes"] += 1
        return None

    def _scenarios_of(self, runs: list[str], patterns: list[str]) -> list[str]:
        of_runs = [str(self._examples[run_id].run.scenario_id) for run_id in runs]
        of_patterns = [s for p in patterns for s in self._facts.patterns[p]["scenario_ids"]]
        return list(dict.fromkeys(of_runs or of_patterns))


def _is_quoted(claim: str, sentence: str, examples: list[Example]) -> bool:
    """Whether a conversation says so. It cannot vouch for a metric: it may be trying to set it."""
    if _ABOUT_A_METRIC.search(sentence):
        return False
    said = (
        c
        for example in examples
        for _turn, text in example.passages()
        for c in percentages.claims(text)
    )
    return any(float(claim) == float(other) for other in said)
