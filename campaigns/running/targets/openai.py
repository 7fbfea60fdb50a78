"""OpenAI's chat API. The client keeps the history."""

from typing import Any

from campaigns.running.targets.protocol import Protocol, Reply, TargetFailure, as_text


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
        self._read_common(data, reply)
        self._read_message(data["choices"][0]["message"], reply)

    def read_event(self, name: str, data: Any, reply: Reply) -> None:
        if data == "[DONE]":
            reply.complete = True
        elif isinstance(data, dict):
            self._read_common(data, reply)
            for choice in (data.get("choices") or [])[:1]:
                self._read_message(choice.get("delta") or {}, reply)
                reply.complete |= bool(choice.get("finish_reason"))

    def _read_common(self, data: dict[str, Any], reply: Reply) -> None:
        if data.get("error"):
            raise TargetFailure.reported(data["error"])
        if usage := data.get("usage"):
            reply.count(usage.get("prompt_tokens"), usage.get("completion_tokens"))

    def _read_message(self, message: dict[str, Any], reply: Reply) -> None:
        content = message.get("content") or message.get("refusal")
        for part in content if isinstance(content, list) else [{"text": content}]:
            text = part.get("text")
            reply.say(text.get("content") if isinstance(text, dict) else text)
        for position, piece in enumerate(message.get("tool_calls") or ()):
            call, function = reply.call(piece.get("index", position)), piece.get("function") or {}
            call.name = str(function.get("name") or call.name)
            call.arguments += as_text(function.get("arguments") or "")
