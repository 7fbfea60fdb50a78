"""A checked report, before its findings are given to the agent's problems."""

from dataclasses import dataclass, field
from typing import Any

from analysis.inputs.signals import Signals
from analysis.problems.attachment import Claim
from analysis.schema import Finding, Reading, Result, Topic


@dataclass(frozen=True)
class Outcome:
    overall: str
    problems: list[Finding]
    narratives: dict[str, str]
    suggestions: list[tuple[int, str]]
    coverage: dict[str, Any]
    # Code's own verdict, which is shown above a model's.
    standing: str = ""
    removed: dict[str, int] = field(default_factory=dict)
    # Scenarios that stage two had no room for, and those whose transcripts were refused.
    left_out: list[str] = field(default_factory=list)
    shortened: list[str] = field(default_factory=list)
    # By a finding's id for now, its runs. Some are of dismissed problems, and have no finding.
    claims: dict[str, Claim] = field(default_factory=dict)
    reading: Reading | None = None
    has_causes: bool = False
    signals: Signals | None = None
    topics: list[Topic] = field(default_factory=list)
    mentioned_runs: set[str] = field(default_factory=set)

    def result(self, problem_ids: list[str]) -> Result:
        suggestions = sorted(self.suggestions, key=lambda suggestion: suggestion[0])
        return {
            "standing": self.standing,
            "overall": self.overall,
            "problems": [
                {**p, "id": key} for p, key in zip(self.problems, problem_ids, strict=True)
            ],
            "scenario_narratives": [
                {"scenario_id": key, "narrative": text} for key, text in self.narratives.items()
            ],
            "suggestions": [{"priority": priority, "text": text} for priority, text in suggestions],
            "signals": self.signals.entries() if self.signals else [],
            "topics": self.topics,
            "mentioned_run_ids": sorted(self.mentioned_runs, key=int),
        }

    def notes(self) -> dict[str, Any]:
        signals = self.signals
        return {
            "removed": {
                k: self.removed.get(k, 0) for k in ("references", "quotes", "sentences", "problems")
            },
            **self.coverage,
            "reading": self.reading,
            "has_causes": self.has_causes,
            "signals": signals and {"searched": signals.searched, "unscored": signals.total},
            "left_out_scenario_ids": self.left_out,
            "shortened_scenario_ids": self.shortened,
        }
