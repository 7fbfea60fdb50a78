"""Server-sent events. They only follow what is stored, so any process can serve any stream."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from django.db import Error, connection

from analysis.workspace import events
from analysis.workspace.models import Conversation, Exchange

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.02
KEEP_ALIVE_SECONDS = 15


class _Place(NamedTuple):
    conversation_id: int
    # The last that the stream has sent.
    seq: int


# The text to send, and the place after it. With no place, the stream is over.
_News = tuple[str, _Place | None]

# All streams share one thread, one connection and one poll.
_reader = ThreadPoolExecutor(1, "event reader")
_waiting: dict["asyncio.Future[_News]", _Place] = {}
_pollers: set["asyncio.Task[None]"] = set()


async def stream(conversation_id: int, seq: int) -> AsyncIterator[str]:
    """Ends when the conversation is idle and all has been sent."""
    yield "retry: 500\n\n"
    place: _Place | None = _Place(conversation_id, seq)
    while place:
        text, place = await _news_after(place)
        yield text


async def _news_after(place: _Place) -> _News:
    news: asyncio.Future[_News] = asyncio.get_running_loop().create_future()
    _waiting[news] = place
    if all(poller.done() for poller in _pollers):
        _pollers.clear()
        _pollers.add(asyncio.create_task(_poll()))
    try:
        async with asyncio.timeout(KEEP_ALIVE_SECONDS):
            return await news
    except TimeoutError:
        return ": waiting\n\n", place
    finally:
        del _waiting[news]


async def _poll() -> None:
    while _waiting:
        watched = dict(_waiting)
        found = await asyncio.get_running_loop().run_in_executor(
            _reader, _read, {*watched.values()}
        )
        for news, place in watched.items():
            if place in found and not news.done():
                news.set_result(found[place])
        await asyncio.sleep(POLL_SECONDS)


def _read(places: set[_Place]) -> dict[_Place, _News]:
    ids = {place.conversation_id for place in places}
    try:
        # In this order, so that a turn that ends between the two still has its last events sent.
        open_turns = Exchange.objects.filter(conversation_id__in=ids, ended_at=None)
        busy = set(open_turns.values_list("conversation_id", flat=True))
        counters = dict(Conversation.objects.filter(pk__in=ids).values_list("pk", "last_seq"))
        return {
            place: _news(place)
            for place in places
            if place.conversation_id not in busy
            or counters.get(place.conversation_id, 0) > place.seq
        }
    except Error as error:
        logger.warning("Events cannot be read: %s", error)
        connection.close()
        return dict.fromkeys(places, ("", None))  # Browsers connect again by themselves.


def _news(place: _Place) -> _News:
    if not (found := events.after(*place)):
        return "event: idle\ndata: {}\n\n", None
    text = "".join(f"id: {e['seq']}\ndata: {json.dumps(e, ensure_ascii=False)}\n\n" for e in found)
    return text, place._replace(seq=found[-1]["seq"])
