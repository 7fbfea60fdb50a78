"""The processes of one program. A conversation has one to itself, so its crash harms no other."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from typing import Any, Self

from django.utils.translation import gettext as _

from campaigns.programs.process import HOST, Process, ProgramFailure, usual_python
from config.lib.errors import Refusal

# Loading a framework or a model takes long, and is no part of any reply.
START_SECONDS = 300
# A program that answers as fast as this gains nothing from more processes than these.
INSTANT_MS, INSTANT_PROCESSES = 2, 4
# How long a conversation waits for one of those, in case they have all got stuck.
PATIENCE_SECONDS = 0.25


class Pool:
    def __init__(self, command: Sequence[str], folder: str, *, is_host: bool = False) -> None:
        self._command, self._folder, self._is_host = command, folder, is_host
        self._all: list[Process] = []
        self._idle: deque[Process] = deque()
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._starting, self._released_at = 0, 0.0
        # Of a recent reply. Until there is one, it is taken to be instant.
        self.latency_ms = 0.0

    @classmethod
    def of_functions(cls, references: Sequence[str], python: str, folder: str) -> Self:
        return cls([python or usual_python(), str(HOST), *references], folder, is_host=True)

    async def open(self) -> None:
        """Code that cannot even be loaded ends the campaign, and is charged to no run."""
        try:
            self.release(await self._start())
        except ProgramFailure as failure:
            raise Refusal(str(failure)) from None

    async def close(self) -> None:
        await asyncio.gather(*(process.close() for process in self._all))

    async def acquire(self) -> Process:
        """Raises ProgramFailure if a new one was needed, and did not start."""
        while True:
            while self._idle:
                if not (process := self._idle.pop()).has_ended:
                    return process
            is_stuck = time.monotonic() - self._released_at > PATIENCE_SECONDS
            count = self._starting + sum(
                process.is_usable or not process.has_ended for process in self._all
            )
            if is_stuck or self.latency_ms > INSTANT_MS or count < INSTANT_PROCESSES:
                return await self._start()
            self._waiting.append(turn := asyncio.get_running_loop().create_future())
            await asyncio.wait([turn], timeout=PATIENCE_SECONDS)
            turn.cancel()

    def release(self, process: Process) -> None:
        self._released_at = time.monotonic()
        if process.is_usable:
            self._idle.append(process)
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
                if self.latency_ms <= INSTANT_MS:
                    break

    async def _start(self) -> Process:
        self._starting += 1
        try:
            process = await Process.start(self._command, self._folder)
            self._all = [*(other for other in self._all if not other.has_ended), process]
            if self._is_host:
                await process.ask({"type": "start"}, START_SECONDS)
        except (OSError, ProgramFailure) as error:
            cause = error.detail or error.label if isinstance(error, ProgramFailure) else str(error)
            label = _("The code could not be started with %s") % self._command[0]
            raise ProgramFailure(label, cause) from None
        finally:
            self._starting -= 1
        return process


class Seat:
    """One conversation's use of a pool. It takes a process at its first question."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._process: Process | None = None

    async def take(self) -> Process:
        """After a crash or a hang that is a new one, in which a teardown can still run."""
        if self._process is None or not self._process.is_usable:
            self._process = await self._pool.acquire()
        return self._process

    async def ask(self, request: dict[str, Any], seconds: float) -> dict[str, Any]:
        """Its `latency_ms` is the program's own figure, or else ours."""
        process = await self.take()
        began = time.perf_counter()
        answer = await process.ask(request, seconds)
        measured, own = (time.perf_counter() - began) * 1000, answer.get("latency_ms")
        answer["latency_ms"] = (
            own if isinstance(own, int | float) and 0 <= own <= measured else measured
        )
        self._pool.latency_ms += (answer["latency_ms"] - self._pool.latency_ms) / 4
        return answer

    def leave(self) -> None:
        if self._process:
            self._pool.release(self._process)
        self._process = None
