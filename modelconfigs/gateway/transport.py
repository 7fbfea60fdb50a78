"""One request to a provider, through an SDK client that is stripped of its unsafe habits."""

import json
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
import openai

from config.lib.text import one_line, shorten
from config.security.addresses import is_azure
from config.security.outgoing import (
    private_authorities,
    proxy_for,
    resolves_to_forbidden,
    seconds_to_wait,
    without_key,
)
from modelconfigs.gateway.failures import Kind, ModelFailure, classify
from modelconfigs.gateway.replies import reported_error

MAX_REPLY_BYTES = 32 * 1024**2
# The SDK adds headers from OPENAI_* variables, which are not meant for every base URL.
SENT_HEADERS = {"host", "accept", "content-type", "content-length", "user-agent"}


class _CappedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_REPLY_BYTES:
                raise ModelFailure(Kind.TOO_LARGE)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


class Transport:
    def __init__(self, *, base_url: str, key: str) -> None:
        self._key, self._is_azure = key, is_azure(base_url)
        address, _mark, query = base_url.partition("?")
        self._host = urlsplit(base_url).hostname or ""
        self._address_checked = False
        self._client = openai.AsyncOpenAI(
            base_url=address,
            default_query=dict(parse_qsl(query)),
            api_key="replaced for each request",
            max_retries=0,
            timeout=None,  # The SDK's is for each read. The gateway sets an overall deadline.
            http_client=httpx2.AsyncClient(
                follow_redirects=False,
                trust_env=False,
                proxy=proxy_for(base_url),
                verify=private_authorities(base_url) or True,
                limits=httpx2.Limits(max_connections=None),
                event_hooks={"request": [self._set_headers], "response": [self._cap_size]},
            ),
        )

    async def close(self) -> None:
        await self._client.close()

    async def post(self, path: str, body: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
        """The reply's JSON objects: one, or one for each event of a stream."""
        await self._check_address()
        try:
            stream = await self._client.post(
                path, body=body, cast_to=object, stream=True, stream_cls=openai.AsyncStream[object]
            )
            async with stream:
                if "event-stream" in stream.response.headers.get("content-type", ""):
                    async for part in stream:
                        yield self._checked(part)
                else:
                    yield self._checked(json.loads(await stream.response.aread()))
        except openai.APIStatusError as error:
            response = error.response
            raise self._failure(
                response.status_code, error.body, response.headers.get("retry-after", "")
            ) from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            raise self._connection_failure(error.__cause__ or error, error) from None
        except openai.APIError as error:
            raise self._failure(200, error.body) from None
        except (ValueError, RecursionError):
            raise ModelFailure(Kind.NOT_AN_API) from None

    def _checked(self, part: object) -> dict[str, Any]:
        if not isinstance(part, dict):
            return {}
        if reported := reported_error(part):
            raise self._failure(200, reported)
        return part

    def scrub(self, text: str) -> str:
        return without_key(text, self._key)

    def _failure(self, status: int, body: object, retry_after: str = "") -> ModelFailure:
        whole = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
        message = str(body.get("message") or whole) if isinstance(body, dict) else whole
        if message.lstrip().startswith("<") or body is None:
            whole = message = ""
        detail = shorten(one_line(self.scrub(f"HTTP {status} {message}")), 300)
        kind = classify(status, whole, host=self._host)
        return ModelFailure(kind, detail, retry_after=seconds_to_wait(retry_after))

    def _connection_failure(self, cause: BaseException, error: Exception) -> ModelFailure:
        if isinstance(cause, ModelFailure):
            return cause
        connecting = httpx2.ConnectError | httpx2.ProxyError
        unreachable = isinstance(cause, connecting) or isinstance(error, connecting)
        detail = shorten(self.scrub(f"{self._host}: {str(cause) or type(cause).__name__}"), 300)
        return ModelFailure(Kind.UNREACHABLE if unreachable else Kind.BROKEN_OFF, detail)

    async def _check_address(self) -> None:
        if not self._address_checked and await resolves_to_forbidden(self._host):
            raise ModelFailure(Kind.ADDRESS, self._host)
        self._address_checked = True

    async def _set_headers(self, request: httpx2.Request) -> None:
        for name in set(request.headers) - SENT_HEADERS:
            del request.headers[name]
        # Uncompressed, so that the size cap counts what is really held in memory.
        request.headers["accept-encoding"] = "identity"
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"
            if self._is_azure:
                request.headers["api-key"] = self._key

    async def _cap_size(self, response: httpx2.Response) -> None:
        response.stream = _CappedStream(response.stream)
