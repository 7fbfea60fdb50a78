"""An outside program as a runner: its output becomes events, and its calls run the tools."""

import json
import queue
import shutil
import time
import uuid
from collections.abc import Generator, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from analysis.workspace import events
from analysis.workspace.events import Json
from analysis.workspace.models import Exchange, RunnerConfig, RunnerSession
from analysis.workspace.runners import briefing
from analysis.workspace.runners.outside import command_line, confinement
from analysis.workspace.runners.outside.launcher import launch_for, swap_last_turn
from analysis.workspace.runners.outside.link import Inbox, Launch, Request, RunnerFault, on_the_loop
from analysis.workspace.runners.protocol import calling
from analysis.workspace.tools import Toolbox
from config.jobs.lease import THIS_PROCESS
from config.lib.errors import Refusal
from config.lib.text import middle_cut, one_line, printable, shorten
from config.security.outgoing import without_key
from config.security.personal_data import Masks
from modelconfigs.gateway.failures import Kind

PERMISSION_SECONDS = 60
HISTORY_CHARACTERS = 12_000


@dataclass
class OutsideRunner:
    config: RunnerConfig

    @property
    def name(self) -> str:
        return self.config.name

    @property
    def label(self) -> str:
        return f"{self.config.name} ({self.config.kind})"

    @property
    def is_remote(self) -> bool:
        return bool(self.config.url)

    @property
    def restriction(self) -> str:
        gap = confinement.gap(self.config)
        return gap and _("Only administrators may use “%s”.") % self.name + " " + gap

    def fault(self) -> str:
        if self.config.command and not shutil.which(self.config.command[0]):
            return _("The program “%s” is not found.") % self.config.command[0]
        if self.config.preset and self.config.model is None:
            return _("This preset needs a model.")
        if self.config.model and not self.config.model.enabled:
            return str(Kind.DISABLED.label)
        return ""

    def run(self, exchange: Exchange, box: Toolbox) -> Iterator[Json]:
        if fault := self.fault():
            raise Refusal(fault)
        launch, inbox = launch_for(self.config, box.conversation), Inbox()
        key = launch.environment.get("OPENAI_API_KEY", "")
        # A runner remembers earlier turns, whose placeholders stood for other values.
        masks = Masks(series=exchange.pk)
        work = self._start(exchange, box, launch, inbox, masks)
        work.add_done_callback(lambda _done: inbox.put({"type": "ended"}))
        text = ""
        try:
            for event in self._relayed(exchange, box, inbox, masks):
                event = json.loads(without_key(json.dumps(event), key))
                text += event["text"] if event["type"] == "text_delta" else ""
                yield masks.restore(event)
            if box.stopped():
                return
            work.result()
        except RunnerFault as failure:
            message, detail = failure.args
            detail = middle_cut(one_line(printable(without_key(detail, key))), 400)
            raise Refusal(f"{message} {detail}".strip()) from None
        finally:
            work.cancel()
        if not (text := masks.restore(text)).strip():
            raise Refusal(_("The runner's answer is empty."))
        yield {
            "type": "final",
            "text": text,
            "unmatched": box.unmatched(text),
        }

    def _start(
        self, exchange: Exchange, box: Toolbox, launch: Launch, inbox: Inbox, masks: Masks
    ) -> Future[None]:
        stored = RunnerSession.objects.filter(
            runner=self.config, conversation=box.conversation
        ).first()
        session, previous = (stored.key, stored.last_turn) if stored else ("", 0)
        # A runner keeps its history in its folder. If another machine has answered since, this
        # folder is behind, and the runner starts afresh from our own history.
        if swap_last_turn(launch, exchange.pk) != previous and not launch.url:
            session, previous = "", 0
        earlier = briefing.history(box.conversation, room=HISTORY_CHARACTERS)
        opening = briefing.instructions(box)
        opening += (
            f"Earlier messages: {json.dumps(earlier, ensure_ascii=False)}\n" if earlier else ""
        )
        # To a runner, a leading / is a command, and @ inlines a file.
        opening, question = (
            text.replace("@", "＠")
            for text in masks.hide([opening, f"Question: {exchange.question}"])
        )
        if self.config.kind == RunnerConfig.Kind.ACP:
            from analysis.workspace.runners.outside import resident

            turns = previous, exchange.pk
            return on_the_loop(
                resident.answer(
                    launch, inbox, opening=opening, question=question, session=session, turns=turns
                )
            )
        # If it cannot resume, the retry starts afresh from our own history. Otherwise it says its
        # id again.
        with box.write():
            RunnerSession.objects.filter(runner=self.config, conversation=box.conversation).delete()
        is_json = self.config.kind == RunnerConfig.Kind.JSON
        prompt = question if session and is_json else opening + question
        return on_the_loop(
            command_line.answer(launch, inbox, prompt, session=session * is_json, is_json=is_json)
        )

    def _relayed(
        self, exchange: Exchange, box: Toolbox, inbox: Inbox, masks: Masks
    ) -> Iterator[Json]:
        deadline, started = time.monotonic() + self.config.timeout_s, set()
        while not box.stopped():
            if time.monotonic() > deadline:
                raise Refusal(
                    _("The runner gave no whole answer within %d s.") % self.config.timeout_s
                )
            for item in _gathered(inbox):
                if isinstance(item, RunnerFault):
                    raise item
                if isinstance(item, Request) and item.kind == "tool":
                    result = yield from calling(box, *masks.restore(list(item.details)))
                    item.answer.set_result(masks.hide(result))
                elif isinstance(item, Request):
                    item.answer.set_result((yield from _permitted(exchange, box, item.details)))
                elif item["type"] == "ended":
                    return
                elif item["type"] == "session":
                    with box.write():
                        RunnerSession.objects.update_or_create(
                            runner=self.config,
                            conversation=box.conversation,
                            defaults={
                                "key": item["id"],
                                "last_turn": exchange.pk,
                                "process": THIS_PROCESS,
                            },
                        )
                elif item["type"] == "tool_start":
                    started.add(item["call_id"])
                    yield item
                elif item.get("text") or item.get("call_id") in started:
                    yield item


def _gathered(inbox: Inbox) -> list[Any]:
    """What has come so far, with pieces of text that follow each other joined."""
    items: list[Any] = []
    try:
        while len(items) < 100:
            item = inbox.get(block=not items, timeout=0.05)
            last = items[-1] if items else None
            if (
                isinstance(item, dict)
                and isinstance(last, dict)
                and "text" in item
                and item["type"] == last["type"]
            ):
                last["text"] += item["text"]
            else:
                items.append(item)
    except queue.Empty:
        pass
    return items


def _permitted(exchange: Exchange, box: Toolbox, action: str) -> Generator[Json, None, bool]:
    request_id, deadline = uuid.uuid4().hex, time.monotonic() + PERMISSION_SECONDS
    yield {
        "type": "status",
        "status": "permission",
        "request_id": request_id,
        "action": shorten(action, 2000),
    }
    answers = exchange.events.filter(data__request_id=request_id, data__has_key="allowed")
    while not (answer := answers.first()):
        if box.stopped() or time.monotonic() > deadline:
            yield events.permission_answer(request_id, allowed=False)
            return False
        time.sleep(0.1)
    return bool(answer.data["allowed"])
