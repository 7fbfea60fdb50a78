"""OpenAI's chat API, or its Responses API. The client keeps the history."""

from typing import Any

from campaigns.runs.conversation import Message
from campaigns.targets.protocol import Protocol, Reply, TargetFailure
from modelconfigs.gateway import responses_api
from modelconfigs.gateway.replies import as_text, reported_error

KEEPALIVES = ("", "ping", "keepalive", "keep-alive", "heartbeat")


class OpenAI(Protocol):
    path = "/chat/completions"
    streams_by_default = False

    @property
    def _uses_responses(self) -> bool:
        return self.spec.base_url.partition("?")[0].rstrip("/").endswith("/responses")

    def url(self) -> str:
        return self.filled_url(self.spec.base_url) if self._uses_responses else super().url()

    def body(self, history: list[Message]) -> dict[str, Any]:
        spec = self.spec
        system = (
            [{"role": "system", "content": as_text(self.with_vars(spec.system))}]
            if spec.system
            else []
        )
        body: dict[str, Any] = {"model": spec.model, "messages": [*system, *history]}
        if spec.tools:
            body["tools"] = spec.tools
        if self.stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        body = responses_api.as_request(body) if self._uses_responses else body
        extra = self.with_vars(spec.extra_body) if spec.extra_body else {}
        return {k: v for k, v in (body | extra).items() if v is not None}

    def read_whole(self, data: Any, reply: Reply) -> None:
        self._read(data, reply)
        if not (self._uses_responses or data["choices"]):
            raise LookupError("choices")

    def read_event(self, name: str, data: Any, reply: Reply) -> None:
        if name == "error":
            raise TargetFailure.reported(
                data.get("error") or data if isinstance(data, dict) else data
            )
        if isinstance(data, dict):
            said = len(reply.pieces)
            choices = (
                choice for chunk in self._read(data, reply) for choice in chunk.get("choices") or ()
            )
            # An agent may finish a round of tool calls, and then speak on.
            finishes = any(choice.get("finish_reason") for choice in choices)
            reply.complete = finishes or (reply.complete and len(reply.pieces) == said)
        elif (word := as_text(data).strip().lower()) == "[done]":
            reply.complete = True
        elif not name and word not in KEEPALIVES:
            raise TargetFailure.reported(data)

    def _read(self, data: dict[str, Any], reply: Reply) -> list[dict[str, Any]]:
        """Returns it as chunks of the chat format."""
        if error := reported_error(data):
            raise TargetFailure.reported(error)
        chunks = responses_api.as_chunks(data) if self._uses_responses else [data]
        for chunk in chunks:
            reply.read_completion(chunk)
        return chunks
