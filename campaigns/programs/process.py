"""One process of a user's code, which answers one line of JSON with another."""

import asyncio
import json
import os
import shutil
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from django.utils.translation import gettext as _
from pydantic_core import to_json

from config.lib.text import one_line, storable

HOST = Path(__file__).with_name("host.py")
MAX_LINE_BYTES = 16 * 1024**2
KEPT_OUTPUT = 300
# Yanpan's own settings hold its secrets, and would mislead the user's own Django.
_OURS = ("YANPAN_", "DJANGO_SETTINGS_MODULE")


class ProgramFailure(Exception):
    """`label` is the same for every failure of its kind."""

    def __init__(self, label: str, detail: str = "") -> None:
        super().__init__(f"{label}: {detail}" if detail else label)
        self.label, self.detail = label, detail


def usual_python() -> str:
    """That of the environment which the user has activated, or else our own."""
    is_active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    return (is_active and shutil.which("python")) or sys.executable


class Process:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin
        assert process.stdout
        self._process, self._input, self._output = process, process.stdin, process.stdout
        self._asked, self._last_words, self._ignored = 0, b"", b""
        self._draining = asyncio.create_task(self._drain())
        self.is_usable = True

    @classmethod
    async def start(cls, command: Sequence[str], folder: str) -> Self:
        """Raises OSError."""
        process = await asyncio.create_subprocess_exec(
            *command,
            cwd=folder or None,
            env={name: value for name, value in os.environ.items() if not name.startswith(_OURS)},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            limit=MAX_LINE_BYTES,
            # Ctrl-C is for us. The group also lets us end whatever it has started.
            start_new_session=True,
        )
        return cls(process)

    async def ask(self, request: dict[str, Any], seconds: float) -> dict[str, Any]:
        """Raises ProgramFailure. After anything but an error that it reported, it is ended."""
        self._asked += 1
        self.is_usable, self._ignored = False, b""
        try:
            async with asyncio.timeout(seconds):
                self._input.write(to_json({"id": self._asked, **request}) + b"\n")
                answer = await self._answer()
            self.is_usable = True
        except TimeoutError:
            ignored = storable(one_line(self._ignored.decode(errors="replace")))
            detail = ignored and _("Its last line was no answer to this request: %s") % ignored
            raise ProgramFailure(_("No complete reply within %g s") % seconds, detail) from None
        finally:
            if not self.is_usable:
                self.kill()
        if error := answer.get("error"):
            raise ProgramFailure(_("The code raised an error"), str(storable(error)))
        return answer

    async def _answer(self) -> dict[str, Any]:
        """A line that is not the answer is taken for a print."""
        while True:
            try:
                line = await self._output.readline()
            except ValueError:
                raise ProgramFailure(_("The reply is larger than 16 MiB")) from None
            if not line:
                await asyncio.wait([self._draining], timeout=0.5)
                said = one_line(self._last_words.decode(errors="replace"))
                raise ProgramFailure(_("Its process ended"), storable(said))
            with suppress(ValueError, RecursionError):
                if isinstance(answer := json.loads(line), dict) and answer.get("id") == self._asked:
                    return answer
            self._ignored = line[:KEPT_OUTPUT]

    async def _drain(self) -> None:
        assert self._process.stderr
        while chunk := await self._process.stderr.read(65536):
            self._last_words = (self._last_words + chunk)[-KEPT_OUTPUT:]

    @property
    def has_ended(self) -> bool:
        return self._process.returncode is not None

    def kill(self) -> None:
        self.is_usable = False
        self._input.close()
        with suppress(ProcessLookupError, PermissionError):
            if hasattr(os, "killpg"):
                os.killpg(self._process.pid, signal.SIGKILL)
            else:
                self._process.kill()

    async def close(self) -> None:
        """It may first end by itself, once its input does."""
        self._input.close()
        ending = asyncio.create_task(self._process.wait())
        await asyncio.wait([ending], timeout=0.5)
        self.kill()
        await asyncio.wait([ending, self._draining], timeout=2)
