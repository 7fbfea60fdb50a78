"""A resident Qwen Code's turn, beside a process for each turn and beside a bare ACP client.

TEST_QWEN=$(which qwen) python -m benchmarks.agents
"""

import asyncio
import os
import statistics
import time
from typing import Any

from benchmarks.harness import scratch_home, set_up_django

TURNS = 12


def through_yanpan(runner: Any, owner: Any, turns: int) -> float:
    """From the question to the saved answer, by the server's workers. The first turn warms up."""
    from analysis.workspace.models import Conversation
    from analysis.workspace.turn_job import ask

    conversation, times = Conversation.objects.create(owner=owner), []
    for _ in range(turns + 1):
        started = time.perf_counter()
        exchange = ask(conversation, "你好", runner.name)
        while exchange.ended_at is None:
            time.sleep(0.005)
            exchange.refresh_from_db()
        times.append(time.perf_counter() - started)
        assert exchange.answer == "好", exchange.parts
    return statistics.median(times[1:]) * 1000


async def bare(launch: Any) -> float:
    from acp.connection import Connection

    async def ignore(*_message: Any) -> None:
        return None

    pipe = asyncio.subprocess.PIPE
    place = {"cwd": launch.folder, "env": launch.environment}
    process = await asyncio.create_subprocess_exec(
        *launch.command, stdin=pipe, stdout=pipe, **place
    )
    async with Connection(ignore, process.stdin, process.stdout) as connection:
        await connection.send_request(
            "initialize", {"protocolVersion": 1, "clientCapabilities": {}}
        )
        session = await connection.send_request(
            "session/new", {"cwd": str(launch.folder), "mcpServers": []}
        )
        prompt, times = (
            {"sessionId": session["sessionId"], "prompt": [{"type": "text", "text": "你好"}]},
            [],
        )
        for _ in range(TURNS + 1):
            started = time.perf_counter()
            await connection.send_request("session/prompt", prompt)
            times.append(time.perf_counter() - started)
    process.stdin.close()
    await process.wait()
    return statistics.median(times[1:]) * 1000


def main() -> None:
    from analysis.workspace.models import Conversation, RunnerConfig
    from analysis.workspace.runners.outside.launcher import launch_for
    from config.jobs.workers import running_workers
    from tests.support.analyst import says
    from tests.support.factories import ModelConfigFactory, UserFactory
    from tests.support.loopback import Loopback
    from tests.support.model_server import completion

    def answer(request: Any) -> Any:
        return says("好") if request.body.get("stream") else completion("{}")

    with Loopback(answer) as server, running_workers():
        shared = {
            "command": [os.environ["TEST_QWEN"]],
            "preset": "qwen-code",
            "model": ModelConfigFactory(base_url=server.url),
        }
        owner = UserFactory()
        each_turn, resident = (
            RunnerConfig.objects.create(name=k, kind=k, **shared) for k in ("cli-json", "acp")
        )
        slow, ours = through_yanpan(each_turn, owner, 4), through_yanpan(resident, owner, TURNS)
        alone = asyncio.run(bare(launch_for(resident, Conversation.objects.create(owner=owner))))
    print(f"a process for each turn {slow:6.0f} ms   {slow / ours:.0f}x the resident's")
    print(f"resident                {ours:6.0f} ms   {ours - alone:+.0f} ms")
    print(f"bare client             {alone:6.0f} ms")


if __name__ == "__main__":
    with scratch_home() as folder:
        set_up_django()
        main()
