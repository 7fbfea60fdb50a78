"""OpenAI's chat API. The client keeps the history."""

from typing import Any

from campaigns.targets.protocol import Protocol, Reply, TargetFailure
from modelconfigs.gateway.replies import as_text, reported_error

KEEPALIVES = ("", "ping", "keepalive", "keep-alive", "heartbeat")


class OpenAI(Protocol):
    path = "/chat/completions"
    streams_by_default = False

    def body(self, history: list[dict[str, str]]) -> dict[str, Any]:
        system = [{"role": "system", "content": self.spec.system}] if self.spec.system else []
        body: dict[str, Any] = {"model": self.spec.model, "messages": [*system, *history]}
        if self.stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        return {k: v for k, v in (body | self.spec.extra_body).items() if v is not None}

    def read_whole(self, data: Any, reply: Reply) -> None:
        self._read(data, reply)
        if not data["choices"]:
            raise LookupError("choices")

    def read_event(self, name: str, data: Any, reply: Reply) -> None:
        if name == "error":
            raise TargetFailure.reported(
                data.get("error") or data if isinstance(data, dict) else data
            )
        if isinstance(data, dict):
            said = len(reply.pieces)
            self._read(data, reply)
            # An agent may finish a round of tool calls, and then speak on.
            finishes = any(choice.get("finish_reason") for choice in data.get("choices") or ())
            reply.complete = finishes or (reply.complete and len(reply.pieces) == said)
        elif (word := as_text(data).strip().lower()) == "[done]":
            reply.complete = True
        elif not name and word not in KEEPALIVES:
            raise TargetFailure.reported(data)

    def _read(self, data: dict[str, Any], reply: Reply) -> None:
        if error := reported_error(data):
            raise TargetFailure.reported(error)
        reply.read_completion(data)
