"""The request options that a provider may refuse, and what to try when it does."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

from modelconfigs.gateway import responses_api
from modelconfigs.gateway.failures import Kind, ModelFailure
from modelconfigs.gateway.schemas import Schema
from modelconfigs.models import ModelConfig
from modelconfigs.providers import PROVIDERS, JsonMode

Json = dict[str, Any]

_ABOUT_JSON_MODE = re.compile(r"response_format|text\.format|json[_ ](schema|object|mode)|grammar")
_ASKS_FOR_RESPONSES = re.compile(r"v1/responses|responses api")


@dataclass(frozen=True)
class Style:
    json_mode: JsonMode
    stream: bool
    stream_usage: bool = True
    uses_responses: bool = False
    # Whether each earlier assistant message carries `reasoning_content`, even an empty one.
    echoes_thinking: bool = False
    # Some models take tools on the chat API only with reasoning off.
    may_stop_reasoning: bool = False
    stops_reasoning: bool = False

    @classmethod
    def first_for(cls, config: ModelConfig) -> Self:
        return cls(
            PROVIDERS[config.preset].json_mode,
            config.stream,
            uses_responses=config.names_responses_api,
            echoes_thinking=config.preset == "deepseek",
        )

    def request(self, chat: Json, schema: Schema | None, extra: Json) -> tuple[str, Json]:
        """The path and the body."""
        body = dict(chat)
        if self.stream:
            body["stream"] = True
            if self.stream_usage:
                body["stream_options"] = {"include_usage": True}
        if schema and self.json_mode == JsonMode.SCHEMA:
            named = {"name": "answer", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        elif schema and self.json_mode == JsonMode.OBJECT:
            body["response_format"] = {"type": "json_object"}
        if self.echoes_thinking and "tools" in body:
            body["messages"] = [
                {"reasoning_content": "", **message} if message["role"] == "assistant" else message
                for message in body["messages"]
            ]
        body |= extra
        if self.stops_reasoning:
            body["reasoning_effort"] = "none"
        if self.uses_responses:
            return "/responses", responses_api.as_request(body)
        return "/chat/completions", body

    def after(self, failure: ModelFailure, *, wants_json: bool) -> Self | None:
        """What to try when the failure may be the refusal of an option."""
        refused, detail = failure.kind == Kind.BAD_REQUEST, failure.detail.lower()
        about_json = bool(_ABOUT_JSON_MODE.search(detail))
        if (refused or failure.kind == Kind.NOT_FOUND) and (other := self._other_api(detail)):
            return other
        if refused and "reasoning_content" in detail and not self.echoes_thinking:
            return replace(self, echoes_thinking=True)
        if refused and not about_json and "stream" in detail:
            if not self.stream:
                return replace(self, stream=True)
            if self.stream_usage and "stream_options" in detail:
                return replace(self, stream_usage=False)
        if not wants_json or self.json_mode == JsonMode.PROMPT_ONLY:
            return None
        if failure.kind == Kind.BLANK:  # DeepSeek's JSON mode does this now and then.
            return replace(self, json_mode=JsonMode.PROMPT_ONLY)
        # Not every refusal names the option, and relays pass some on as a 500.
        if refused or (failure.kind == Kind.SERVER and about_json):
            return replace(self, json_mode=JsonMode(self.json_mode - 1))
        return None

    def _other_api(self, detail: str) -> Self | None:
        if self.stops_reasoning:
            return None
        if self.uses_responses:  # A relay may pass on the advice, and not have that API.
            plain = replace(self, uses_responses=False, stops_reasoning=True)
            return plain if self.may_stop_reasoning else None
        if _ASKS_FOR_RESPONSES.search(detail):
            offered = "reasoning_effort" in detail
            return replace(self, uses_responses=True, may_stop_reasoning=offered)
        return None
