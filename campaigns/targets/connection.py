"""A target while it is in use, and each conversation with it, from its set-up to its teardown."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from typing import Any, Self

from django.utils.translation import gettext as _

from campaigns.programs.pool import Pool, Seat
from campaigns.programs.process import ProgramFailure
from campaigns.runs.conversation import Message
from campaigns.runs.records import Timing
from campaigns.specs.target import HookSpec, TargetSpec
from campaigns.targets.answer import Answer, as_answer
from campaigns.targets.caller import PROTOCOLS, Caller
from campaigns.targets.protocol import OurFault, Protocol, Reply, TargetFailure
from campaigns.targets.tool_loop import with_mocked_tools
from config.lib.text import one_line, shorten
from config.security.vault import unseal
from modelconfigs.gateway.replies import MALFORMED, as_text


class Connection:
    def __init__(self, spec: TargetSpec, sealed_key: str, checks: Sequence[str] = ()) -> None:
        """`checks` are the cases' functions, which run in the same processes as the target's."""
        self.spec, self.key = spec, unseal(sealed_key, url=spec.base_url)
        self.callers = {
            hook.url: Caller(spec, "", hook.url)
            for hook in spec.hooks
            if hook.url and not spec.shares_host_with(hook)
        }
        if spec.base_url:
            self.callers[spec.base_url] = Caller(spec, self.key, spec.base_url)
        self.pools: dict[str, Pool] = {}
        if references := [*spec.functions, *checks]:
            self.pools["python"] = Pool.of_functions(references, spec.python, spec.folder)
        if spec.command:
            self.pools["command"] = Pool(spec.command, spec.folder)

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            for caller in self.callers.values():
                await stack.enter_async_context(caller)
            for pool in self.pools.values():
                stack.push_async_callback(pool.close)
                await pool.open()
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._stack.aclose()


class Conversation:
    def __init__(
        self,
        connection: Connection,
        variables: Mapping[str, Any],
        mocks: Mapping[str, Any],
        wait_for_turn: Callable[[], Awaitable[None]],
    ) -> None:
        """`wait_for_turn` is awaited before each request, to keep to a rate limit."""
        self._connection, self._spec = connection, connection.spec
        self._mocks, self._wait_for_turn = mocks, wait_for_turn
        self._seats = {name: Seat(pool) for name, pool in connection.pools.items()}
        self._history: list[Message] = []
        self.protocol = PROTOCOLS.get(self._spec.kind, Protocol)(
            self._spec, connection.key, variables
        )

    @property
    def context(self) -> dict[str, Any]:
        return {"vars": self.protocol.variables, "session_id": self.protocol.session_id}

    async def set_up(self) -> None:
        """Raises OurFault. Waiting for a process happens here, and so is no part of a latency."""
        try:
            for seat in self._seats.values():
                await seat.take()
        except ProgramFailure as failure:
            raise OurFault(str(failure)) from None
        if cause := self._spec.setup and await self._hook(self._spec.setup, "setup"):
            raise OurFault(_("The set-up failed. %s") % cause)

    async def tear_down(self) -> str:
        """Why it failed, if it did."""
        return await self._hook(self._spec.teardown, "teardown") if self._spec.teardown else ""

    def leave(self) -> None:
        for seat in self._seats.values():
            seat.leave()

    async def ask(self, text: str) -> Answer:
        """Raises TargetFailure, OurFault or Unfinished."""
        self._history.append({"role": "user", "content": text})
        if self._spec.tools:
            answer = await with_mocked_tools(
                self._request, self._history, self._mocks, self._spec.max_steps
            )
        else:
            answer = await self._request()
        # Without any calls that were not mocked: a server would want their results.
        self._history.append({"role": "assistant", "content": answer.text})
        return answer

    async def check(self, function: str, run: dict[str, Any]) -> dict[str, Any]:
        """Raises ProgramFailure."""
        request = {"type": "check", "function": function, "run": run | self.context}
        return await self._seats["python"].ask(request, self._spec.timeout_s)

    async def _request(self) -> Answer:
        await self._wait_for_turn()
        spec = self._spec
        if spec.base_url:
            return await self._connection.callers[spec.base_url].ask(self.protocol, self._history)
        request = {"type": "chat", "messages": self._history, "context": self.context}
        request |= {"function": spec.function} if spec.function else {}
        try:
            return _answer_of(await self._seats[spec.kind].ask(request, spec.timeout_s))
        except ProgramFailure as failure:
            # An exception's class makes a pattern of its own.
            kind, colon, message = failure.detail.partition(": ")
            is_named = colon and kind.isidentifier()
            label = f"{failure.label} ({kind})" if is_named else failure.label
            raise TargetFailure(
                label, shorten(one_line(message if is_named else failure.detail), 500)
            ) from None

    async def _hook(self, hook: HookSpec, kind: str) -> str:
        callers = self._connection.callers
        try:
            if hook.function:
                request = {"type": kind, "function": hook.function, "context": self.context}
                await self._seats["python"].ask(request, self._spec.timeout_s)
            else:
                caller = callers.get(hook.url) or callers[self._spec.base_url]
                await caller.run_hook(hook, self.protocol)
        except (ProgramFailure, TargetFailure, OurFault) as failure:
            return shorten(one_line(str(failure)), 500)
        return ""


def _may_hold_calls(key: str, value: Any) -> bool:
    is_unknown_list = key not in ("reply", "contexts") and isinstance(value, list) and bool(value)
    return is_unknown_list or "tool" in key.lower() or "call" in key.lower()


def _answer_of(given: dict[str, Any]) -> Answer:
    reply = Reply()
    try:
        if not given.keys() & {"reply", "tool_calls"}:
            raise LookupError("reply")
        # Calls under another key would be taken for no calls, and pass `tool_not_called`.
        if "tool_calls" not in given and any(_may_hold_calls(*item) for item in given.items()):
            raise LookupError("tool_calls")
        reply.say("" if given.get("reply") is None else as_text(given["reply"]))
        reply.add_calls(given.get("tool_calls"))
        reply.retrieve(given.get("contexts"))
        reply.count(given.get("prompt_tokens"), given.get("completion_tokens"))
    except MALFORMED:
        keys = ", ".join(key for key in given if key not in ("id", "latency_ms"))
        raise TargetFailure(_("The reply is not in the expected format"), keys) from None
    timing = Timing(
        latency_ms=round(given["latency_ms"], 1),
        prompt_tokens=reply.prompt_tokens,
        completion_tokens=reply.completion_tokens,
    )
    return as_answer(reply, timing)
