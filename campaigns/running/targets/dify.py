"""Dify's chat, agent and chatflow apps."""

from typing import Any

from campaigns.running.targets.protocol import Protocol, Reply, TargetFailure, as_text
from campaigns.tool_diff import parse_arguments


class Dify(Protocol):
    path = "/v1/chat-messages"

    def body(self, history: list[dict[str, str]]) -> dict[str, Any]:
        self._agent_spoke = False
        return {
            "inputs": self.spec.inputs,
            "query": history[-1]["content"],
            "user": self.session_id,
            "response_mode": "streaming" if self.stream else "blocking",
            "conversation_id": self.conversation_id,
            # Naming the conversation would cost the app a further model call.
            "auto_generate_name": False,
        }

    def read_whole(self, data: Any, reply: Reply) -> None:
        reply.say(data["answer"])
        self.read_event("", {**data, "event": "message_end"}, reply)

    def read_event(self, name: str, data: Any, reply: Reply) -> None:
        if not isinstance(data, dict):
            return  # A ping.
        self.conversation_id = str(data.get("conversation_id") or self.conversation_id)
        match data.get("event"):
            case "agent_message":
                self._agent_spoke |= bool(data["answer"])
                reply.say(data["answer"])
            # Newer agent apps close with a message that repeats the whole answer.
            case "message" if not (
                self._agent_spoke and "".join(reply.pieces).strip().endswith(data["answer"].strip())
            ):
                reply.say(data["answer"])
            case "message_replace":
                reply.pieces = [as_text(data["answer"])]
            case "agent_thought":
                _read_thought(data, reply)
            case "message_end":
                usage = (data.get("metadata") or {}).get("usage") or {}
                reply.count(usage.get("prompt_tokens"), usage.get("completion_tokens"))
                reply.complete = True
            case "error":
                raise TargetFailure.reported(data)
            case "workflow_finished" if data["data"].get("status") == "failed":
                raise TargetFailure.reported(data["data"].get("error"))


def _read_thought(thought: dict[str, Any], reply: Reply) -> None:
    """A thought is sent again as it fills in, and may name several tools."""
    inputs = parse_arguments(as_text(thought.get("tool_input") or ""))
    observed = as_text(thought.get("observation") or "")
    for tool in filter(None, (thought.get("tool") or "").split(";")):
        call = reply.call((thought.get("id"), tool))
        call.name, call.arguments = tool, as_text(inputs.get(tool, inputs))
        call.result = as_text(parse_arguments(observed).get(tool, observed)) or None
