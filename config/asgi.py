import asyncio
import json
import os
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import Any

from django.conf import settings
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
# Whitenoise's files are small enough to be sent in one piece.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")


django_application = get_asgi_application()

# Each request has a thread and a database connection, so a crowd waits at the door instead.
# One that is slow, such as an import, gives up its place after a second.
VIEWS_AT_ONCE = 8
PLACE_SECONDS = 1
_places = asyncio.Semaphore(VIEWS_AT_ONCE)


async def _take_place() -> Callable[[], None]:
    """Returns what gives it back, which may be called more than once."""
    await _places.acquire()
    give_back = cache(_places.release)
    asyncio.get_running_loop().call_later(PLACE_SECONDS, give_back)
    return give_back


async def application(scope: Any, receive: Any, send: Any) -> None:
    """Refuse an oversized body at once: Django spools all of it before any view can object."""
    limit = (
        settings.MAX_IMPORT_BYTES
        if scope["path"].endswith("/import")
        else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    )
    received, held = 0, ExitStack()

    async def refuse() -> None:
        body = json.dumps({"detail": f"The request is larger than {limit // 1024**2} MiB."})
        headers = [(b"content-type", b"application/json"), (b"connection", b"close")]
        await send({"type": "http.response.start", "status": 413, "headers": headers})
        await send({"type": "http.response.body", "body": body.encode()})

    async def receive_within_limit() -> Any:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received <= limit:
            if message["type"] == "http.request" and not message.get("more_body"):
                held.callback(await _take_place())
            return message
        await refuse()
        return {"type": "http.disconnect"}

    async def send_and_leave(message: Any) -> None:
        held.close()
        await send(message)

    if int(dict(scope["headers"]).get(b"content-length", 0)) > limit:
        await refuse()
    else:
        with held:
            await django_application(scope, receive_within_limit, send_and_leave)
