"""Requests and their timing, the same for every kind of service. Nothing is ever retried."""

import asyncio
import errno
import json
import re
import time
from collections.abc import AsyncIterator, Awaitable
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

import aiohttp
from django.utils.translation import gettext as _
from pydantic_core import to_json

from campaigns.runs.conversation import Message
from campaigns.runs.records import Timing
from campaigns.specs.placeholders import filled, filled_text, names_in
from campaigns.specs.target import HookSpec, TargetSpec
from campaigns.targets import coze, dify, fastgpt, http, openai
from campaigns.targets.answer import Answer, as_answer
from campaigns.targets.protocol import (
    BUSY_STATUSES,
    RATE_LIMITED,
    Busy,
    OurFault,
    Protocol,
    Reply,
    TargetFailure,
)
from config.lib.errors import Refusal
from config.lib.text import one_line, shorten
from config.security.addresses import is_azure
from config.security.outgoing import (
    private_authorities,
    proxy_for,
    resolves_to_forbidden,
    seconds_to_wait,
    without_key,
)
from modelconfigs.gateway.replies import MALFORMED

PROTOCOLS: dict[str, type[Protocol]] = {
    "openai": openai.OpenAI,
    "dify": dify.Dify,
    "coze": coze.Coze,
    "fastgpt": fastgpt.FastGPT,
    "http": http.Http,
}

Result = TypeVar("Result")

MAX_REPLY_BYTES = 16 * 1024**2
# A longer reply is tidied in a thread, or it would add to the latency of the calls in flight.
INLINE_CHARACTERS = 100_000
# How much of a failed reply is looked at.
START_LENGTH = 4096
# Shorter than servers keep idle connections, so that we never write to one that they closed.
KEEPALIVE_SECONDS = 1
_OUR_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)
_LINE_END = re.compile(rb"\r?\n")


class _TimedResponse(aiohttp.ClientResponse):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Made as its request goes out, after any connecting, so the clock starts here."""
        self.sent = time.perf_counter()
        super().__init__(*args, **kwargs)


class Caller:
    """A session with one host, on one event loop."""

    # What it raises when the proxy cannot be reached, and when the target cannot.
    _proxy_faults: tuple[type[Exception], ...] = (aiohttp.ClientProxyConnectionError,)
    _refusals: tuple[type[Exception], ...] = (aiohttp.ClientConnectorError,)

    def __init__(self, spec: TargetSpec, key: str, url: str) -> None:
        """`url` is the target's own, or that of a hook on another host, which gets no key."""
        self._spec, self._key = spec, key
        self._host = urlsplit(url).hostname or ""
        self._proxy, self._authorities = proxy_for(url), private_authorities(url)
        self._headers = {"content-type": "application/json"}
        if key and "key" not in names_in([spec.base_url, spec.headers, spec.body]):
            self._headers["authorization"] = "Bearer {{key}}"
            if spec.kind == "openai" and is_azure(spec.base_url):
                self._headers["api-key"] = "{{key}}"
        if url == spec.base_url:
            self._headers |= {name.lower(): value for name, value in spec.headers.items()}

    async def __aenter__(self) -> "Caller":
        if await resolves_to_forbidden(self._host):
            raise Refusal(_("Link-local and cloud metadata addresses are refused."))
        options: dict[str, Any] = {
            "limit": 0,
            "keepalive_timeout": KEEPALIVE_SECONDS,
            "ssl": self._authorities or True,
        }
        if socks := self._proxy and self._proxy.startswith("socks"):
            import aiohttp_socks  # Slow to import, and seldom needed.

            self._proxy_faults = (
                aiohttp_socks.ProxyConnectionError,
                aiohttp_socks.ProxyTimeoutError,
            )
            self._refusals = (aiohttp.ClientConnectorError, aiohttp_socks.ProxyError)
        self._session = aiohttp.ClientSession(
            connector=aiohttp_socks.ProxyConnector.from_url(str(self._proxy), rdns=True, **options)
            if socks
            else aiohttp.TCPConnector(**options),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None),
            response_class=_TimedResponse,
            proxy=None if socks else self._proxy,
        )
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._session.close()

    async def ask(self, conversation: Protocol, history: list[Message]) -> Answer:
        return await self._guarded(self._exchange(conversation, history))

    async def run_hook(self, hook: HookSpec, conversation: Protocol) -> None:
        async def request() -> None:
            own = {name.lower(): value for name, value in hook.headers.items()}
            async with self._session.request(
                hook.method,
                conversation.filled_url(hook.url),
                data=None
                if hook.body is None
                else to_json(filled(hook.body, conversation.values())),
                headers=_headers(self._headers | own, conversation),
                allow_redirects=False,
            ) as response:
                if response.status >= 300:
                    start = await response.content.read(START_LENGTH)
                    raise _refusal(response, start.decode(_charset(response), "replace"))

        await self._guarded(request())

    async def _guarded(self, exchange: Awaitable[Result]) -> Result:
        busy = None
        try:
            async with asyncio.timeout(self._spec.timeout_s):
                return await exchange
        except TargetFailure as failure:
            label, detail, busy = failure.label, failure.detail, failure.busy
        except self._proxy_faults as error:
            raise OurFault(_("The proxy cannot be reached.")) from error
        except TimeoutError:
            label, detail = _("No complete reply within %g s") % self._spec.timeout_s, ""
        except aiohttp.ClientConnectorCertificateError as error:
            label = _("The certificate is not trusted. For a private CA, set SSL_CERT_FILE")
            detail = str(error.certificate_error)
        except self._refusals as error:
            if getattr(error, "errno", None) in _OUR_SHORTAGES:
                raise OurFault(str(error)) from error
            label, detail, busy = _("Cannot connect"), str(error), Busy()
        except aiohttp.ClientError as error:
            label, detail = _("The reply broke off"), type(error).__name__
            busy = Busy() if isinstance(error, aiohttp.ClientConnectionError) else None
        raise TargetFailure(label, self.quotable(detail), busy)

    def quotable(self, text: str) -> str:
        return shorten(one_line(without_key(text[:START_LENGTH], self._key)), 300)

    async def _exchange(self, conversation: Protocol, history: list[Message]) -> Answer:
        reply, first_token = Reply(), None
        async with self._session.post(
            conversation.url(),
            data=to_json(conversation.body(history)),
            headers=_headers(self._headers, conversation),
            allow_redirects=False,
        ) as response:
            sent = cast(_TimedResponse, response).sent
            conversation.status, conversation.reply_start = response.status, ""
            if response.status >= 300:
                start = await response.content.read(START_LENGTH)
                conversation.reply_start = start.decode(_charset(response), "replace")
                raise _refusal(response, conversation.reply_start)
            if response.content_type == "text/event-stream":
                async for name, text in _events(response):
                    conversation.reply_start = conversation.reply_start or text[:START_LENGTH]
                    self._read(conversation.read_event, text, reply, name)
                    if first_token is None and reply.pieces:
                        first_token = time.perf_counter()
                ended = time.perf_counter()
                if not reply.complete:
                    raise TargetFailure(_("The reply broke off"))
                conversation.end_stream(reply)
            else:
                body = b"".join([chunk async for chunk in _chunks(response)])
                ended = time.perf_counter()
                text = body.decode(_charset(response), "replace")
                conversation.reply_start = text[:START_LENGTH]
                if text.lstrip()[:9].lower().startswith(("<!doctype", "<html")):
                    raise TargetFailure(_("The reply is an HTML page, not an answer"))
                self._read(conversation.read_whole, text, reply)
        timing = Timing(
            latency_ms=round((ended - sent) * 1000, 1),
            first_token_ms=round((first_token - sent) * 1000, 1) if first_token else None,
            prompt_tokens=reply.prompt_tokens,
            completion_tokens=reply.completion_tokens,
        )
        if sum(map(len, reply.pieces)) > INLINE_CHARACTERS:
            return await asyncio.to_thread(as_answer, reply, timing, self._key)
        return as_answer(reply, timing, self._key)

    def _read(self, read: Any, text: str, reply: Reply, *event_name: str) -> None:
        try:
            data = json.loads(text) if text.lstrip().startswith(("{", "[", '"')) else text
        except (ValueError, RecursionError):
            data = text
            # To skip a broken event would be to check a reply with a piece missing.
            if (
                event_name
                and text.startswith("{")
                and (self._spec.answer_path or self._spec.kind != "http")
            ):
                raise TargetFailure(_("The reply is not in the expected format"), text) from None
        try:
            read(*event_name, data, reply)
        except MALFORMED:
            raise TargetFailure(_("The reply is not in the expected format"), text) from None


def _headers(templates: dict[str, str], conversation: Protocol) -> dict[str, str]:
    values = conversation.values()
    headers = {name: filled_text(value, values) for name, value in templates.items()}
    if all(value.isprintable() for value in headers.values()):
        return headers
    if not conversation.conversation_id.isprintable():
        raise TargetFailure(_("The reply is not in the expected format"), "conversation_id")
    raise OurFault(_("A header must be one line of ASCII text."))


def _charset(response: aiohttp.ClientResponse) -> str:
    return "gb18030" if (response.charset or "").lower().startswith("gb") else "utf-8-sig"


def _refusal(response: aiohttp.ClientResponse, text: str) -> TargetFailure:
    wait = seconds_to_wait(response.headers.get("retry-after", ""))
    busy = Busy(response.status == RATE_LIMITED, wait) if response.status in BUSY_STATUSES else None
    return TargetFailure(f"HTTP {response.status}", "" if text.lstrip()[:1] == "<" else text, busy)


async def _chunks(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in response.content.iter_any():
        size += len(chunk)
        if size > MAX_REPLY_BYTES:
            raise TargetFailure(_("The reply is larger than 16 MiB"))
        yield chunk


async def _events(response: aiohttp.ClientResponse) -> AsyncIterator[tuple[str, str]]:
    """Server-sent events, each as its name and its data.

    A library would follow the standard, and drop the two kinds of error line below, so that a
    failed reply could pass. It would also drop a last event that no blank line follows.
    """
    name, data = "", list[str]()
    async for line in _lines(response):
        field, _colon, value = line.partition(":")
        if field == "event":
            name = value.strip()
        elif field == "data":
            data.append(value.removeprefix(" "))
        elif field == "error":  # As llama.cpp reports one.
            yield field, value.strip()
        elif line.startswith("{"):  # A server that fails may forget that it was streaming.
            yield "", line
        elif not line:
            if data:
                yield name, "\n".join(data)
            name, data = "", []


async def _lines(response: aiohttp.ClientResponse) -> AsyncIterator[str]:
    """Split as bytes, since a character may straddle two reads. The last line is blank."""
    pending = bytearray()
    async for chunk in _chunks(response):
        pending += chunk
        if b"\n" in chunk:
            *lines, rest = _LINE_END.split(pending)
            pending = bytearray(rest)
            for line in lines:
                yield line.decode("utf-8-sig", "replace")
    yield pending.decode("utf-8", "replace")
    yield ""
