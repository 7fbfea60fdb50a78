"""Runners that stay, over ACP. Each serves one conversation, so no history can cross to another."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection
from acp.ws import create_websocket_stream
from django.utils.translation import gettext_lazy as _
from websockets.exceptions import WebSocketException

from analysis.workspace.events import Json, tool_began, tool_ended
from analysis.workspace.runners.outside.link import (
    Inbox,
    Launch,
    Link,
    RunnerFault,
    is_ours,
    next_object,
)
from config.security.outgoing import resolves_to_forbidden

MAX_RESIDENTS = 8
IDLE_SECONDS = 600
_CHUNKS = {"agent_message_chunk": "text_delta", "agent_thought_chunk": "thought_delta"}

# By working folder, the longest idle first.
_pool: dict[object, "_Resident"] = {}


class _Pipes:
    """As the SDK's own transport, but with a bound on a line."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def send(self, message: Json) -> None:
        self._writer.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Json | None:
        with suppress(RunnerFault):
            return await next_object(self._reader)
        return None

    async def close(self) -> None:
        self._writer.close()


class _Resident:
    def __init__(self, launch: Launch) -> None:
        self.link, self.session, self.last_turn = Link(launch), "", 0
        self.is_busy = False
        # A request for permission may name its call by id alone.
        self._calls: dict[str, Json] = {}
        self.expiry: asyncio.TimerHandle | None = None
        self.connection: Connection | None = None
        self.listening: asyncio.Task[None] | None = None

    async def start(self, earlier_session: str) -> bool:
        """Whether the runner has its earlier history."""
        launch = self.link.launch
        await self.link.listen()
        host = urlsplit(launch.url).hostname or ""
        if host and await resolves_to_forbidden(host):
            raise RunnerFault(_("The runner cannot be started."), host)
        transport = (
            await create_websocket_stream(launch.url)
            if launch.url
            else _Pipes(*await self.link.spawn())
        )
        self.connection = connection = Connection(self._heard, transport)
        self.listening = asyncio.create_task(connection.main_loop())
        hello = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}}
        abilities = (await connection.send_request("initialize", hello)).get(
            "agentCapabilities"
        ) or {}
        is_here = host in ("", "localhost", "127.0.0.1", "::1")
        tools = [{"name": "yanpan", **self.link.mcp, "env": []}] if is_here else []
        place: Json = {"cwd": str(launch.folder), "mcpServers": tools}
        if earlier_session and abilities.get("loadSession"):
            # It replays the history here, and with no inbox yet the replay is dropped.
            with suppress(RequestError):
                await connection.send_request(
                    "session/load", {**place, "sessionId": earlier_session}
                )
                self.session = earlier_session
                return True
        self.session = str((await connection.send_request("session/new", place))["sessionId"])
        return False

    async def _heard(self, method: str, given: Any, is_notification: bool) -> Any:
        inbox = self.link.inbox
        if method == "session/request_permission":
            return {"outcome": await self._permission(given)}
        if not is_notification:
            raise RequestError.method_not_found(method)
        if method == "session/update" and inbox:
            with suppress(LookupError, TypeError, AttributeError):
                if given["update"]["sessionUpdate"] == "tool_call":
                    self._calls[str(given["update"]["toolCallId"])] = given["update"]
                for event in _events(given["update"]) if given["sessionId"] == self.session else ():
                    inbox.post(event)
        return None

    async def _permission(self, request: Json) -> Json:
        named = {key: value for key, value in (request.get("toolCall") or {}).items() if value}
        call = self._calls.get(str(named.get("toolCallId")), {}) | named
        action = str(call.get("title") or "")
        if arguments := call.get("rawInput"):
            action += f" {json.dumps(arguments, ensure_ascii=False)}"
        inbox = self.link.inbox
        wanted = "allow_once" if inbox and await inbox.ask("permission", action) else "reject_once"
        option = next((o["optionId"] for o in request["options"] if o["kind"] == wanted), None)
        return {"outcome": "selected", "optionId": option} if option else {"outcome": "cancelled"}

    def leave(self) -> None:
        if _pool.get(self.link.launch.folder) is self:
            del _pool[self.link.launch.folder]
        self.link.close()
        if self.connection:
            self._closing = asyncio.create_task(self.connection.close())


def _resident_for(launch: Launch, previous_turn: int) -> _Resident:
    if found := _pool.pop(launch.folder, None):
        is_alive = found.listening and not found.listening.done() and not found.is_busy
        # Another process may have answered in between, and then this one's history is behind.
        if is_alive and (found.link.launch, found.last_turn) == (launch, previous_turn):
            return _pool.setdefault(launch.folder, found)
        found.leave()
    if len(_pool) >= MAX_RESIDENTS:
        if (idle := next((r for r in _pool.values() if not r.is_busy), None)) is None:
            raise RunnerFault(_("Too many runners are at work. Try again in a moment."), "")
        idle.leave()
    return _pool.setdefault(launch.folder, _Resident(launch))


async def answer(
    launch: Launch,
    inbox: Inbox,
    *,
    opening: str,
    question: str,
    session: str,
    turns: tuple[int, int],
) -> None:
    """`turns` is the id of this runner's previous turn in the conversation, and of this one."""
    resident = _resident_for(launch, turns[0])
    resident.is_busy = True
    if resident.expiry:
        resident.expiry.cancel()
    try:
        remembers = bool(resident.session) or await resident.start(session)
        inbox.post({"type": "session", "id": resident.session})
        resident.link.inbox = inbox
        assert resident.connection is not None
        prompt = [{"type": "text", "text": question if remembers else opening + question}]
        ended = await resident.connection.send_request(
            "session/prompt", {"sessionId": resident.session, "prompt": prompt}
        )
        if ended["stopReason"] != "end_turn":
            raise RunnerFault(
                _("The runner ended without finishing its answer."), str(ended["stopReason"])
            )
    except BaseException as error:
        if resident.connection and resident.session:
            with suppress(ConnectionError):
                await resident.connection.send_notification(
                    "session/cancel", {"sessionId": resident.session}
                )
                await asyncio.sleep(0.2)  # Time for it to save its history.
        resident.leave()
        if isinstance(error, RequestError):
            details = error.data.get("details") if isinstance(error.data, dict) else None
            raise RunnerFault(
                _("The runner reported an error."), f"{error}: {details or error.data or ''}"
            ) from None
        if isinstance(error, OSError | WebSocketException) and not resident.connection:
            raise RunnerFault(_("The runner cannot be started."), str(error)) from None
        if isinstance(error, ConnectionError | LookupError | TypeError | AttributeError):
            raise resident.link.broke_off() from None
        raise
    resident.link.inbox, resident.is_busy, resident.last_turn = None, False, turns[1]
    resident.expiry = asyncio.get_running_loop().call_later(IDLE_SECONDS, resident.leave)


def _events(update: Json) -> Iterator[Json]:
    kind = update["sessionUpdate"]
    if kind in _CHUNKS:
        yield {"type": _CHUNKS[kind], "text": str(update["content"]["text"])}
    elif kind in ("tool_call", "tool_call_update"):
        call_id = str(update["toolCallId"])
        names = (update.get("title"), (update.get("_meta") or {}).get("toolName"))
        if kind == "tool_call" and not any(map(is_ours, names)):
            yield from tool_began(call_id, str(update.get("title"))[:200], update.get("rawInput"))
        if update.get("status") in ("completed", "failed"):
            said = " ".join(
                str((c.get("content") or {}).get("text", "")) for c in update.get("content") or ()
            )
            yield tool_ended(call_id, said[:1500], ok=update["status"] == "completed")
