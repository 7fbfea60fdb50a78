"""A turn, from its question to its saved answer. It is a job, and no part of a request."""

import logging
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from analysis.workspace import events
from analysis.workspace.jobs import TURN
from analysis.workspace.models import Conversation, Event, Exchange, RunnerConfig, RunnerSession
from analysis.workspace.runners.registry import runner_named
from config.db.outages import is_outage, poll
from config.jobs.lease import Lease, LeaseLost
from config.lib.errors import Refusal
from config.lib.text import one_line, shorten, storable
from modelconfigs.gateway.failures import ModelFailure

logger = logging.getLogger(__name__)

MAX_QUESTION_CHARACTERS = 20_000
EVENTS_KEPT_FOR = timedelta(hours=1)


@transaction.atomic
def ask(
    conversation: Conversation,
    question: str,
    runner_name: str = "",
    parameters: dict[str, str] | None = None,
) -> Exchange:
    question = storable(question.strip())
    if not 0 < len(question) <= MAX_QUESTION_CHARACTERS:
        raise Refusal(_("Write a question, of 20,000 characters at most."))
    # Unasked, a conversation does not move to another provider.
    last = conversation.exchanges.last()
    runner = runner_named(runner_name or (last.runner if last else ""), conversation.owner)
    if parameters and runner.name != "catalogue":
        raise Refusal(_("Only the catalogue takes parameters."))
    conversation.title = conversation.title or shorten(one_line(question), 60)
    conversation.archived = False
    conversation.save(update_fields=["title", "archived", "updated_at"])  # Also takes the lock.
    if conversation.exchanges.filter(ended_at=None).exists():
        raise Refusal(_("The last question is still being answered. Wait, or stop it."))
    exchange = conversation.exchanges.create(
        question=question,
        parameters=storable(parameters or {}),
        runner=runner.name,
        language=translation.get_language() or "",
    )
    names = {
        "conversation_id": str(conversation.pk),
        "turn_id": str(exchange.pk),
        "runner": runner.name,
    }
    events.store(exchange, {"type": "meta", **names})
    sessions = RunnerSession.objects.filter(conversation=conversation, runner__name=runner.name)
    resident_in = sessions.filter(runner__kind=RunnerConfig.Kind.ACP).values_list(
        "process", flat=True
    )
    TURN.submit(exchange.pk, preferred_process=resident_in.first() or "")
    return exchange


@transaction.atomic
def stop(conversation: Conversation) -> None:
    """The turn ends here and now. Its worker finds its lease gone, and can write no more."""
    if exchange := conversation.exchanges.filter(ended_at=None).first():
        _stop(exchange)


def stop_all(**kwargs: object) -> None:
    for exchange in Exchange.objects.filter(pk__in=Event.objects.values("exchange")):
        _stop(exchange)


def _stop(exchange: Exchange) -> None:
    TURN.cancel(exchange.pk)
    _end(exchange, {"type": "error", "message": _("Stopped."), "stopped": True})
    TURN.submit(exchange.pk)  # Only to prune its events.


@transaction.atomic
def answer_permission(conversation: Conversation, request_id: str, *, allowed: bool) -> None:
    locked = conversation.exchanges.select_for_update(no_key=True)
    if exchange := locked.filter(ended_at=None).first():
        events.store(exchange, events.permission_answer(request_id[:40], allowed=allowed))


@transaction.atomic
def delete(conversation: Conversation) -> None:
    for exchange_id in conversation.exchanges.values_list("pk", flat=True):
        TURN.cancel(exchange_id)
    shutil.rmtree(conversation.runners_folder, ignore_errors=True)
    conversation.delete()


def _end(exchange: Exchange, last: events.Json) -> None:
    row = Exchange.objects.filter(pk=exchange.pk, ended_at=None)
    state = Exchange.State.DONE if last["type"] == "final" else Exchange.State.FAILED
    if row.update(state=state, ended_at=timezone.now()):
        events.store(exchange, last)
        exchange.parts = events.folded(exchange.events.values_list("data", flat=True))
        exchange.save(update_fields=["parts"])
        events.store(exchange, {"type": "saved"})


def take_turn(lease: Lease) -> None:
    rows = Exchange.objects.filter(pk=lease.subject_id)
    if (exchange := rows.first()) and exchange.ended_at is None:
        with translation.override(exchange.language):
            if exchange.state == Exchange.State.WAITING:
                last = _answer(exchange, lease)
            else:  # Starting again unasked would spend tokens twice.
                cause = lease.job.outage_text or _("The server stopped during this answer.")
                last = {"type": "error", "message": cause}
        with lease.write():
            _end(exchange, last)
    exchange = rows.first()
    ended_at = exchange and exchange.ended_at
    if ended_at and (left := ended_at + EVENTS_KEPT_FOR - timezone.now()) > timedelta(0):
        lease.release(after=left, blameless=True)
        return
    with lease.finish():
        if exchange:
            exchange.events.all().delete()


def _answer(exchange: Exchange, lease: Lease) -> events.Json:
    """Stores the runner's events, and returns the last one."""
    from analysis.workspace.subject import subject_of
    from analysis.workspace.tools import Toolbox

    with lease.write():
        Exchange.objects.filter(pk=exchange.pk).update(state=Exchange.State.RUNNING)
        events.store(exchange, {"type": "status", "status": "running"})
    try:
        with _watching(lease) as stopped:
            conversation = exchange.conversation
            box = Toolbox(conversation, lease.write, stopped.is_set, subject_of(conversation))
            # Checked again: this machine may be one that cannot confine a runner.
            for event in runner_named(exchange.runner, conversation.owner).run(exchange, box):
                if event["type"] == "final":
                    return {**event, "basis": asdict(box.basis_of_answer())}
                with lease.write():
                    events.store(exchange, event)
        return {"type": "error", "message": _("Stopped.")}
    except (Refusal, ModelFailure) as failure:
        return {"type": "error", "message": str(failure)}
    except Exception as error:
        if isinstance(error, LeaseLost) or is_outage(error):
            raise
        logger.exception("%s broke", exchange)
        return {"type": "error", "message": _("Yanpan broke on this question. Check its log.")}


@contextmanager
def _watching(lease: Lease) -> Iterator[threading.Event]:
    """The heartbeat is too slow for Stop."""
    ended = threading.Event()

    def look() -> None:
        if not lease.is_held():
            ended.set()

    threading.Thread(target=partial(poll, look, every=0.25, until=ended), daemon=True).start()
    try:
        yield ended
    finally:
        ended.set()
