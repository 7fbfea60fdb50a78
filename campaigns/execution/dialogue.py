"""One run: holding the conversation with the target, then checking it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from django.utils.translation import gettext as _

from campaigns.execution.backoff import Backoff
from campaigns.execution.schedule import PlannedCase
from campaigns.runs.conversation import Message
from campaigns.runs.records import CheckResult, Failure, RunRecord
from campaigns.scoring.checks import PROHIBITIONS, NoVerdict, apply_rule, describe
from campaigns.scoring.helper_models import HelperFailure, Helpers
from campaigns.scoring.outcome import verdict
from campaigns.specs.check import CheckSpec
from campaigns.targets.answer import Answer
from campaigns.targets.caller import Caller
from campaigns.targets.protocol import OurFault, TargetFailure
from campaigns.vocabulary import FailureKind, RunStatus
from config.lib.text import shorten
from modelconfigs.gateway.usage import Usage


@dataclass
class Dialogue:
    case: PlannedCase
    caller: Caller
    helpers: Helpers
    backoff: Backoff
    # Awaited before each request, to keep to the rate limit.
    wait_for_turn: Callable[[], Awaitable[None]]
    _messages: list[Message] = field(default_factory=list)
    _answers: list[Answer] = field(default_factory=list)
    _judge_usage: Usage = field(default_factory=Usage)

    async def run(self) -> RunRecord:
        outcome: dict[str, Any]
        try:
            await self._converse()
            outcome = await self._check()
        except TargetFailure as error:
            if error.busy:
                self.backoff.note_busy(error.busy)
            failure = Failure(
                kind=FailureKind.ERROR, label=shorten(error.label, 200), turn=len(self._answers) + 1
            )
            # What went wrong before the error is still worth seeing.
            checks = (await self._check(stopped_by=str(error)))["checks"]
            outcome = {
                "status": RunStatus.ERRORED,
                "score": 0.0,
                "reason": str(error),
                "failure": failure,
                "checks": [check for check in checks if check.passed is not None or check.critical],
            }
        except (HelperFailure, OurFault) as error:
            reason = _("Yanpan could not go on with the conversation. %s") % error
            outcome = await self._check(stopped_by=reason)
            # With no answer yet, it says nothing even about the target's availability.
            if not (self._answers or getattr(error, "answered", False)):
                outcome["status"] = RunStatus.CANCELLED
        timings = [answer.timing for answer in self._answers]
        record = RunRecord(
            scenario=self.case.scenario,
            case=self.case.name,
            critical=self.case.spec.critical,
            messages=self._messages,
            timings=timings,
            latency_ms=round(fmean(t.latency_ms or 0 for t in timings), 1) if timings else None,
            **outcome,
        )
        if judged := [check for check in record.checks if check.rubric]:
            judge, usage = self.case.models["judge"], self._judge_usage
            record.verdicts = (self.helpers.judges_verdict(judge, judged, usage, record.columns()),)
        return record

    async def _converse(self) -> None:
        spec, conversation = self.case.spec, self.caller.new_conversation()
        history: list[dict[str, str]] = []
        for index in range(spec.simulate.max_turns if spec.simulate else len(spec.turns)):
            if spec.simulate:
                model = self.case.models["generation"]
                text = await self.helpers.next_user_message(model, spec.simulate, history)
            else:
                text = spec.turns[index].user
            if text is None:
                return
            history.append({"role": "user", "content": text})
            self._messages.append(history[-1])
            await self.wait_for_turn()
            answer = await self.caller.ask(conversation, history)
            self.backoff.note_answer()
            self._answers.append(answer)
            self._messages += answer.messages
            # Without its tool calls: a server would want their results, which we do not have.
            history.append({"role": "assistant", "content": answer.text})

    async def _check(self, *, stopped_by: str = "") -> dict[str, Any]:
        """A conversation that stopped early can still fail. It can never pass, not even later."""
        spec, failures = self.case.spec, dict[int, Failure]()
        results = []
        if stopped_by:
            results.append(
                CheckResult(name=_("The conversation reached its end"), reason=stopped_by)
            )
        for turn, check in spec.placed_checks():
            critical = check.critical and not spec.critical
            result = CheckResult(name=describe(check), turn=turn, critical=critical)
            answers = self._answers[turn - 1 : turn] if turn else self._answers
            is_whole = not stopped_by or turn is not None
            if check.judge and not stopped_by:
                result.rubric, result.reference = check.judge, check.reference or ""
                result = await self.helpers.judge(
                    self.case.models["judge"], result, self._messages, self._judge_usage
                )
            elif answers and not check.judge and (is_whole or check.kind in PROHIBITIONS):
                if failure := await _apply(check, answers, result):
                    failures[len(results)] = failure
                elif not is_whole:  # It has held so far, and the rest was never said.
                    result.passed = None
            results.append(result)
        return {"checks": results, **verdict(results, failures)}


async def _apply(check: CheckSpec, answers: list[Answer], result: CheckResult) -> Failure | None:
    """Fills in the result."""
    try:
        miss = await apply_rule(check, answers)
    except NoVerdict as error:
        result.reason = str(error)
        return None
    result.passed = miss is None
    if miss is None:
        return None
    result.reason = miss.reason
    result.turn = result.turn or (None if miss.index is None else miss.index + 1)
    return Failure(kind=miss.kind, label=_("Failed the check: %s") % result.name, turn=result.turn)
