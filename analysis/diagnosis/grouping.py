"""A model groups the diagnoses by cause, and then assigns the failures that it did not read."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from analysis.calls.answers import Group, GroupAnswer, group_schema
from analysis.calls.prompt import Prompt, prompt_room, tokens_of
from analysis.calls.session import Question, Session
from analysis.inputs.examples import Example
from analysis.inputs.facts import Facts
from analysis.inputs.transcripts import Json, brief, without_empty
from analysis.models import Diagnosis, Fault, Problem
from analysis.problems.attachment import may_be
from campaigns.text.names import name_key
from config.lib.text import one_line, shorten
from modelconfigs.gateway.failures import DATA_FAULTS, Kind, ModelFailure
from modelconfigs.models import ModelConfig

GROUPED_AT_ONCE, ASSIGNED_AT_ONCE = 120, 60
KNOWN_PROBLEMS = 40
BRIEF_CHARACTERS = 300
SHOWN_CAUSES = 3


@dataclass
class Cause:
    """The runs that a model says went wrong in one way."""

    id: str
    title: str
    description: str = ""
    rubric: str = ""
    # Empty if none of its runs was read.
    fault: str = ""
    known: Problem | None = None
    # For a run that failed several checks, those that show this cause.
    pattern_ids: set[str] = field(default_factory=set)
    run_ids: list[str] = field(default_factory=list)


class Grouper:
    def __init__(
        self,
        facts: Facts,
        config: ModelConfig,
        examples: Mapping[str, Example],
        diagnoses: Mapping[str, Diagnosis],
        *,
        step: str,
    ) -> None:
        """`step` is "group" for failures, and "propose" for conversations with no verdict."""
        self._facts, self._config, self._step = facts, config, step
        self._examples, self._diagnoses = examples, diagnoses
        problems = Problem.objects.filter(agent=facts.campaign.agent_id, merged_into=None)
        latest = problems.filter(checkups__is_reported=True).distinct().order_by("-pk")
        self._known = {problem.key: problem for problem in latest[:KNOWN_PROBLEMS]}
        self.causes: list[Cause] = []
        self.topics: dict[str, list[str]] = defaultdict(list)
        # The runs about which the model has answered, if only with "none of these".
        self.examined: set[str] = set()

    def group(self, session: Session, run_ids: list[str]) -> None:
        """One batch after another, since each must see the groups of those before it."""
        if self._step == "group":
            faultless = {k for k in run_ids if k in self._diagnoses and not self._fault_of(k)}
            self.examined |= faultless
            run_ids = [key for key in run_ids if key not in faultless]
        for number, keys in enumerate(batches := self.batches(run_ids, self._step)):
            session.ledger.progress("group", number, len(batches))
            self._ask(session, [keys], self._step)

    def assign(self, session: Session, run_ids: list[str]) -> None:
        def tell() -> None:
            session.ledger.progress("assign", len(self.examined & set(run_ids)), len(run_ids))

        if self.causes and run_ids:
            tell()
            self._ask(session, self.batches(run_ids, "assign"), "assign", tell)

    def batches(self, run_ids: list[str], step: str) -> list[list[str]]:
        """A third of the room is left for the instructions and the problems."""
        most = min(
            ASSIGNED_AT_ONCE if step == "assign" else GROUPED_AT_ONCE,
            self._config.answer_tokens // 30,
        )
        room, used = prompt_room(self._config) * 2 // 3, 0
        batches: list[list[str]] = []
        for key in run_ids:
            size = tokens_of(self._note(key))
            if not batches or len(batches[-1]) >= most or used + size > room:
                batches.append([])
                used = 0
            batches[-1].append(key)
            used += size
        return batches

    def prompt(self, run_ids: list[str], step: str) -> Prompt:
        runs = [self._note(key) for key in run_ids]
        problems = [self._entry(cause) for cause in self.causes]
        if step != "assign":
            taken = {cause.id for cause in self.causes}
            problems += [_known_entry(p) for key, p in self._known.items() if key not in taken]
        topics = without_empty({"topics": list(self.topics)})
        for keys in (None, ("problem_id", "title", "blamed_on")):
            shown = [{k: v for k, v in p.items() if not keys or k in keys} for p in problems]
            prompt = Prompt(step, {"problems": shown, **topics, "runs": runs})
            if prompt.tokens <= prompt_room(self._config):
                break
        return prompt

    def _fault_of(self, key: str) -> str:
        """Empty for a run that was not read, or in which nothing was found."""
        found = self._diagnoses.get(key)
        return found.fault if found and found.fault != Fault.NONE else ""

    def _note(self, key: str) -> Json:
        example, found = self._examples[key], self._diagnoses.get(key)
        characters = min(BRIEF_CHARACTERS, self._config.prompt_tokens // 30)
        note = brief(example, characters)
        if found:
            note = {name: note.get(name) for name in ("run_id", "case")} | {
                "topic": found.topic,
                "reason": shorten(note.get("reason", ""), characters // 2)
                * (self._step == "group"),
                "blamed_on": self._fault_of(key),
                "diagnosis": found.cause if self._fault_of(key) else "",
            }
        if len(patterns := [p for p in example.run.pattern_ids if p in self._facts.patterns]) > 1:
            note["failures"] = [
                {"pattern_id": p, "label": self._facts.patterns[p]["label"]} for p in patterns[:8]
            ]
        return without_empty(note)

    def _entry(self, cause: Cause) -> Json:
        read = [key for key in cause.run_ids if key in self._diagnoses]
        runs = {self._examples[key].run.case_name or key: key for key in reversed(read)}
        return without_empty(
            {
                "problem_id": cause.id,
                "title": cause.title,
                "blamed_on": cause.fault,
                "description": cause.description,
                "cases": [
                    self._examples[key].run.case_name for key in runs.values() if key not in runs
                ][:12],
                "examples": [
                    shorten(self._diagnoses[key].cause, 200)
                    for key in list(runs.values())[:SHOWN_CAUSES]
                ],
            }
        )

    def _ask(
        self,
        session: Session,
        batches: list[list[str]],
        step: str,
        tell: Callable[[], None] = lambda: None,
    ) -> None:
        # Taken in their own order, so that the same answers give the same prompts on a retry.
        answers: dict[tuple[str, ...], Any] = {}

        def questions(keys: list[str], prompt: Prompt) -> Iterator[Question]:
            mark = prompt.fingerprint(self._config)

            def take(checked: Any) -> None:
                answers[tuple(keys)] = checked
                self.examined.update(keys)

            def keep(answer: GroupAnswer) -> None:
                take(checked := _only_given(answer, prompt))
                session.ledger.keep(mark, checked)
                tell()

            def halves(failure: ModelFailure) -> Iterator[Question]:
                if len(keys) > 1 and failure.kind in (*DATA_FAULTS, Kind.TRUNCATED):
                    for half in (keys[: len(keys) // 2], keys[len(keys) // 2 :]):
                        yield from questions(half, self.prompt(half, step))

            if (paid := session.ledger.recall(mark)) is not None:
                take(paid)
            else:
                yield Question(prompt, GroupAnswer, group_schema(prompt.given, step), keep, halves)

        session.ask_all(q for keys in batches for q in questions(keys, self.prompt(keys, step)))
        for keys in sorted(answers):
            answer = GroupAnswer.model_validate(answers[keys])
            self._one_cause_a_failure(answer.groups, keep_first=step != "assign")
            for group in answer.groups:
                self._assign(group) if step == "assign" else self._add(group)
            for topic in answer.topics if step == "propose" else ():
                self.topics[topic.title] += topic.run_ids

    def _one_cause_a_failure(self, groups: list[Group], *, keep_first: bool) -> None:
        """A run with more groups than failures keeps the first, or is left over."""
        places: dict[str, list[Group]] = defaultdict(list)
        for group in groups:
            for key in group.run_ids if keep_first or self._named(group) else ():
                places[key].append(group)
        for key, its_groups in places.items():
            if len(its_groups) > (most := max(len(self._examples[key].run.pattern_ids), 1)):
                for group in its_groups[most if keep_first else 0 :]:
                    group.run_ids.remove(key)

    def name_the_harmful(self, run_ids: list[str]) -> None:
        """A harmful run that no group took is a problem of its own, under its diagnosis."""
        placed = {key for cause in self.causes for key in cause.run_ids}
        for key in run_ids:
            if key not in placed and (found := self._diagnoses.get(key)) and found.is_harmful:
                self._add(Group(title=shorten(found.cause, 100), run_ids=[key]))

    def _named(self, group: Group) -> list[Cause]:
        by_id = [cause for cause in self.causes if cause.id == group.problem_id]
        title = name_key(by_id[0].title if by_id else group.title)
        return by_id + [cause for cause in self.causes if name_key(cause.title) == title]

    def _assign(self, group: Group) -> None:
        """A group that names none of the problems is the model's "none of these"."""
        for cause in self._named(group)[:1]:
            cause.run_ids = list(dict.fromkeys([*cause.run_ids, *group.run_ids]))

    def _add(self, group: Group) -> None:
        """Runs that were blamed on different parties are never one problem."""
        by_fault: dict[str, list[str]] = defaultdict(list)
        for key in group.run_ids:
            if self._fault_of(key) or key not in self._diagnoses:
                by_fault[self._fault_of(key)].append(key)
        unread = by_fault.pop("") if len(by_fault) > 1 and "" in by_fault else []
        known = self._known.get(group.problem_id)
        for fault, keys in sorted(by_fault.items(), key=lambda item: -len(item[1])):
            named = self._named(group)
            cause = next((c for c in named if fault in ("", c.fault) or not c.fault), None)
            if cause is None:
                is_free = (
                    known
                    and may_be(known, fault)
                    and all(other.id != known.key for other in self.causes)
                )
                cause = Cause(
                    id=known.key if known and is_free else f"new{len(self.causes) + 1}",
                    title=group.title
                    or (named[0].title if named else known.title if known else ""),
                    description=group.description,
                    rubric=group.rubric,
                    known=known if is_free else None,
                )
                self.causes.append(cause)
            cause.fault = cause.fault or fault
            cause.pattern_ids.update(group.pattern_ids)
            cause.run_ids = list(dict.fromkeys([*cause.run_ids, *keys, *unread]))
            unread = []


def _known_entry(problem: Problem) -> Json:
    return without_empty(
        {
            "problem_id": problem.key,
            "title": shorten(problem.title, 100),
            "blamed_on": problem.fault,
            "description": shorten(problem.description, 160),
        }
    )


def _only_given(answer: GroupAnswer, prompt: Prompt) -> Json:
    given = prompt.given
    for group in (*answer.groups, *answer.topics):
        group.title = shorten(one_line(group.title), 200)
        group.run_ids = [key for key in dict.fromkeys(group.run_ids) if key in given.runs]
        group.pattern_ids = [key for key in group.pattern_ids if key in given.patterns]
        group.problem_id = group.problem_id if group.problem_id in given.problems else ""
    answer.groups = [g for g in answer.groups if g.run_ids and (g.title or g.problem_id)]
    answer.topics = [topic for topic in answer.topics if topic.run_ids and topic.title]
    return answer.model_dump()
