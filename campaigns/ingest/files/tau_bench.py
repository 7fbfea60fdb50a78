"""tau-bench results: a JSON array with an entry for each trial of each task."""

import json
from collections.abc import Iterator
from typing import Any, cast

from django.utils.translation import gettext as _
from pydantic import AliasPath, BaseModel, ConfigDict, Field, ValidationError

from campaigns.ingest.files import tau_tools
from campaigns.ingest.files.source import Source, at_entry, describe
from campaigns.ingest.reading import Reading, error_text
from campaigns.runs.conversation import Message, split_turns
from campaigns.runs.records import ChatMessage, RunRecord
from campaigns.scoring.tool_diff import Call, Finding, parse_arguments
from campaigns.vocabulary import FailureKind, RunStatus
from config.lib.language import in_analysis_language

_REACT_RESULT = "API output: "


class _Action(BaseModel):
    name: str
    arguments: dict[str, Any] = Field({}, validation_alias=AliasPath("kwargs"))


class _Task(BaseModel):
    instruction: str = ""
    actions: list[_Action] = []
    user_id: Any = None


class _RewardDetail(BaseModel):
    outputs: dict[str, bool] = {}


class _Reward(BaseModel):
    info: _RewardDetail = _RewardDetail()


class _Info(BaseModel):
    task: _Task | None = None
    reward_info: _Reward | None = None
    error: str | None = None
    user_cost: Any = None


class _Trial(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    task_id: str = Field(max_length=200)
    trial: str = Field("0", max_length=200)
    reward: float = Field(ge=-1e12, le=1e12)
    info: _Info = _Info()
    traj: list[ChatMessage] = []


def recognises(source: Source, reading: Reading) -> bool:
    entries = source.document if source.shape == "document" else None
    return isinstance(entries, list) and any(
        isinstance(e, dict) and {"task_id", "traj"} <= e.keys() for e in entries[:5]
    )


def read(source: Source, reading: Reading) -> Iterator[RunRecord]:
    trials = []
    for number, entry in enumerate(source.document, 1):
        try:
            trials.append(_Trial.model_validate(entry))
        except ValidationError as error:
            raise at_entry(number, describe(error)) from None
    # A trial that crashed does not carry its task, but another trial of it may.
    tasks = {trial.task_id: trial.info.task for trial in trials if trial.info.task}
    for trial in trials:
        task, messages = (
            tasks.get(trial.task_id),
            _with_react_calls(cast(list[Message], trial.traj)),
        )
        with in_analysis_language():
            record = RunRecord.model_validate(
                {
                    "id": f"{trial.task_id}-{trial.trial}",
                    "scenario": tau_tools.scenario_for(a.name for a in task.actions)
                    if task
                    else "",
                    "case": f"task {trial.task_id}",
                    "goal": task.instruction if task else "",
                    "score": trial.reward,
                    "messages": messages,
                    "metadata": tau_tools.scalars(
                        task_id=trial.task_id,
                        trial=int(trial.trial) if trial.trial.isdecimal() else trial.trial,
                        user_id=task and task.user_id,
                        user_cost=trial.info.user_cost,
                    ),
                    **_verdict(trial, task, messages),
                }
            )
        yield record


def _verdict(trial: _Trial, task: _Task | None, messages: list[Message]) -> dict[str, Any]:
    if trial.reward >= tau_tools.PASS_MARK:
        return {"status": RunStatus.PASSED}
    if trial.info.error is not None:
        return {"status": RunStatus.ERRORED, "reason": error_text(trial.info.error)}
    if task is None:
        return {"status": RunStatus.FAILED}
    findings = tau_tools.call_findings([Call(a.name, a.arguments) for a in task.actions], messages)
    # The reward is worked out only when the conversation comes to an end.
    if trial.info.reward_info is None:
        label = _("Reached the step limit before the conversation ended")
        findings.insert(
            0, Finding(FailureKind.STEP_LIMIT, label, turn=len(split_turns(messages)) or None)
        )
    else:
        findings += tau_tools.unsaid(
            [text for text, said in trial.info.reward_info.info.outputs.items() if not said]
        )
    return {"status": RunStatus.FAILED, **tau_tools.explained(findings)}


def _with_react_calls(messages: list[Message]) -> list[Message]:
    """The `act` and `react` agents write a call as text, and get its result as a user message."""
    converted: list[Message] = []
    for message in messages:
        content = message.get("content") or ""
        if message["role"] == "user" and content.startswith(_REACT_RESULT) and converted:
            thought, _marker, written = (converted[-1].get("content") or "").rpartition("Action:")
            if name := (action := parse_arguments(written)).get("name"):
                function = {"name": str(name), "arguments": json.dumps(action.get("arguments"))}
                calls = [{"type": "function", "function": function}]
                converted[-1] = {"role": "assistant", "content": thought, "tool_calls": calls}
                message = {"role": "tool", "content": content.removeprefix(_REACT_RESULT)}
        converted.append(message)
    return converted
