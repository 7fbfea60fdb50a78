"""Server-sent events. They only follow what is stored, so any process can serve any stream."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from django.db import DatabaseError, connection

from analysis.workspace import events
from analysis.workspace.models import Conversation, Exchange

POLL_SECONDS = 0.02
KEEP_ALIVE_SECONDS = 15
Found = TypeVar("Found")

# All streams share one thread, one connection and one poll.
_reader = ThreadPoolExecutor(1, "event reader")
# For each waiting stream, its conversation and the last seq that it has.
_waiting: dict["asyncio.Future[None]", tuple[int, int]] = {}
_pollers: set["asyncio.Task[None]"] = set()


async def stream(conversation_id: int, seq: int) -> AsyncIterator[str]:
    """Ends when the conversation is idle and all has been sent."""
    yield "retry: 500\n\n"
    while True:
        is_busy, found = await _read(_news, conversation_id, seq)
        if found:
            seq = found[-1]["seq"]
            yield "".join(
                f"id: {e['seq']}\ndata: {json.dumps(e, ensure_ascii=False)}\n\n" for e in found
            )
        elif not is_busy:
            yield "event: idle\ndata: {}\n\n"
            return
        else:
            yield ": waiting\n\n"
        if is_busy:
            await _change(conversation_id, seq)


def _news(conversation_id: int, seq: int) -> tuple[bool, list[events.Json]]:
    # In this order, so that a turn that ends between the two still has its last events sent.
    is_busy = Exchange.objects.filter(conversation_id=conversation_id, ended_at=None).exists()
    return is_busy, events.after(conversation_id, seq)


def _counters(conversation_ids: set[int]) -> dict[int, int]:
    return dict(
        Conversation.objects.filter(pk__in=conversation_ids)
        .order_by()
        .values_list("pk", "last_seq")
    )


async def _read(function: Callable[..., Found], *arguments: Any) -> Found:
    def read() -> Found:
        try:
            return function(*arguments)
        except DatabaseError:
            connection.close()
            raise

    return await asyncio.get_running_loop().run_in_executor(_reader, read)


async def _change(conversation_id: int, seq: int) -> None:
    changed = asyncio.get_running_loop().create_future()
    _waiting[changed] = conversation_id, seq
    if all(poller.done() for poller in _pollers):
        _pollers.clear()
        _pollers.add(asyncio.create_task(_poll()))
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(changed, KEEP_ALIVE_SECONDS)
    finally:
        del _waiting[changed]


async def _poll() -> None:
    while _waiting:
        await asyncio.sleep(POLL_SECONDS)
        watched = dict(_waiting)
        counters = await _read(_counters, {key for key, _seq in watched.values()})
        for changed, (key, seq) in watched.items():
            # A deleted conversation has no counter, and its streams must end too.
            if counters.get(key, seq + 1) > seq and not changed.done():
                changed.set_result(None)
