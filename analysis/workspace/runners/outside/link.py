"""An outside runner's side of a turn. It lives on one event loop and posts to the turn's thread."""

import asyncio
import atexit
import json
import os
import queue
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from django.utils.translation import gettext_lazy as _

from analysis.workspace.events import Json
from analysis.workspace.runners.live_programs import kill_all, live_programs
from analysis.workspace.runners.outside.confinement import confined
from analysis.workspace.tools import described_tools

MAX_LINE_BYTES = 4 * 1024**2
MAX_OUTPUT_CHARACTERS = 2_000_000
TOO_MUCH = _("The runner wrote more than the limit, and was stopped.")


class RunnerFault(Exception):
    """A message that is not yet translated, and a detail."""


@dataclass
class Request:
    """For the turn's thread to answer: a tool call, or a question for the user."""

    kind: str
    details: Any
    answer: Future[Any] = field(default_factory=Future)


class Inbox(queue.SimpleQueue[Json | Request | RunnerFault]):
    size = 0

    def post(self, event: Json) -> None:
        if self.size <= MAX_OUTPUT_CHARACTERS:
            self.size += len(str(event))
            self.put(event if self.size <= MAX_OUTPUT_CHARACTERS else RunnerFault(TOO_MUCH, ""))

    async def ask(self, kind: str, details: Any) -> Any:
        request = Request(kind, details)
        self.put(request)
        return await asyncio.shield(asyncio.wrap_future(request.answer))


@dataclass(frozen=True)
class Launch:
    command: list[str]
    url: str
    folder: Path
    environment: dict[str, str] = field(repr=False)


class Link:
    """The runner's process, and the socket through which its MCP server reaches the tools."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.inbox: Inbox | None = None
        self.errors = b""
        self._process: asyncio.subprocess.Process | None = None
        self._server: asyncio.Server | None = None
        self._calls: set[asyncio.Task[Any]] = set()
        # Owner-only, and short: a socket's path may be about 100 characters at most.
        self._private = Path(tempfile.mkdtemp(prefix="yanpan-"))
        relay = Path(__file__).parents[2] / "mcp_server.py"
        self.mcp = {
            "command": sys.executable,
            "args": ["-I", str(relay), str(self._private / "tools")],
        }
        live_programs.add(self)

    async def listen(self) -> None:
        self._server = await asyncio.start_unix_server(
            self._call, self._private / "tools", limit=MAX_LINE_BYTES
        )

    async def _call(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if task := asyncio.current_task():
            self._calls.add(task)
            task.add_done_callback(self._calls.discard)
        try:
            name, arguments = json.loads(await reader.readline())
            if name and self.inbox:
                result = await self.inbox.ask("tool", (str(name), arguments))
            else:
                result = {"error": "No turn is running."} if name else {"tools": described_tools()}
            writer.write(json.dumps(result).encode())
        except asyncio.CancelledError:
            pass  # The turn was stopped, and will never answer.
        finally:
            writer.close()

    async def spawn(self, *extra: str) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        config = self._private / "mcp.json"
        with config.open("x", encoding="utf-8") as file:
            json.dump({"mcpServers": {"yanpan": self.mcp}}, file)
        command = [part.replace("{mcp_config}", str(config)) for part in self.launch.command]
        pipe = asyncio.subprocess.PIPE
        try:
            self._process = process = await asyncio.create_subprocess_exec(
                *confined([*command, *extra], self.launch.folder, self._private),
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=self.launch.folder,
                env=self.launch.environment,
                limit=MAX_LINE_BYTES,
                start_new_session=True,
            )
        except OSError as error:
            raise RunnerFault(_("The runner cannot be started."), str(error)) from None
        assert process.stdout is not None
        assert process.stdin is not None
        self._draining = asyncio.create_task(self._keep_last_errors(process))
        return process.stdout, process.stdin

    async def _keep_last_errors(self, process: asyncio.subprocess.Process) -> None:
        while process.stderr and (chunk := await process.stderr.read(65536)):
            self.errors = (self.errors + chunk)[-2000:]

    async def exit_code(self) -> int | None:
        """Not by `wait`, which also waits for any child that holds the pipes."""
        while self._process and self._process.returncode is None:
            await asyncio.sleep(0.005)
        return self._process.returncode if self._process else None

    def broke_off(self) -> RunnerFault:
        code = (
            f"(exit {self._process.returncode}) "
            if self._process and self._process.returncode
            else ""
        )
        return RunnerFault(
            _("The runner ended without finishing its answer."),
            code + self.errors.decode(errors="replace"),
        )

    def kill(self) -> None:
        if self in live_programs:
            live_programs.discard(self)
            if self._process:
                with suppress(ProcessLookupError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            shutil.rmtree(self._private, ignore_errors=True)

    def close(self) -> None:
        self.kill()
        for call in self._calls:
            call.cancel()
        if self._server:
            self._server.close()


async def next_object(reader: asyncio.StreamReader) -> Json | None:
    """None at the end. Lines that are no JSON object, such as banners, are passed over."""
    while True:
        try:
            line = await reader.readline()
        except ValueError:
            raise RunnerFault(TOO_MUCH, "") from None
        if not line:
            return None
        with suppress(ValueError, RecursionError):
            if isinstance(found := json.loads(line, parse_constant=str), dict):
                return found
        await asyncio.sleep(0)  # A flood of such lines must not hold up other runners.


def is_ours(tool_name: object) -> bool:
    """Calls of Yanpan's tools are reported as they run, so a runner's word of them is a repeat."""
    return str(tool_name).startswith("mcp__yanpan__") or "(yanpan MCP Server)" in str(tool_name)


_starting = threading.Lock()


def on_the_loop(work: Coroutine[Any, Any, None]) -> Future[None]:
    with _starting:
        return asyncio.run_coroutine_threadsafe(work, _loop())


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="runners", daemon=True).start()
    atexit.register(kill_all)
    return loop
