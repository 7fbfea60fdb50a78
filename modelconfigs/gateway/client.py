"""The one place that talks to a model."""

import asyncio
import random
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from django.template.loader import render_to_string
from pydantic import BaseModel, ValidationError

from config.text import shorten
from config.vault import UnusableKey
from modelconfigs.gateway.failures import FINISH_REASONS, MAX_TRIES, Kind, ModelFailure
from modelconfigs.gateway.replies import Deltas, Reply, json_object, read_reply
from modelconfigs.gateway.transport import Transport
from modelconfigs.gateway.usage import Usage
from modelconfigs.models import ModelConfig
from modelconfigs.providers import PROVIDERS, JsonMode

Answer = TypeVar("Answer", bound=BaseModel)
Messages = list[dict[str, Any]]

FIRST_BACKOFF_SECONDS = 0.5
_ABOUT_JSON_MODE = re.compile(r"response_format|json[_ ](schema|object|mode)|grammar", re.I)


@dataclass(frozen=True)
class _Style:
    """The request options that a provider may refuse."""

    json_mode: JsonMode
    stream: bool
    stream_usage: bool = True


class Gateway:
    """A session with one model, on one event loop. It remembers what the provider refused."""

    def __init__(self, config: ModelConfig) -> None:
        try:
            key = config.key()
        except UnusableKey:
            raise ModelFailure(Kind.STORED_KEY) from None
        self._config = config
        self._transport = Transport(base_url=config.url, key=key)
        self._slots = asyncio.Semaphore(config.concurrency)
        self._style = _Style(PROVIDERS[config.preset].json_mode, config.stream)

    async def aclose(self) -> None:
        await self._transport.close()

    async def ask_json(
        self, messages: Messages, *, shape: type[Answer], schema: dict[str, Any], usage: Usage
    ) -> Answer:
        """An answer that fits `shape`, after at most one request to repair it."""
        text = await self.chat(messages, schema=schema, usage=usage)
        try:
            return shape.model_validate(json_object(text))
        except ValueError as error:
            request = render_to_string("modelconfigs/repair.txt", {"faults": _faults(error)})
        # Cut to about the room that was kept free for it, so that the repair fits too.
        attempt = shorten(text, self._config.prompt_tokens // 4)
        repair = [{"role": "assistant", "content": attempt}, {"role": "user", "content": request}]
        text = await self.chat([*messages, *repair], schema=schema, usage=usage)
        try:
            return shape.model_validate(json_object(text))
        except ValueError as error:
            raise ModelFailure(Kind.INVALID, _faults(error)) from None

    async def chat(
        self, messages: Messages, *, usage: Usage, schema: dict[str, Any] | None = None
    ) -> str:
        return (await self._reply(messages, usage, schema=schema)).text

    async def converse(
        self,
        messages: Messages,
        *,
        tools: list[dict[str, Any]],
        usage: Usage,
        on_delta: Callable[[str, str], None],
    ) -> Reply:
        """Always streamed. `on_delta` gets "text" or "thought", and the new piece."""
        self._style = replace(self._style, stream=True)
        deltas = Deltas(lambda kind, text: on_delta(kind, self._transport.scrub(text)))
        return await self._reply(messages, usage, tools=tools, deltas=deltas)

    async def _reply(
        self,
        messages: Messages,
        usage: Usage,
        *,
        schema: dict[str, Any] | None = None,
        tools: Sequence[dict[str, Any]] = (),
        deltas: Deltas | None = None,
    ) -> Reply:
        body: dict[str, Any] = {"model": self._config.model, "messages": messages}
        if tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in tools]
        tries: Counter[Kind] = Counter()
        async with self._slots, self._deadline() as deadline:
            while True:
                style = self._style
                try:
                    return await self._send(dict(body), schema, style, usage, deltas)
                except ModelFailure as failure:
                    if deltas and deltas.began:  # Another try would show the text twice.
                        raise
                    if plainer := _plainer_style(style, failure, wants_json=schema is not None):
                        # A parallel call may have learnt more in the meantime.
                        self._style = plainer if self._style == style else self._style
                        continue
                    tries[failure.kind] += 1
                    await _back_off(failure, tries[failure.kind], deadline)

    async def embed(self, text: str) -> list[float]:
        async with self._slots, self._deadline():
            body = {**self._extra_body(), "model": self._config.model, "input": text}
            parts = await self._transport.post("/embeddings", body)
        try:
            return [float(value) for value in parts[0]["data"][0]["embedding"]]
        except (LookupError, TypeError, ValueError):
            raise ModelFailure(Kind.NOT_AN_API) from None

    async def _send(
        self,
        body: dict[str, Any],
        schema: dict[str, Any] | None,
        style: _Style,
        usage: Usage,
        deltas: Deltas | None,
    ) -> Reply:
        if style.stream:
            body["stream"] = True
            if style.stream_usage:
                body["stream_options"] = {"include_usage": True}
        if schema and style.json_mode == JsonMode.SCHEMA:
            named = {"name": "answer", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        elif schema and style.json_mode == JsonMode.OBJECT:
            body["response_format"] = {"type": "json_object"}

        reply = read_reply(
            await self._transport.post(
                "/chat/completions", body | self._extra_body(), deltas.feed if deltas else None
            )
        )
        usage.calls += 1
        usage.prompt_tokens += reply.prompt_tokens
        usage.completion_tokens += reply.completion_tokens
        calls_tools = "tools" in body and bool(reply.tool_calls)
        if reply.finish_reason != "stop" and not (
            calls_tools and reply.finish_reason == "tool_calls"
        ):
            kind = FINISH_REASONS.get(reply.finish_reason, Kind.UNFINISHED)
            reason = shorten(self._transport.scrub(reply.finish_reason or "none"), 60)
            raise ModelFailure(kind, f"finish_reason: {reason}")
        if not (reply.text or calls_tools):
            raise ModelFailure(Kind.BLANK)
        return replace(reply, text=self._transport.scrub(reply.text))

    def _extra_body(self) -> dict[str, Any]:
        return {key: value for key, value in self._config.extra_body.items() if value is not None}

    @asynccontextmanager
    async def _deadline(self) -> AsyncIterator[float]:
        deadline = asyncio.get_running_loop().time() + self._config.timeout_s
        try:
            async with asyncio.timeout_at(deadline):
                yield deadline
        except TimeoutError:
            raise ModelFailure(Kind.TIMEOUT, f"{self._config.timeout_s} s") from None


def _plainer_style(style: _Style, failure: ModelFailure, *, wants_json: bool) -> _Style | None:
    """What to try when the failure may be the refusal of a request option."""
    refused, detail = failure.kind == Kind.BAD_REQUEST, failure.detail.lower()
    about_json = bool(_ABOUT_JSON_MODE.search(detail))
    if refused and not about_json and "stream" in detail:
        if not style.stream:
            return replace(style, stream=True)
        if style.stream_usage and "stream_options" in detail:
            return replace(style, stream_usage=False)
    if not wants_json or style.json_mode == JsonMode.PROMPT_ONLY:
        return None
    if failure.kind == Kind.BLANK:  # DeepSeek's JSON mode does this now and then.
        return replace(style, json_mode=JsonMode.PROMPT_ONLY)
    # Not every refusal names the option, and relays pass some on as a 500.
    if refused or (failure.kind == Kind.SERVER and about_json):
        return replace(style, json_mode=JsonMode(style.json_mode - 1))
    return None


async def _back_off(failure: ModelFailure, tries: int, deadline: float) -> None:
    """Wait before the next try, or raise the failure if there is to be none."""
    wait = max(
        FIRST_BACKOFF_SECONDS * 2 ** (tries - 1) * random.uniform(1, 1.25), failure.retry_after
    )
    if (
        tries >= MAX_TRIES.get(failure.kind, 1)
        or asyncio.get_running_loop().time() + wait > deadline
    ):
        raise failure
    await asyncio.sleep(wait)


def _faults(error: ValueError) -> str:
    """Where the answer is wrong, without repeating any of its text."""
    if not isinstance(error, ValidationError):
        return str(error)
    faults = error.errors(include_input=False)[:5]
    return "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in faults)
