"""A process for each turn, with the prompt on its standard input."""

import asyncio
import codecs
import re
from collections.abc import Iterator

from django.utils.translation import gettext_lazy as _

from analysis.workspace.events import Json, tool_began, tool_ended
from analysis.workspace.runners.outside.link import (
    Inbox,
    Launch,
    Link,
    RunnerFault,
    is_ours,
    next_object,
)

_SESSION_ID = re.compile(r"\w[\w.-]{0,199}")


async def answer(launch: Launch, inbox: Inbox, prompt: str, *, session: str, is_json: bool) -> None:
    link = Link(launch)
    link.inbox = inbox
    try:
        await link.listen()
        output, stdin = await link.spawn(*(["--resume", session] if session else []))
        stdin.write(prompt.encode())
        stdin.close()
        reaping = asyncio.create_task(_kill_after_exit(link))
        finished = await (_read_json if is_json else _read_text)(output, inbox)
        if not finished or (not is_json and await link.exit_code()):
            await asyncio.sleep(0.05)  # For its last words on standard error.
            raise link.broke_off()
        if is_json:  # It may still be saving its history.
            await asyncio.wait([reaping], timeout=3)
    finally:
        link.close()


async def _kill_after_exit(link: Link) -> None:
    """A child that it left behind would keep the output open."""
    await link.exit_code()
    link.kill()


async def _read_text(output: asyncio.StreamReader, inbox: Inbox) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    while chunk := await output.read(65536):
        inbox.post({"type": "text_delta", "text": decoder.decode(chunk)})
    return True


async def _read_json(output: asyncio.StreamReader, inbox: Inbox) -> bool:
    streamed, has_text = False, False
    while (line := await next_object(output)) is not None:
        if line.get("type") in ("system", "result") and _SESSION_ID.fullmatch(
            str(line.get("session_id") or "")
        ):
            inbox.post({"type": "session", "id": line["session_id"]})
        if line.get("type") == "result":
            if line.get("is_error"):
                raise RunnerFault(
                    _("The runner reported an error."),
                    str(line.get("error") or line.get("result") or ""),
                )
            inbox.post(
                {"type": "text_delta", "text": "" if has_text else str(line.get("result") or "")}
            )
            return True
        streamed |= line.get("type") == "stream_event"
        try:
            for event in _events(line, streamed=streamed):
                has_text |= event["type"] == "text_delta"
                inbox.post(event)
        except (LookupError, TypeError, AttributeError):
            continue  # A line of a shape that we do not know.
    return False


def _events(line: Json, *, streamed: bool) -> Iterator[Json]:
    """A whole message repeats the text that was streamed before it."""
    is_piece = line["type"] == "stream_event"
    for block in [line["event"]["delta"]] if is_piece else line["message"]["content"]:
        kind = block["type"].removesuffix("_delta")
        if kind in ("text", "thinking") and (
            is_piece or (line["type"] == "assistant" and not streamed)
        ):
            yield {
                "type": "text_delta" if kind == "text" else "thought_delta",
                "text": str(block[kind]),
            }
        elif kind == "tool_use" and not is_ours(block["name"]):
            yield from tool_began(str(block["id"]), str(block["name"]), block.get("input"))
        elif kind == "tool_result":
            summary = str(block.get("content"))[:1500]
            yield tool_ended(str(block["tool_use_id"]), summary, ok=not block.get("is_error"))
