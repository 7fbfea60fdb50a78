"""A model that calls the tools in a loop."""

import asyncio
import json
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from django.utils.translation import ngettext

from analysis.workspace.events import Json
from analysis.workspace.models import Exchange
from analysis.workspace.runners import briefing
from analysis.workspace.runners.protocol import calling
from analysis.workspace.tools import Toolbox, described_tools
from config.lib.errors import Refusal
from config.lib.text import middle_cut, shorten
from config.security.vault import UnusableKey
from modelconfigs.gateway.failures import Kind
from modelconfigs.gateway.usage import Usage
from modelconfigs.models import ModelConfig

if TYPE_CHECKING:
    from modelconfigs.gateway.client import Completion, Gateway

MAX_STEPS = 16
MAX_CALLS_A_STEP = 10
RESULT_CHARACTERS = 8000
# Tokens that arrive within this time are stored as one event.
GATHER_SECONDS = 0.03


@dataclass
class ModelRunner:
    config: ModelConfig
    is_remote = True
    restriction = ""

    @property
    def name(self) -> str:
        return self.config.name

    @property
    def label(self) -> str:
        return self.config.name

    def fault(self) -> str:
        try:
            self.config.key()
        except UnusableKey:
            return str(Kind.STORED_KEY.label)
        return ""

    def run(self, exchange: Exchange, box: Toolbox) -> Iterator[Json]:
        from modelconfigs.gateway.client import Gateway

        messages, usage, texts = self._opening(exchange, box), Usage(), []
        gateway = Gateway(self.config)
        # The loop runs only while we wait for the model, so that tools may use the database.
        with asyncio.Runner() as loop:
            try:
                for _step in range(MAX_STEPS):
                    reply = yield from _streamed(loop, gateway, self._fitted(messages), usage, box)
                    if reply is None:
                        return
                    texts += [reply.text] if reply.text else []
                    if not reply.tool_calls:
                        text = "\n\n".join(texts)
                        yield {
                            "type": "final",
                            "text": text,
                            "unmatched": box.unmatched(text),
                            "usage": asdict(usage),
                        }
                        return
                    del reply.tool_calls[MAX_CALLS_A_STEP:]
                    messages.append(reply.as_message())
                    for call in reply.tool_calls:
                        result = yield from calling(box, call.name, _arguments(call.arguments))
                        messages.append(
                            {
                                "role": "tool",
                                "tool_call_id": call.id,
                                "content": self._shown(result),
                            }
                        )
            finally:
                loop.run(gateway.aclose())
        message = ngettext(
            "The model took %d step without an answer. Ask a narrower question.",
            "The model took %d steps without an answer. Ask a narrower question.",
            MAX_STEPS,
        )
        raise Refusal(message % MAX_STEPS)

    def _opening(self, exchange: Exchange, box: Toolbox) -> list[Json]:
        earlier = briefing.history(box.conversation, room=self.config.prompt_tokens // 3)
        said = [*earlier, {"role": "user", "content": exchange.question}]
        return [{"role": "system", "content": briefing.instructions(box)}, *said]

    def _shown(self, result: Json) -> str:
        limit = min(RESULT_CHARACTERS, self.config.prompt_tokens // 2)
        return middle_cut(json.dumps(result, ensure_ascii=False), limit)

    def _fitted(self, messages: list[Json]) -> list[Json]:
        """The oldest results are cut first. A character is at most about a token."""
        excess = (
            sum(len(message["content"] or "") for message in messages) - self.config.prompt_tokens
        )
        for message in messages[:-1]:
            if excess > 0 and message["role"] == "tool":
                short = shorten(message["content"], 200)
                excess -= len(message["content"]) - len(short)
                message["content"] = short
        return messages


def _streamed(
    loop: asyncio.Runner, gateway: "Gateway", messages: list[Json], usage: Usage, box: Toolbox
) -> Generator[Json, None, "Completion | None"]:
    pending: list[Json] = []

    def heard(kind: str, text: str) -> None:
        if not pending or pending[-1]["type"] != f"{kind}_delta":
            pending.append({"type": f"{kind}_delta", "text": ""})
        pending[-1]["text"] += text

    call = loop.get_loop().create_task(
        gateway.converse(messages, tools=described_tools(), usage=usage, on_delta=heard)
    )
    try:
        while not call.done() and not box.stopped():
            loop.run(asyncio.wait([call], timeout=GATHER_SECONDS))
            while pending:
                yield pending.pop(0)
        return call.result() if call.done() else None
    finally:
        call.cancel()


def _arguments(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text or "{}", parse_constant=str)
    return text
