"""Asking the model many questions at once, and keeping each answer that was paid for."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from pydantic import BaseModel

from analysis.calls.failure import AnalysisFailure
from analysis.calls.prompt import Prompt
from modelconfigs.gateway.failures import Kind, ModelFailure
from modelconfigs.gateway.schemas import Schema
from modelconfigs.gateway.usage import Usage
from modelconfigs.models import ModelConfig

if TYPE_CHECKING:
    from modelconfigs.gateway.client import Gateway

# How often a wait for the model is broken off to see whether the job is still ours.
CHECK_SECONDS = 0.5
# No other question would fare better after one of these.
FATAL = (
    *(Kind.BAD_KEY, Kind.STORED_KEY, Kind.NO_BALANCE, Kind.QUOTA, Kind.DISABLED),
    *(Kind.UNREACHABLE, Kind.ADDRESS, Kind.REDIRECT, Kind.NOT_FOUND),
)
# After so many questions in a row with no answer, the rest of the step is not asked.
LOST_IN_A_ROW = 8


class Ledger(Protocol):
    """Where an attempt's progress and paid work are kept."""

    usage: Usage

    def recall(self, fingerprint: str) -> Any: ...
    def keep(self, fingerprint: str, checked: Any) -> None: ...
    def progress(self, step: str, done: int, total: int, *writes: Callable[[], object]) -> None: ...
    def raise_if_stopped(self) -> None: ...


@dataclass(frozen=True)
class Question:
    prompt: Prompt
    shape: type[BaseModel]
    schema: Schema
    on_answer: Callable[[Any], None]
    # Gives what to ask in its place, if anything. It may raise AnalysisFailure.
    on_failure: Callable[[ModelFailure], Iterable["Question"]]


@dataclass
class Session:
    config: ModelConfig
    ledger: Ledger
    _gateway: "Gateway"
    _loop: asyncio.Runner

    def ask_all(self, questions: Iterable[Question]) -> None:
        """The event loop runs only while we wait, so the callbacks may use the database."""
        waiting, lost = list(questions)[::-1], 0
        running: dict[asyncio.Task[Any], Question] = {}
        failure: AnalysisFailure | None = None
        # After a failure nothing new starts, but answers on their way are paid for and are kept.
        while True:
            may_start = not failure and lost < LOST_IN_A_ROW
            while waiting and may_start and len(running) < self.config.concurrency:
                running[self._start(waiting[-1])] = waiting[-1]
                waiting.pop()
            if not running:
                break
            for task in self._next_done(set(running)):
                question = running.pop(task)
                try:
                    instead = _settle(question, task)
                except AnalysisFailure as error:
                    failure = failure or error
                else:
                    waiting += instead[::-1] if instead else ()
                    lost = 0 if instead is None else lost + (not instead)
        if failure:
            raise failure

    def _start(self, question: Question) -> asyncio.Task[Any]:
        return self._loop.get_loop().create_task(
            self._gateway.ask_json(
                question.prompt.messages,
                shape=question.shape,
                schema=question.schema,
                usage=self.ledger.usage,
            )
        )

    def _next_done(self, tasks: set[asyncio.Task[Any]]) -> set[asyncio.Task[Any]]:
        while True:
            self.ledger.raise_if_stopped()
            waiting = asyncio.wait(
                tasks, timeout=CHECK_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            if done := self._loop.run(waiting)[0]:
                return done


def _settle(question: Question, task: asyncio.Task[Any]) -> list[Question] | None:
    """None for an answer. Otherwise what to ask instead."""
    try:
        answer = task.result()
    except ModelFailure as failure:
        instead = list(question.on_failure(failure))
        if failure.kind in FATAL:
            raise AnalysisFailure(failure.kind, failure.detail) from None
        return instead
    question.on_answer(answer)
    return None


@contextmanager
def open_session(config: ModelConfig, ledger: Ledger) -> Iterator[Session]:
    from modelconfigs.gateway.client import Gateway  # The SDK is slow to import.

    async def close() -> None:
        abandoned = asyncio.all_tasks() - {asyncio.current_task()}
        for task in abandoned:
            task.cancel()
        await asyncio.gather(*abandoned, return_exceptions=True)
        await gateway.aclose()

    with asyncio.Runner() as loop:
        try:
            gateway = Gateway(config)
        except ModelFailure as failure:
            raise AnalysisFailure(failure.kind) from None
        try:
            yield Session(config, ledger, gateway, loop)
        finally:
            loop.run(close())
