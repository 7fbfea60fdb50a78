"""The two stages: a call for each scenario in parallel, then one for the whole campaign."""

import asyncio
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel

from analysis.builtin.prose import paragraph, pass_rate
from analysis.stages.answers import OverallAnswer, ScenarioAnswer, answer_schema
from analysis.stages.findings import coverage
from analysis.stages.outcome import AnalysisFailure, Outcome
from analysis.stages.plan import Plan
from analysis.stages.prompts import Prompt, Question, overall_question
from analysis.stages.verification import Draft, Given
from campaigns.reporting.gates import critical_faults
from campaigns.reporting.standing import standing
from modelconfigs.gateway.client import Gateway
from modelconfigs.gateway.failures import DATA_FAULTS, Kind, ModelFailure
from modelconfigs.gateway.usage import Usage

Answer = TypeVar("Answer", bound=BaseModel)
Result = TypeVar("Result")

# How often a wait for the model is broken off to see whether the job is still ours.
CHECK_SECONDS = 0.5


class Ledger(Protocol):
    """Where paid work is kept between attempts."""

    usage: Usage

    def recall(self, fingerprints: list[str]) -> dict[str, Draft]: ...
    def keep(self, fingerprint: str, draft: Draft) -> None: ...
    def raise_if_stopped(self) -> None: ...


def analyse(plan: Plan, ledger: Ledger) -> Outcome:
    """The event loop runs only while we wait, so the database is used as in any other job."""
    with asyncio.Runner() as loop:
        try:
            session = _Session(plan, ledger, Gateway(plan.config), loop)
        except ModelFailure as failure:
            raise AnalysisFailure(failure.kind) from None
        try:
            return session.stage_two(session.stage_one())
        finally:
            loop.run(session.close())


@dataclass
class _Session:
    plan: Plan
    ledger: Ledger
    gateway: Gateway
    loop: asyncio.Runner

    def stage_one(self) -> dict[str, Draft]:
        fingerprints = {key: self.plan.fingerprint(key) for key in self.plan.questions}
        paid = self.ledger.recall(list(fingerprints.values()))
        drafts = {key: paid[mark] for key, mark in fingerprints.items() if mark in paid}
        waiting = [key for key in reversed(fingerprints) if key not in drafts]
        running: dict[asyncio.Task[Any], str] = {}
        failure = None
        # After a failure nothing new starts, but answers on their way are paid for and are kept.
        while running or (waiting and not failure):
            while waiting and not failure and len(running) < self.plan.config.concurrency:
                key = waiting.pop()
                running[self._start(self.plan.questions[key], ScenarioAnswer)] = key
            for task in self._next_done(set(running)):
                key = running.pop(task)
                try:
                    drafts[key] = self._draft(self.plan.questions[key], *task.result())
                except ModelFailure as error:
                    name = self.plan.facts.scenario_names[key]
                    failure = failure or AnalysisFailure(error.kind, error.detail, scenario=name)
                else:
                    self.ledger.keep(fingerprints[key], drafts[key])
        if failure:
            raise failure
        return drafts

    def stage_two(self, drafts: dict[str, Draft]) -> Outcome:
        facts = self.plan.facts
        question = overall_question(facts, drafts, self.plan.config)
        try:
            prompt, answer = self._next_done({self._start(question, OverallAnswer)}).pop().result()
        except ModelFailure as error:
            raise AnalysisFailure(error.kind, error.detail) from None
        earlier = [question.prompt.given for question in self.plan.questions.values()]
        checker = self.plan.checker(prompt, Given.in_all([prompt.given, *earlier]))
        problems = checker.problems(answer.problems)
        overall = checker.findings(answer.overall, prompt.given.scenarios)
        removed = sum((Counter(draft.removed) for draft in drafts.values()), checker.removed)
        return Outcome(
            overall=overall or pass_rate(facts.report["summary"]),
            problems=problems,
            narratives={key: drafts[key].narrative for key in facts.scenario_names},
            suggestions=[
                (s.priority, checker.without_invented_ids(s.text)) for s in answer.suggestions
            ],
            coverage=coverage(problems, facts, checker.pattern_of),
            standing=paragraph(
                [standing(facts.report), *critical_faults(facts.report["critical"])]
            ),
            removed=dict(removed),
            left_out=[key for key in facts.scenario_names if key not in prompt.given.scenarios],
            shortened=[key for key in facts.scenario_names if drafts[key].shortened],
        )

    async def close(self) -> None:
        abandoned = asyncio.all_tasks() - {asyncio.current_task()}
        for task in abandoned:
            task.cancel()
        await asyncio.gather(*abandoned, return_exceptions=True)
        await self.gateway.aclose()

    def _draft(self, question: Question, prompt: Prompt, answer: ScenarioAnswer) -> Draft:
        checker = self.plan.checker(prompt, prompt.given)
        problems = checker.problems(answer.problems)
        [scenario_id] = prompt.given.scenarios
        # If no sentence is left, the figures speak for themselves.
        narrative = checker.findings(answer.narrative, [scenario_id]) or pass_rate(
            self.plan.facts.by_id[scenario_id]
        )
        return Draft(narrative, problems, dict(checker.removed), prompt is not question.prompt)

    def _start(
        self, question: Question, shape: type[Answer]
    ) -> asyncio.Task[tuple[Prompt, Answer]]:
        async def ask(prompt: Prompt) -> tuple[Prompt, Answer]:
            schema = answer_schema(shape, **asdict(prompt.given))
            return prompt, await self.gateway.ask_json(
                prompt.messages, shape=shape, schema=schema, usage=self.ledger.usage
            )

        async def ask_with_retry() -> tuple[Prompt, Answer]:
            try:
                return await ask(question.prompt)
            except ModelFailure as failure:
                if failure.kind not in DATA_FAULTS:
                    raise
                filtered = failure.kind == Kind.FILTERED
            return await ask(question.after_filter if filtered else question.after_overflow)

        return self.loop.get_loop().create_task(ask_with_retry())

    def _next_done(self, tasks: set[asyncio.Task[Result]]) -> set[asyncio.Task[Result]]:
        while True:
            self.ledger.raise_if_stopped()
            waiting = asyncio.wait(
                tasks, timeout=CHECK_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            if done := self.loop.run(waiting)[0]:
                return done
