"""One run: holding the conversation with the target, then checking it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from django.utils.translation import gettext as _

from campaigns.conversation import Message
from campaigns.records import CheckResult, Failure, RunRecord
from campaigns.running.checks import RULES, NoVerdict, describe
from campaigns.running.helpers import HelperFailure, Helpers
from campaigns.running.schedule import PlannedCase
from campaigns.running.targets.calling import Answer, Caller, OurFault
from campaigns.running.targets.protocol import TargetFailure
from campaigns.running.verdict import verdict
from campaigns.vocabulary import FailureKind, RunStatus
from config.text import shorten


@dataclass
class Play:
    case: PlannedCase
    caller: Caller
    helpers: Helpers
    # Awaited before each request, to keep to the rate limit.
    wait_for_turn: Callable[[], Awaitable[None]]
    _messages: list[Message] = field(default_factory=list)
    _answers: list[Answer] = field(default_factory=list)

    async def run(self) -> RunRecord:
        outcome: dict[str, Any]
        try:
            await self._converse()
            outcome = await self._check()
        except TargetFailure as error:
            failure = Failure(
                kind=FailureKind.ERROR, label=shorten(error.label, 200), turn=len(self._answers) + 1
            )
            outcome = {
                "status": RunStatus.ERRORED,
                "score": 0.0,
                "reason": str(error),
                "failure": failure,
            }
            # What went wrong before the error is still worth seeing.
            outcome["checks"] = (await self._check(broken_off=True))["checks"]
        except (HelperFailure, OurFault) as error:
            # With no answer yet, it says nothing even about the target's availability.
            status = RunStatus.UNSCORED if self._answers else RunStatus.CANCELLED
            outcome = {
                "status": status,
                "reason": _("Yanpan could not go on with the conversation. %s") % error,
            }
        timings = [answer.timing for answer in self._answers]
        return RunRecord(
            scenario=self.case.scenario,
            case=self.case.name,
            messages=self._messages,
            timings=timings,
            latency_ms=round(fmean(t.latency_ms or 0 for t in timings), 1) if timings else None,
            **outcome,
        )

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
            self._answers.append(answer)
            self._messages += answer.messages
            # Without its tool calls: a server would want their results, which we do not have.
            history.append({"role": "assistant", "content": answer.text})

    async def _check(self, *, broken_off: bool = False) -> dict[str, Any]:
        results, failure = [], None
        for turn, check in self.case.spec.placed_checks():
            if broken_off and (check.judge or not turn or turn > len(self._answers)):
                continue
            result = CheckResult(name=describe(check), turn=turn, passed=True)
            if check.judge:
                result.rubric, result.reference = check.judge, check.reference or ""
                result = await self.helpers.judge(self.case.models["judge"], result, self._messages)
            else:
                try:
                    miss = await RULES[check.kind](
                        check, self._answers[turn - 1 : turn] if turn else self._answers
                    )
                except NoVerdict as error:
                    result.passed, result.reason, miss = None, str(error), None
                if miss:
                    result.passed, result.reason = False, miss.reason
                    result.turn = turn or (None if miss.index is None else miss.index + 1)
                    label = _("Failed the check: %s") % result.name
                    failure = failure or Failure(kind=miss.kind, label=label, turn=result.turn)
            results.append(result)
        return {"checks": results, **verdict(results, failure)}
