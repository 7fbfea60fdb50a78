import json
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError, connection
from django.utils import translation
from django.utils.translation import gettext as _

from config.errors import Refusal
from config.first_start import prepare
from config.text import printable


class ProductCommand(BaseCommand):
    """Sets up the data folder first, and turns expected failures into one plain line."""

    requires_system_checks = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        return super().create_parser(prog_name, subcommand, allow_abbrev=False, **kwargs)

    def execute(self, *args: Any, **options: Any) -> None:
        with translation.override(_terminal_language()):
            try:
                prepare()
                super().execute(*args, **options)
            except Refusal as refusal:
                raise CommandError(printable(str(refusal))) from refusal
            except ValidationError as error:
                raise CommandError(printable(" ".join(error.messages))) from error
            except DatabaseError as error:
                raise CommandError(_("The database failed: %s") % error) from error
            except BrokenPipeError:
                # The reader, such as `head`, has seen enough. Keep Python's last flush quiet too.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            except KeyboardInterrupt:
                raise CommandError(_("Interrupted.")) from None

    def print_chunks(self, chunks: Iterable[str]) -> None:
        for chunk in chunks:
            self.stdout.write(chunk, ending="")

    def print_json(self, value: object) -> None:
        self.stdout.write(json.dumps(value, ensure_ascii=False, indent=2))

    def tell(self, message: str) -> None:
        """Progress and advice, kept out of the results."""
        self.stderr.write(printable(message), style_func=str)

    @contextmanager
    def showing_progress(self, read: Callable[[], str]) -> Iterator[None]:
        """While the block runs, show each new line that `read` gives."""
        from rich.console import Console
        from rich.text import Text

        console, done = Console(stderr=True), threading.Event()
        language, shown = translation.get_language(), read()

        def follow(show: Callable[[str], object], shown: str) -> None:
            with translation.override(language):
                while not done.wait(0.2):
                    if (line := read()) != shown:
                        show(shown := line)
            connection.close()

        with console.status(Text(shown)) as spinner:
            if not console.is_terminal:
                self.tell(shown)
            show = (lambda line: spinner.update(Text(line))) if console.is_terminal else self.tell
            follower = threading.Thread(target=follow, args=[show, shown], daemon=True)
            follower.start()
            try:
                yield
            finally:
                done.set()
                follower.join()


def _terminal_language() -> str:
    locale = os.environ.get("LC_ALL") or os.environ.get("LANG", "")
    return "en" if locale.startswith("en") else "zh-hans"
