"""Plays runs on an event loop in a thread of its own, so that no database wait enters a latency."""

import asyncio
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, suppress

from django.utils.translation import gettext as _

from campaigns.execution.backoff import Backoff
from campaigns.execution.dialogue import Dialogue
from campaigns.execution.schedule import PlannedCase, Schedule
from campaigns.runs.records import RunRecord
from campaigns.scoring.helper_models import Helpers
from campaigns.targets.connection import Connection, Conversation
from config.lib.language import in_analysis_language

logger = logging.getLogger(__name__)

# With the next slot further off than this, the pool ends and the campaign holds no thread.
LONGEST_WAIT_SECONDS = 3
# No run starts while results older than this are unsaved, which bounds what a crash loses.
UNSAVED_SECONDS = 0.2
# A process that stood still this long, as on a sleeping laptop, cannot vouch for its clocks.
STALL_SECONDS = 2
PLAYS_THROUGH_STALLS = 3
STARTS_AT_ONCE = 4
# A timed campaign that is this far behind has a queue to protect, and no timetable to keep.
BEHIND_SECONDS = 5


class RunPool:
    def __init__(
        self, schedule: Schedule, numbers: Iterator[int], connections: dict[str, Connection]
    ) -> None:
        """`connections` are by variant."""
        self.finished: deque[tuple[int, RunRecord]] = deque()
        self.ended = threading.Event()
        self.error: Exception | None = None
        self.lag = self.worst_lag = 0.0
        # A wait before this was a pause or downtime, and is no lag.
        self._began = time.time()
        # Set by whoever saves: all that had finished by this time is stored.
        self.saved_until = time.monotonic()

        self._schedule, self._numbers, self._connections = schedule, numbers, connections
        self._helpers = Helpers(model for case in schedule.cases for model in case.models.values())
        self._stopping = threading.Event()
        self._next_request = 0.0
        self._backoffs = {variant: Backoff() for variant in connections}
        self._held_slot, self._held_seconds = -1, 0.0
        self._stalls, self._last_look = 0, time.time()
        threading.Thread(target=self._run, name="pool", daemon=True).start()

    def stop(self) -> None:
        """Runs in flight are abandoned."""
        self._stopping.set()
        self.ended.wait()

    def _run(self) -> None:
        try:
            with in_analysis_language():
                asyncio.run(self._until_stopped())
        except Exception as error:
            self.error = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
        finally:
            self.ended.set()

    async def _until_stopped(self) -> None:
        async with AsyncExitStack() as stack:
            for connection in self._connections.values():
                await stack.enter_async_context(connection)
            await stack.enter_async_context(self._helpers)
            self._last_look = time.time()  # Loading an agent's code is no stall.
            playing = asyncio.create_task(self._play_due())
            while not (playing.done() or self._stopping.is_set()):
                await asyncio.wait([playing], timeout=0.05)
                self._count_stalls()
            playing.cancel()
            with suppress(asyncio.CancelledError):
                await playing

    def _count_stalls(self) -> int:
        # By the wall clock: the monotonic one stops while a machine sleeps.
        before, self._last_look = self._last_look, time.time()
        self._stalls += self._last_look - before > STALL_SECONDS
        return self._stalls

    async def _play_due(self) -> None:
        free = asyncio.Semaphore(self._schedule.pace.concurrency)
        active: set[asyncio.Task[None]] = set()
        async with asyncio.TaskGroup() as group:
            for number in self._numbers:
                due = self._schedule.due(number)
                while (wait := due - time.time()) > 0:
                    if wait > LONGEST_WAIT_SECONDS and not active:
                        return
                    await asyncio.sleep(min(wait, 0.1))
                await free.acquire()
                await self._hold_while_busy(number, due)
                while time.monotonic() - self.saved_until > UNSAVED_SECONDS:
                    await asyncio.sleep(0.01)
                active.add(task := group.create_task(self._play(number, due)))
                task.add_done_callback(active.discard)
                task.add_done_callback(lambda _task: free.release())
                # A few starts for each pass of the loop, so that no reply waits behind a burst.
                if number % STARTS_AT_ONCE == 0:
                    await asyncio.sleep(0)

    async def _hold_while_busy(self, number: int, due: float) -> None:
        """A slot's runs are held for half of it at most, so that an outage shows in every slot."""
        slot, every = self._schedule.slot_of(number), self._schedule.real_every
        if slot != self._held_slot:
            self._held_slot, self._held_seconds = slot, 0
        to_next_slot = due + every - time.time()
        keeps_time = every and to_next_slot > -BEHIND_SECONDS
        most = min(every / 2 - self._held_seconds, to_next_slot) if keeps_time else math.inf
        self._held_seconds += await self._backoffs[self._schedule.case_of(number).variant].wait(
            most
        )

    async def _play(self, number: int, due: float) -> None:
        started = 0.0

        async def wait_for_turn() -> None:
            nonlocal started
            if limit := self._schedule.pace.rate_limit:
                turn = max(self._next_request, time.monotonic())
                self._next_request = turn + 60 / limit
                await asyncio.sleep(turn - time.monotonic())
            if not started:
                started = time.time()
                self.lag = started - max(due, self._began)
                self.worst_lag = max(self.worst_lag, self.lag)

        case = self._schedule.case_of(number)
        # After a stall it is played again, whatever its result: the delay was not the target's.
        for _attempt in range(PLAYS_THROUGH_STALLS):
            started, stalls = 0.0, self._count_stalls()
            record = await self._contained(case, wait_for_turn)
            if self._count_stalls() == stalls:
                break
        else:
            record = case.cancelled(_("Yanpan's own process kept stalling during this run."))
        record.started_at = self._schedule.clock_time(number, started or time.time())
        self.finished.append((number, record))

    async def _contained(
        self, case: PlannedCase, wait_for_turn: Callable[[], Awaitable[None]]
    ) -> RunRecord:
        """Whatever one reply does to our code, the other runs go on."""
        try:
            spec, connection = case.spec, self._connections[case.variant]
            conversation = Conversation(connection, spec.vars, spec.tool_results, wait_for_turn)
            return await Dialogue(
                case, conversation, self._helpers, self._backoffs[case.variant]
            ).run()
        except Exception:
            logger.exception("A run of “%s” broke", case.name)
            return case.cancelled(_("Yanpan broke. The server's log has the cause."))
