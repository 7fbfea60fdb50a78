"""Passing on a stream's text and thinking as they come."""

import re
from collections.abc import Callable

from config.lib.text import joined
from modelconfigs.gateway.replies import Reply

_START, _END = "<think>", "</think>"
# What may be the first half of a placeholder, or of an emoji.
_UNFINISHED = re.compile(r"(?:\[[A-Z0-9_]{0,24}|[\ud800-\udbff])\Z")


class Deltas:
    """A preview only: it knows of a leading <think> block, and the whole reply is read later."""

    def __init__(self, on_delta: Callable[[str, str], None]) -> None:
        self._on_delta, self._held, self._kind = on_delta, "", ""
        self._unsent = {"thought": "", "text": ""}
        self._thoughts_seen = self._pieces_seen = 0

    def follow(self, reply: Reply) -> None:
        """Call it after each chunk."""
        self._unsent["thought"] += "".join(reply.thoughts[self._thoughts_seen :])
        self._held += "".join(reply.pieces[self._pieces_seen :])
        self._thoughts_seen, self._pieces_seen = len(reply.thoughts), len(reply.pieces)
        self._sort_held(is_last=bool(reply.finish_reason))
        for kind, text in self._unsent.items():
            unfinished = None if reply.finish_reason else _UNFINISHED.search(text)
            ready = text[: unfinished.start()] if unfinished else text
            self._unsent[kind] = text[len(ready) :]
            if ready:
                self._on_delta(kind, joined([ready]))

    def _sort_held(self, *, is_last: bool) -> None:
        if not self._kind:
            self._held = self._held.lstrip()
            if _START.startswith(self._held) and not is_last:
                return
            self._kind = "thought" if self._held.startswith(_START) else "text"
            self._held = self._held.removeprefix(_START)
        if self._kind == "thought":
            thought, closed, rest = self._held.partition(_END)
            ready = len(thought) if closed or is_last else max(len(thought) - len(_END), 0)
            self._unsent["thought"] += thought[:ready]
            self._kind, self._held = (
                ("text", rest.lstrip()) if closed else ("thought", thought[ready:])
            )
        if self._kind == "text":
            self._unsent["text"] += self._held
            self._held = ""
