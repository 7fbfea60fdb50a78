"""Code checks the model: nothing that it cites is stored unless it was given it."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from analysis import schema
from analysis.calls.answers import Problem
from analysis.calls.prompt import Given
from analysis.diagnosis.counting import Counted
from analysis.figures.check import FigureCheck
from analysis.figures.known import WHOLE, scenario_subject
from analysis.figures.run_mentions import with_run_links
from analysis.models import NOT_THE_AGENTS
from analysis.stages.plan import Plan
from campaigns.text.names import name_key

# Long and unusual enough that finding it in prose is no coincidence.
_DISTINCTIVE_ID = re.compile(r"(?=.*[\d_-])[A-Za-z0-9_-]{4,}")


@dataclass
class Draft:
    """One scenario's checked answer."""

    narrative: str
    problems: list[schema.Finding] = field(default_factory=list)
    removed: dict[str, int] = field(default_factory=dict)
    # Whether the provider refused the full evidence, and got less.
    shortened: bool = False
    given_runs: list[str] = field(default_factory=list)
    mentioned_runs: list[str] = field(default_factory=list)


class Checker:
    """Checks one answer, and counts what it takes out. It never keeps the removed text."""

    def __init__(self, plan: Plan, given: Given, shown: str, scope: str = WHOLE) -> None:
        """`scope` is the subject of the answer as a whole."""
        self._plan, self._facts, self._examples = plan, plan.facts, plan.examples
        self._given, self._shown, self._scope = given, shown, scope
        self._invented: set[str] = set()
        self.removed: Counter[str] = Counter()
        self.mentioned_runs: set[str] = set()

    def problems(self, claimed: list[Problem]) -> list[schema.Finding]:
        """Those that stand. One that tells of a counted problem has its id.

        Call it before checking other text.
        """
        kept = [checked for problem in claimed if (checked := self._problem(problem))]
        if dropped := len(claimed) - len(kept):
            self.removed["problems"] += dropped
        for problem in kept:
            self.check_words(problem)
        return kept

    def check_words(self, problem: schema.Finding) -> None:
        runs = problem["evidence_run_ids"]
        cited = (key for run_id in runs for key in self._examples[run_id].run.pattern_ids)
        patterns = [key for key in (*problem["pattern_ids"], *cited) if key in self._facts.patterns]
        about = [self._scope] if self._scope != WHOLE else []
        about += [problem["id"]] if "id" in problem else patterns
        if len(problem["scenario_ids"]) == 1:
            about.append(scenario_subject(problem["scenario_ids"][0]))
        for key in ("title", "description"):
            problem[key] = self.prose(problem[key], about or [WHOLE], runs)
        labels = (self._facts.patterns[key]["label"] for key in patterns)
        problem["title"] = problem["title"] or next(labels, _("Untitled problem"))

    def prose(
        self,
        text: str,
        about: Collection[str] = (),
        cited: Collection[str] | None = None,
        *,
        is_advice: bool = False,
    ) -> str:
        """Without each sentence that has a false figure, or a run that the model was not given."""
        runs = sorted(self._given.runs) if cited is None else cited
        said = (text for key in runs for text in self._examples[key].said())
        check, kept = FigureCheck(self._plan.known_figures, said), []
        text = self._without_invented_ids(text)
        text, _ids = with_run_links(text, self._given.runs, self._shown)
        for sentence, false in check.false_figures(
            text, about or [self._scope], is_advice=is_advice
        ):
            mentioned = with_run_links(sentence, self._given.runs, self._shown)[1]
            if false or not mentioned <= self._given.runs:
                self.removed["sentences"] += 1
                kept += ["\n"] * sentence.count("\n")
            else:
                self.mentioned_runs |= mentioned
                kept.append(sentence)
        return re.sub(r"\s*\n\s*", "\n", "".join(kept)).strip()

    def _without_invented_ids(self, text: str) -> str:
        for invented in self._invented:
            if _DISTINCTIVE_ID.fullmatch(invented) and invented not in self._shown:
                text = re.sub(rf"(?<![A-Za-z0-9]){invented}(?![A-Za-z0-9])", "…", text)
        return text

    def _problem(self, problem: Problem) -> schema.Finding | None:
        cited_runs = [*problem.evidence_run_ids, *(quote.run_id for quote in problem.quotes)]
        runs = self._real(cited_runs, self._given.runs)
        scenarios = self._real(problem.scenario_ids, self._given.scenarios)
        patterns = self._real(problem.pattern_ids, self._given.patterns)
        quoted = [
            self._examples[q.run_id].quote(q.text) for q in problem.quotes if q.run_id in runs
        ]
        if invented := quoted.count(None):
            self.removed["quotes"] += invented
        if cited_runs and not runs:
            return None
        if (problem.scenario_ids or problem.pattern_ids) and not (runs or scenarios or patterns):
            return None
        finding: schema.Finding = {
            "severity": problem.severity,
            "title": problem.title,
            "description": problem.description,
            "scenario_ids": scenarios or self._scenarios_of(runs, patterns),
            "evidence_run_ids": runs,
            "quotes": list(filter(None, quoted)),
            "pattern_ids": patterns,
        }
        if counted := self._counted(problem, runs):
            finding["id"] = counted.id
        elif runs and not patterns and problem.blamed_on in NOT_THE_AGENTS:
            # It may excuse the runs that it saw, and no pattern's.
            finding["fault"] = problem.blamed_on
        return finding

    def _counted(self, problem: Problem, runs: list[str]) -> Counted | None:
        """By its id, else by its title, else by holding most of the runs that are cited."""
        problems, title = self._plan.diagnosed.problems, name_key(problem.title)

        def likeness(counted: Counted) -> tuple[bool, bool, int]:
            shared = len(set(runs).intersection(counted.run_ids))
            has_title = name_key(counted.finding["title"]) == title
            return counted.id == problem.problem_id, has_title, shared * (2 * shared > len(runs))

        best = max(problems, key=likeness, default=None)
        return best if best and any(likeness(best)) else None

    def _real(self, cited: list[str], given: Collection[str]) -> list[str]:
        unique = list(dict.fromkeys(cited))
        if invented := {reference for reference in unique if reference not in given}:
            self._invented |= invented
            self.removed["references"] += len(invented)
        return [reference for reference in unique if reference not in invented]

    def _scenarios_of(self, runs: list[str], patterns: list[str]) -> list[str]:
        of_runs = [str(self._examples[run_id].run.scenario_id) for run_id in runs]
        of_patterns = [s for p in patterns for s in self._facts.patterns[p]["scenario_ids"]]
        return list(dict.fromkeys(of_runs or of_patterns))
