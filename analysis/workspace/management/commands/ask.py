import json
import signal
import threading
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.db import connection, transaction
from django.utils.translation import gettext as _

from analysis.workspace import asking, events
from analysis.workspace.models import Conversation, Exchange
from config.accounts.roles import first_administrator
from config.errors import Refusal
from config.management.base import ProductCommand
from config.text import as_id, printable


class Command(ProductCommand):
    help = "Ask the workspace one question, as the first administrator."
    reads_keys = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("question")
        parser.add_argument(
            "--runner", default="", help="catalogue, or a model's or an agent's name"
        )
        parser.add_argument("--conversation", metavar="ID", help="go on with this one")
        parser.add_argument("--format", choices=["text", "jsonl"], default="text")

    def handle(self, *, question: str, runner: str, format: str, **options: Any) -> None:
        conversation = self._conversation(options["conversation"])
        if (
            open_one := conversation.exchanges.filter(ended_at=None).first()
            if conversation.pk
            else None
        ):
            asking.TURN.run_once(open_one.pk)  # Ends it, if its process has died.
        with transaction.atomic():
            if not conversation.pk:
                conversation.save()
            exchange = asking.ask(conversation, question, runner)
        error, queries = "", []
        # As for Ctrl-C, so that the turn is stopped and an outside agent does not outlive us.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            for event in _followed(exchange):
                error = event["message"] if event["type"] == "error" else error
                queries += [event["sql"]] if "sql" in event else []
                if event.get("status") == "permission":  # Nobody is here to allow it.
                    asking.answer_permission(conversation, event["request_id"], allowed=False)
                    self.tell(f"{_('Refused')}: {event['action']}")
                if format == "jsonl":
                    self.stdout.write(json.dumps(event, ensure_ascii=False))
                elif event["type"] == "text_delta":
                    self.stdout.write(printable(event["text"]), ending="")
                self.stdout.flush()
        except (KeyboardInterrupt, BrokenPipeError):
            asking.stop(conversation)
            raise
        if format == "text":
            self.stdout.write(
                "".join(f"\n\n```sql\n{printable(sql)}\n```" for sql in dict.fromkeys(queries))
            )
            self.tell(_("To go on: --conversation %s") % conversation.pk)
        if error:
            raise Refusal(error)

    def _conversation(self, reference: str | None) -> Conversation:
        if (owner := first_administrator()) is None:
            raise Refusal(_("There is no administrator."))
        if reference is None:
            return Conversation(owner=owner)
        if found := Conversation.objects.filter(owner=owner, pk=as_id(reference) or 0).first():
            return found
        raise Refusal(_("There is no conversation “%s”.") % reference)


def _followed(exchange: Exchange) -> Iterator[events.Json]:
    """Works on the turn here, unless a running server has taken it."""
    ended = threading.Event()

    def work() -> None:
        while not (asking.TURN.run_once(exchange.pk) or ended.wait(0.5)):
            pass
        connection.close()

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    seq = exchange.events.values_list("seq", flat=True)[0] - 1
    while not ended.is_set():
        for event in events.after(exchange.conversation_id, seq):
            seq = event["seq"]
            yield event
            if event["type"] == "saved":
                ended.set()
                break
        time.sleep(0.01)
    worker.join()
