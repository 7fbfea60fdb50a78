"""What comes before the two stages: choosing runs, reading, grouping, assigning and counting."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from analysis.builtin.analyst import pattern_problem
from analysis.calls.failure import AnalysisFailure
from analysis.calls.prompt import Prompt
from analysis.calls.session import Session
from analysis.diagnosis.counting import CITED_RUNS, Counted, Counting, rate_among
from analysis.diagnosis.grouping import Cause, Grouper
from analysis.diagnosis.reading import Reader
from analysis.inputs.examples import Example, load_examples
from analysis.inputs.facts import Facts
from analysis.inputs.sampling import choose
from analysis.inputs.signals import Signals
from analysis.models import Diagnosis, Fault, Occurrence, Problem
from analysis.models.analysis import findings_of
from analysis.problems.attachment import Claim, match
from analysis.schema import Reading, Topic
from campaigns.vocabulary import FailureKind
from modelconfigs.gateway.failures import Kind
from modelconfigs.models import ModelConfig

ERROR_PATTERNS = 4
# With more of the sample than this unanswered, there is no estimate.
LOST_SHARE = 0.02


@dataclass
class Diagnosed:
    """What the two stages build on. For a quick analysis it is empty."""

    problems: list[Counted] = field(default_factory=list)
    # Those that turned out to be problems which people have dismissed.
    dismissed: list[Counted] = field(default_factory=list)
    examples: dict[str, Example] = field(default_factory=dict)
    diagnoses: dict[str, Diagnosis] = field(default_factory=dict)
    # Whether the failures have causes. If not, the stages work from patterns.
    has_causes: bool = False
    left_over: list[str] = field(default_factory=list)
    reading: Reading | None = None
    signals: Signals | None = None
    topics: list[Topic] = field(default_factory=list)
    invented_quotes: int = 0

    def reading_with(self, cited: Collection[str]) -> Reading | None:
        """The stages may name further problems, in runs that were left over."""
        if self.reading is None:
            return None
        placed = set(self.left_over).intersection(cited)
        return self.reading | {
            "left_over": self.reading["left_over"] - len(placed),
            "assigned": self.reading["assigned"] + len(placed - self.diagnoses.keys()),
        }


class Inquiry:
    """Nothing is sent before `run`, so it also serves to size up an analysis."""

    def __init__(self, facts: Facts, config: ModelConfig, most_read: int) -> None:
        self._facts = facts
        self._failures, self._chats = failures, chats = choose(facts, most_read)
        to_read = [*failures.to_read, *chats.drawn, *chats.flagged]
        self._examples = load_examples(facts.campaign, [*to_read, *failures.to_assign])
        self.reader = Reader([self._examples[key] for key in to_read], config)
        self._of_failures, self._of_chats = (
            Grouper(facts, config, self._examples, self.reader.diagnoses, step=step)
            for step in ("group", "propose")
        )

    def prompts(self) -> list[Prompt]:
        """Those after the reading are stand-ins of about the right size."""
        steps = (
            (self._of_failures, self._failures.to_read, "group"),
            (self._of_failures, self._failures.to_assign, "assign"),
            (self._of_chats, [*self._chats.drawn, *self._chats.flagged], "propose"),
        )
        later = [
            grouper.prompt(keys, step)
            for grouper, run_ids, step in steps
            for keys in grouper.batches(self._telling(run_ids), step)
        ]
        return [*self.reader.prompts(), *later]

    def run(self, session: Session) -> Diagnosed:
        self.reader.read(session)
        failures, chats, diagnoses = self._failures, self._chats, self.reader.diagnoses
        self._of_failures.group(session, self._telling(failures.to_read))
        self._of_failures.assign(session, self._telling(failures.to_assign))
        drawn, flagged = (
            [k for k in keys if k in diagnoses] for keys in (chats.drawn, chats.flagged)
        )
        self._of_chats.group(session, [*drawn, *flagged])
        faulty = [key for key in (*drawn, *flagged) if diagnoses[key].fault != Fault.NONE]
        if faulty and not self._of_chats.causes:  # No pattern could stand in for them.
            raise AnalysisFailure(Kind.INVALID, _("the faults that it read were not grouped"))
        if self._of_failures.causes:
            self._of_failures.name_the_harmful(failures.to_read)
        self._of_chats.name_the_harmful(faulty)

        # A run with neither a reason nor a conversation can only be left over.
        chosen = [*failures.to_read, *failures.to_assign]
        examined = self._of_failures.examined | (set(chosen) - set(self._telling(chosen)))
        unassigned = len(set(failures.to_assign) - examined) if self._of_failures.causes else 0
        # Without the drawn runs that were assigned, those that were read are no random sample.
        is_random = len(chosen) < failures.total and unassigned <= LOST_SHARE * len(
            failures.to_assign
        )
        problems = self._counted(
            self._of_failures, failures.total, examined, failures.drawn if is_random else []
        )
        placed = {key for problem in problems for key in problem.run_ids}
        has_causes = bool(problems) or not failures.total
        problems += self._of_patterns(problems) if has_causes else []
        problems += self._counted(self._of_chats, chats.total, self._of_chats.examined, drawn)
        problems += [] if chats.total else self._still_unjudged()
        match(self._facts.campaign, [problem.claim for problem in problems])
        dismissed = [p for p in problems if p.claim.problem and p.claim.problem.is_dismissed]
        read = [key for key in failures.to_read if key in diagnoses]
        left_over = [
            key for key in chosen if key not in placed and (key in examined or key in read)
        ]
        return Diagnosed(
            problems=[problem for problem in problems if problem not in dismissed],
            dismissed=dismissed,
            examples=self._examples,
            diagnoses=diagnoses,
            has_causes=has_causes,
            left_over=left_over,
            reading={
                "failures": failures.total,
                "read": len(read),
                "assigned": len(placed.difference(read)),
                "left_over": len(left_over),
                "not_examined": failures.total - len(placed) - len(left_over),
                "unscored": chats.total,
                "read_at_random": len(drawn),
                "read_flagged": len(flagged),
                "could_not_read": self.reader.total - len(diagnoses),
                "could_not_assign": unassigned,
                "faulty_left_over": len(set(faulty).difference(*(p.run_ids for p in problems))),
                "cut": sum(found.is_cut for found in diagnoses.values()),
            },
            signals=chats.signals,
            topics=self._topics(drawn),
            invented_quotes=self.reader.invented_quotes,
        )

    def _telling(self, run_ids: list[str]) -> list[str]:
        runs = (self._examples[key].run for key in run_ids)
        return [str(run.pk) for run in runs if run.reason.strip() or run.turns.all()]

    def _counted(
        self, grouper: Grouper, total: int, examined: set[str], drawn: list[str]
    ) -> list[Counted]:
        has_verdicts = grouper is self._of_failures
        sample = [key for key in drawn if key in examined]
        counting = Counting(
            self._facts,
            self._examples,
            self.reader.diagnoses,
            total,
            examined,
            sample,
            has_verdicts,
        )
        found = [counting.count(cause) for cause in grouper.causes]
        for problem in found if not has_verdicts else ():
            problem.finding["id"] += "u"  # Both kinds of run may show one known problem.
        return sorted(found, key=lambda problem: -len(problem.run_ids))

    def _of_patterns(self, causes: list[Counted]) -> list[Counted]:
        """Errors, which nobody reads, and critical failures, which must not go unnamed."""
        facts = self._facts
        named = {key for problem in causes for key in problem.finding["pattern_ids"]}
        patterns = [p for key, p in facts.patterns.items() if key not in facts.dismissed_patterns]
        errors = [p for p in patterns if p["kind"] == FailureKind.ERROR][:ERROR_PATTERNS]
        critical = [
            p for p in patterns if p["harmful"] and p["id"] not in named and p not in errors
        ]
        found = []
        for pattern in (*critical, *errors):
            finding = pattern_problem(facts, pattern)
            finding["id"] = f"of-{pattern['id']}"
            self._examples |= load_examples(facts.campaign, finding["evidence_run_ids"])
            claim = Claim.of(finding, facts.campaign, facts.mixed_patterns)
            by_scenario = {key: entry["count"] for key, entry in facts.places_of(pattern)}
            found.append(Counted(finding, claim, Counter(by_scenario)))
        return found

    def _still_unjudged(self) -> list[Counted]:
        """Problems read earlier in runs that a rubric for another problem has since judged."""
        campaign, found = self._facts.campaign, []
        rows = Occurrence.objects.filter(checkup__campaign=campaign, is_observed=True).standing()
        by_problem: dict[Problem, list[str]] = defaultdict(list)
        for row in rows.filter(checkup__problem__rubric="").select_related("checkup__problem"):
            by_problem[row.checkup.problem].append(str(row.run_id))
        earlier = {finding["id"]: finding for finding in findings_of(campaign)}
        for problem, run_ids in by_problem.items():
            self._examples |= load_examples(campaign, run_ids)
            read = {
                str(one.run_id): one
                for one in Diagnosis.objects.filter(run__in=[*map(int, run_ids)])
            }
            cause = Cause(f"{problem.key}u", problem.title, problem.description, run_ids=run_ids)
            cause.fault, cause.known = problem.fault, problem
            counted = Counting(self._facts, self._examples, read, 0, (), (), False).count(cause)
            if problem.key in earlier and (rate := earlier[problem.key].get("rate")):
                counted.finding["rate"] = rate
            found.append(counted)
        return found

    def _topics(self, drawn: list[str]) -> list[Topic]:
        sample = [key for key in drawn if key in self._of_chats.examined]
        topics: list[Topic] = [
            {
                "title": title,
                "rate": rate_among(sample, run_ids, self._chats.total),
                "run_ids": run_ids[:CITED_RUNS],
            }
            for title, run_ids in self._of_chats.topics.items()
            if set(run_ids).intersection(sample)
        ]
        return sorted(topics, key=lambda topic: -topic["rate"]["runs"])
