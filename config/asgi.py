import json
import os
import warnings
from typing import Any

from django.conf import settings
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
# Whitenoise's files are small enough to be sent in one piece.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")


django_application = get_asgi_application()


async def application(scope: Any, receive: Any, send: Any) -> None:
    """Refuse an oversized body at once: Django spools all of it before any view can object."""
    limit = (
        settings.MAX_IMPORT_BYTES
        if scope["path"].endswith("/import")
        else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    )
    received = 0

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
            return message
        await refuse()
        return {"type": "http.disconnect"}

    if int(dict(scope["headers"]).get(b"content-length", 0)) > limit:
        await refuse()
    else:
        await django_application(scope, receive_within_limit, send)
