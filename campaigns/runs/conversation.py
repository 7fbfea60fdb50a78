"""Between a flat list of OpenAI chat messages and numbered turns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from modelconfigs.gateway.thinking import split_thinking

Message = dict[str, Any]

INSTRUCTION_ROLES = ("system", "developer")


class TurnLike(Protocol):
    system: Any
    user: Any
    steps: Any
    reply: Any
    thinking: Any
    contexts: Any


@dataclass
class Exchange:
    system: str = ""
    user: str | None = None
    steps: list[Message] | None = None
    reply: str | None = None
    thinking: str | None = None
    contexts: list[Any] | None = None


def split_turns(messages: Sequence[Message]) -> list[Exchange]:
    """Each user message opens a turn. So does whatever the agent says before the first."""
    turns = [Exchange()] if messages else []
    for message in messages:
        turn, role, content = turns[-1], message["role"], message.get("content")
        untouched = turn.user is None and turn.reply is None and not turn.steps
        if role in INSTRUCTION_ROLES and untouched:
            turn.system = f"{turn.system}\n\n{content or ''}".strip()
        elif role == "user" and untouched:
            turn.user = content or ""
        elif role == "user":
            turns.append(Exchange(user=content or ""))
        else:
            if role == "assistant":
                if "contexts" in message:
                    message = dict(message)
                    if (passages := message.pop("contexts")) is not None:
                        turn.contexts = [*(turn.contexts or ()), *passages]
                message = _without_thinking(message, turn)
                content = message.get("content")
            if turn.reply is not None:  # It was not the last word after all.
                turn.steps = [*(turn.steps or ()), {"role": "assistant", "content": turn.reply}]
                turn.reply = None
            if role == "assistant" and not message.get("tool_calls"):
                turn.reply = content or ""
            elif turn.steps:
                turn.steps.append(message)
            else:
                turn.steps = [message]
    return turns


def _without_thinking(message: Message, turn: Exchange) -> Message:
    """Moves the message's thinking to the turn."""
    said, thought, _is_cut = split_thinking(content := message.get("content") or "")
    if said is content and "reasoning_content" not in message:
        return message
    thoughts = (turn.thinking, message.get("reasoning_content"), thought)
    turn.thinking = "\n\n".join(filter(None, thoughts)) or None
    kept = {key: value for key, value in message.items() if key != "reasoning_content"}
    return kept | {"content": said} if content else kept


def join_turns(turns: Iterable[TurnLike]) -> list[Message]:
    messages: list[Message] = []
    for turn in turns:
        if turn.system:
            messages.append({"role": "system", "content": turn.system})
        if turn.user is not None:
            messages.append({"role": "user", "content": turn.user})
        answered = list(turn.steps or ())
        if turn.reply is not None:
            answered.append({"role": "assistant", "content": turn.reply})
        if turn.thinking or turn.contexts:
            own = [i for i, message in enumerate(answered) if message["role"] == "assistant"]
            beside = {"reasoning_content": turn.thinking, "contexts": turn.contexts}
            for last in own[-1:]:
                answered[last] = answered[last] | {k: v for k, v in beside.items() if v}
        messages += answered
    return messages


@dataclass(slots=True)
class Step:
    """A tool call together with its result or, with no `tool`, something said on the way."""

    tool: str = ""
    arguments: str = ""
    text: str | None = None
    role: str = "assistant"


def steps_of(turn: TurnLike) -> list[Step]:
    steps: list[Step] = []
    waiting: list[tuple[str | None, Step]] = []
    for message in turn.steps or ():
        content = message.get("content")
        if message["role"] == "tool" and waiting:
            # Some sources reuse or omit call ids, so fall back on the oldest open call.
            ids = [call_id for call_id, _ in waiting]
            call_id = message.get("tool_call_id")
            waiting.pop(ids.index(call_id) if call_id in ids else 0)[1].text = content or ""
            continue
        if content:
            steps.append(Step(text=content, role=message["role"]))
        for call in message.get("tool_calls") or ():
            steps.append(
                Step(call["function"]["name"], call["function"]["arguments"], role=message["role"])
            )
            waiting.append((call.get("id"), steps[-1]))
    return steps
