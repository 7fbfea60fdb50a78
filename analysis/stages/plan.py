"""What the two stages have to go on, ready to be sent or only measured."""

from collections import Counter, defaultdict
from datetime import datetime
from functools import cached_property

from analysis.diagnosis.counting import Counted
from analysis.diagnosis.inquiry import Diagnosed
from analysis.figures.known import KnownFigures, scenario_subject
from analysis.figures.mentions import Kind
from analysis.inputs.examples import Example, load_examples
from analysis.inputs.facts import Facts
from analysis.stages import selection
from campaigns.reporting.schema import Shift
from modelconfigs.models import ModelConfig

# Whole conversations in a scenario's prompt: with patterns only, and beside diagnoses.
MOST_CONVERSATIONS, MOST_LEFT_OVER = 12, 3


class Plan:
    def __init__(self, facts: Facts, config: ModelConfig, diagnosed: Diagnosed) -> None:
        self.facts, self.config, self.diagnosed = facts, config, diagnosed
        self.examples = dict(diagnosed.examples)
        self.most_conversations = MOST_LEFT_OVER if diagnosed.has_causes else MOST_CONVERSATIONS
        # By scenario, the failures that no problem accounts for yet.
        self.unexplained: dict[str, list[Example]] = defaultdict(list)
        if diagnosed.has_causes:
            for example in (self.examples[key] for key in diagnosed.left_over):
                self.unexplained[str(example.run.scenario_id)].append(example)
        else:
            ids = [key for s in facts.scenario_names for key in selection.candidates(facts, s)]
            self.examples |= load_examples(facts.campaign, ids)
            for key in facts.scenario_names:
                self.unexplained[key] = selection.choose(facts, key, self.examples)

    def runs_within(self, problem: Counted, shift: Shift) -> int | None:
        """How many of the problem's runs fell in the shift. None where they are not all loaded."""
        if not all(key in self.examples for key in problem.run_ids):
            return None
        start = datetime.fromisoformat(shift["at"])
        end = datetime.fromisoformat(shift["until"]) if shift["until"] else None
        return sum(
            (at := run.started_at) is not None and start <= at and (not end or at < end)
            for run in (self.examples[key].run for key in problem.run_ids)
            if shift["scenario_id"] in (None, str(run.scenario_id))
        )

    def variants_of(self, problem: Counted) -> dict[str, int]:
        runs = (self.examples[key].run for key in problem.run_ids if key in self.examples)
        is_whole = self.facts.report["variants"] and "fault" in problem.finding
        return dict(Counter(run.variant for run in runs)) if is_whole else {}

    @cached_property
    def known_figures(self) -> KnownFigures:
        """A problem's subject is its id."""
        facts, known = self.facts, KnownFigures()
        known.add_report(facts.report, facts.breakdown)
        if reading := self.diagnosed.reading:
            chats = reading["read_at_random"], reading["read_at_random"] + reading["read_flagged"]
            counts = [reading["read"]]
            known.add(Kind.COUNT, known.wholes, read=[n for n in (*counts, *chats) if n])
        for signal in self.diagnosed.signals.entries() if self.diagnosed.signals else ():
            known.add_cause(subject := f"signal:{signal['label']}", signal["label"])
            known.add(Kind.COUNT, [subject], affected=signal["count"])
            known.add(Kind.RATE, [subject], share=signal["share"])
        for problem in self.diagnosed.problems:
            self._add_problem(known, problem)
        blamed: dict[str, set[str]] = defaultdict(set)
        for problem in self.diagnosed.problems:
            blamed[problem.finding.get("fault", "")].update(problem.run_ids)
        known.add(Kind.COUNT, known.wholes, blamed=[len(runs) for f, runs in blamed.items() if f])
        return known

    def _add_problem(self, known: KnownFigures, problem: Counted) -> None:
        facts, finding, about = self.facts, problem.finding, [problem.id]
        known.add_cause(problem.id, finding["title"])
        known.add(
            Kind.COUNT,
            about,
            affected=[
                len(problem.run_ids),
                *filter(None, (self.runs_within(problem, s) for s in facts.report["shifts"])),
            ],
            read=finding.get("read_runs"),
            scenarios=len(problem.by_scenario),
        )
        for key, count in problem.by_scenario.items():
            known.add(Kind.COUNT, [*about, scenario_subject(key)], affected=count)
        for name, count in self.variants_of(problem).items():
            known.add(Kind.COUNT, [*about, f"variant:{name}"], affected=count)
        known.add_sampled(problem.id, finding, facts.report["summary"])
        if not ("estimate" in finding or problem.claim.observed):
            known.add_share(about, len(problem.run_ids), facts.report["summary"])
            for key, count in problem.by_scenario.items():
                known.add_share([*about, scenario_subject(key)], count, facts.by_id[key])
