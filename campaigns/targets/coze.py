"""Coze's chat API, version 3."""

from typing import Any
from urllib.parse import urlencode

from campaigns.runs.conversation import Message
from campaigns.scoring.tool_diff import parse_arguments
from campaigns.targets.http import at_path
from campaigns.targets.protocol import Protocol, Reply, TargetFailure
from modelconfigs.gateway.replies import as_text


class Coze(Protocol):
    path = "/v3/chat"

    def url(self) -> str:
        query = urlencode({"conversation_id": self.conversation_id})
        return f"{super().url()}?{query}" if self.conversation_id else super().url()

    def body(self, history: list[Message]) -> dict[str, Any]:
        self._answer_streamed = False
        optional = {"custom_variables": self.spec.inputs, "parameters": self.spec.parameters}
        return {
            "bot_id": self.spec.bot_id,
            "user_id": self.session_id,
            "stream": True,
            "auto_save_history": True,
            "additional_messages": [{**history[-1], "content_type": "text"}],
            **{name: self.with_vars(given) for name, given in optional.items() if given},
        }

    def read_whole(self, data: Any, reply: Reply) -> None:
        raise TargetFailure.reported(data)  # Only an error comes back unstreamed.

    def read_event(self, name: str, data: Any, reply: Reply) -> None:
        if not isinstance(data, dict):
            if name == "error":
                raise TargetFailure.reported(data)
            return
        self.conversation_id = str(data.get("conversation_id") or self.conversation_id)
        match name, data.get("type"):
            case "conversation.message.delta", "answer":
                reply.think(data.get("reasoning_content"))
                self._say(data.get("content"), reply)
                self._answer_streamed |= bool(data.get("content"))
            case "conversation.message.completed", "answer":
                if not self._answer_streamed:  # Otherwise it repeats the deltas.
                    self._say(data.get("content"), reply)
                self._answer_streamed = False
            case "conversation.message.completed", "function_call":
                _add_call(parse_arguments(data["content"]), reply)
            case "conversation.message.completed", "tool_response" | "tool_output":
                for call in [c for c in reply.calls if c.result is None][:1]:
                    call.result = as_text(data["content"])
            case "conversation.message.completed", "knowledge" | "verbose":
                _read_recall(parse_arguments(as_text(data.get("content"))), reply)
            case "conversation.chat.requires_action", _:
                for wanted in data["required_action"]["submit_tool_outputs"]["tool_calls"]:
                    _add_call(wanted, reply)
                reply.complete = True
            case "conversation.chat.completed", _:
                usage = data.get("usage") or {}
                reply.count(usage.get("input_count"), usage.get("output_count"))
                reply.complete = True
            case "conversation.chat.failed" | "conversation.error" | "error", _:
                raise TargetFailure.reported(data.get("last_error") or data)

    def _say(self, text: object, reply: Reply) -> None:
        if text and reply.pieces and not self._answer_streamed:
            reply.say("\n")  # A workflow may send several answers.
        reply.say(text)


def _add_call(made: dict[str, Any], reply: Reply) -> None:
    function, call = made.get("function") or made, reply.call()  # Coze Studio nests it.
    call.name, call.arguments = as_text(function["name"]), as_text(function.get("arguments") or "")
    call.alias = as_text(function.get("api_name") or "")  # The name has its plugin's before it.


def _read_recall(message: dict[str, Any], reply: Reply) -> None:
    if message.get("msg_type") == "knowledge_recall":
        chunks = parse_arguments(as_text(message.get("data"))).get("chunks") or ()
        reply.retrieve([{**c, "source": at_path(c, "meta.document.name")} for c in chunks])
