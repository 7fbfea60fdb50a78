"""tau-bench results: a JSON array with an entry for each trial of each task."""

import json
from collections.abc import Iterator
from typing import Any, cast

from django.utils.translation import gettext as _
from pydantic import AliasPath, BaseModel, ConfigDict, Field, ValidationError

from campaigns.conversation import Message, split_turns, steps_of
from campaigns.importing import tau_tools
from campaigns.importing.source import Source, describe
from campaigns.records import ChatMessage, RunRecord
from campaigns.tool_diff import Call, Finding, compare_calls, parse_arguments
from campaigns.vocabulary import FailureKind, RunStatus
from config.errors import Refusal
from config.language import in_analysis_language
from config.text import shorten

# The benchmark's own tolerance for "the reward is 1".
_PASS_MARK = 1 - 1e-6
_REACT_RESULT = "API output: "


class _Action(BaseModel):
    name: str
    arguments: dict[str, Any] = Field({}, validation_alias=AliasPath("kwargs"))


class _Task(BaseModel):
    instruction: str = ""
    actions: list[_Action] = []


class _RewardDetail(BaseModel):
    outputs: dict[str, bool] = {}


class _Reward(BaseModel):
    info: _RewardDetail = _RewardDetail()


class _Info(BaseModel):
    task: _Task | None = None
    reward_info: _Reward | None = None
    error: str | None = None


class _Trial(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    task_id: str = Field(max_length=200)
    trial: str = Field("0", max_length=200)
    reward: float = Field(ge=-1e12, le=1e12)
    info: _Info = _Info()
    traj: list[ChatMessage] = []


def recognises(source: Source) -> bool:
    return source.head.startswith("[") and all(f'"{k}"' in source.head for k in ("task_id", "traj"))


def read(source: Source) -> Iterator[RunRecord]:
    trials = []
    for number, entry in enumerate(source.document(), 1):
        try:
            trials.append(_Trial.model_validate(entry))
        except ValidationError as error:
            place = {"number": number, "fault": describe(error)}
            raise Refusal(_("Entry %(number)d: %(fault)s") % place) from None
    # A trial that crashed does not carry its task, but another trial of it may.
    tasks = {trial.task_id: trial.info.task for trial in trials if trial.info.task}
    for trial in trials:
        with in_analysis_language():
            record = _record(trial, tasks.get(trial.task_id))
        yield record


def _record(trial: _Trial, task: _Task | None) -> RunRecord:
    messages = _with_react_calls(cast(list[Message], trial.traj))
    findings, reason = [], ""
    if trial.reward >= _PASS_MARK:
        status = RunStatus.PASSED
    elif trial.info.error is not None:
        status, reason = RunStatus.ERRORED, shorten(trial.info.error, 500)
    else:
        status = RunStatus.FAILED
        findings = _findings(trial, task, messages) if task else []
        reason = "\n".join(map(str, findings))
    return RunRecord.model_validate(
        {
            "id": f"{trial.task_id}-{trial.trial}",
            "scenario": tau_tools.scenario_for(a.name for a in task.actions) if task else "",
            "case": f"task {trial.task_id}",
            "goal": task.instruction if task else "",
            "status": status,
            "score": trial.reward,
            "reason": reason,
            "messages": messages,
            "checks": [finding.as_check() for finding in findings],
            "failure": findings[0].as_failure() if findings else None,
        }
    )


def _findings(trial: _Trial, task: _Task, messages: list[Message]) -> list[Finding]:
    turns = split_turns(messages)
    calls = [
        Call(step.tool, parse_arguments(step.arguments), number, _error(step.text or ""))
        for number, turn in enumerate(turns, 1)
        for step in steps_of(turn)
        if step.tool
    ]
    findings = compare_calls(
        [Call(a.name, a.arguments) for a in task.actions if tau_tools.changes_data(a.name)],
        [call for call in calls if tau_tools.changes_data(call.tool)],
    )

    handoff = next((call for call in calls if call.tool == tau_tools.HANDOFF), None)
    skipped = [i for i, finding in enumerate(findings) if finding.kind == FailureKind.MISSING_CALL]
    if handoff and skipped and all(action.name != tau_tools.HANDOFF for action in task.actions):
        label = _("Handed over to a person with the work undone")
        summary = shorten(str(handoff.arguments.get("summary", "")), 300)
        findings.insert(skipped[0], Finding(FailureKind.HANDOFF, label, summary, handoff.turn))

    # The reward is worked out only when the conversation comes to an end.
    if trial.info.reward_info is None:
        label = _("Reached the step limit before the conversation ended")
        return [Finding(FailureKind.STEP_LIMIT, label, turn=len(turns) or None), *findings]
    if unsaid := [text for text, said in trial.info.reward_info.info.outputs.items() if not said]:
        label = _("Did not tell the user the required information")
        detail = _("the reply should have said %s") % ", ".join(unsaid)
        findings.append(Finding(FailureKind.MISSING_ANSWER, label, detail))
    label = _("The calls match, but the final data differs: check their order")
    return findings or [Finding(FailureKind.WRONG_ANSWER, label)]


def _error(result: str) -> str:
    return shorten(result, 200) if result.startswith(("Error", "Unknown action")) else ""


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
