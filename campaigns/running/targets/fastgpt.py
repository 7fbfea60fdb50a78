"""FastGPT: OpenAI-shaped, but the client picks the chat's id and the server keeps the history."""

from typing import Any

from campaigns.running.targets.openai import OpenAI
from campaigns.running.targets.protocol import Reply, TargetFailure, as_text


class FastGPT(OpenAI):
    path = "/api/v1/chat/completions"
    streams_by_default = True

    def body(self, history: list[dict[str, str]]) -> dict[str, Any]:
        return {
            "chatId": self.session_id,
            "messages": history[-1:],
            "variables": self.spec.inputs,
            "stream": self.stream,
            # Only a detailed stream tells of tool calls.
            "detail": self.stream,
        }

    def read_whole(self, data: Any, reply: Reply) -> None:
        super().read_whole(data, reply)
        reply.count(None, None)  # Its usage is a constant.

    def read_event(self, name: str, data: Any, reply: Reply) -> None:
        if name == "error":
            raise TargetFailure.reported(data)
        if name in ("", "answer", "fastAnswer"):
            super().read_event(name, data, reply)
            reply.count(None, None)
        elif name in ("toolCall", "toolParams", "toolResponse"):
            tool = data["tool"]
            call = reply.call(tool.get("id"))
            call.name = call.name or str(tool.get("toolName") or tool.get("functionName") or "")
            call.arguments += as_text(tool.get("params") or "")
            if name == "toolResponse":
                call.result = as_text(tool.get("response") or "")
