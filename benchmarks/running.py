"""Recorded latency and throughput of `run_campaign`, beside a bare aiohttp client.

python -m benchmarks.running
"""

import asyncio
import json
import multiprocessing
import socket
import statistics
import sys
import time

import aiohttp
from aiohttp import web

from benchmarks.harness import python, scratch_home, yanpan

CONCURRENCY = 64
REPLY = {"choices": [{"message": {"content": "三个工作日内到账"}, "finish_reason": "stop"}]}


def serve(listener: socket.socket) -> None:
    async def chat(request: web.Request) -> web.Response:
        if delay := int((await request.json())["model"]):
            await asyncio.sleep(delay / 1000)
        return web.json_response(REPLY)

    application = web.Application()
    application.router.add_post("/v1/chat/completions", chat)
    web.run_app(application, sock=listener, print=None, access_log=None)


async def bare_client(url: str, delay: str, cases: int) -> None:
    """Sends and times, but checks and stores nothing."""
    latencies, numbers = [], iter(range(cases))

    async def work(session: aiohttp.ClientSession) -> None:
        for number in numbers:
            body = {"model": delay, "messages": [{"role": "user", "content": f"问 {number}"}]}
            started = time.perf_counter()
            async with session.post(f"{url}/chat/completions", json=body) as response:
                await response.read()
            latencies.append((time.perf_counter() - started) * 1000)

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(work(session) for _ in range(CONCURRENCY)))
    cuts = statistics.quantiles(latencies, n=100)
    print(json.dumps({"p50": cuts[49], "p95": cuts[94]}))


def campaign_file(url: str, delay: int, cases: int) -> str:
    head = f"name: b\nconcurrency: {CONCURRENCY}\ntarget: {{base_url: '{url}', model: {delay}}}\n"
    case = (
        "  - name: c{0}\n    turns:\n    - user: 问 {0}\n      checks: [{{contains: 三个工作日}}]\n"
    )
    return head + "scenarios:\n- name: s\n  cases:\n" + "".join(map(case.format, range(cases)))


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    multiprocessing.Process(target=serve, args=[listener], daemon=True).start()
    with scratch_home() as folder:
        for delay, cases in ((200, 2000), (0, 2000), (0, 20_000)):
            (folder / "c.yaml").write_text(campaign_file(url, delay, cases), "utf-8")
            ours = yanpan("run_campaign", folder / "c.yaml", "--format", "json")
            bare = python("-m", __spec__.name, url, delay, cases)
            summary = ours.json()["summary"]
            assert summary["passed"] == cases
            print(f"{cases} cases, {delay} ms target")
            for name, run, latency in (
                ("yanpan", ours, summary["latency_ms"]),
                ("bare", bare, bare.json()),
            ):
                print(
                    f"  {name:<7}{run.seconds:6.2f} s ({run.seconds / bare.seconds:.1f}x)"
                    f"{run.mebibytes:6.0f} MiB   p50 {latency['p50']:.1f} ms"
                    f"   p95 {latency['p95']:.1f} ms"
                )


if __name__ == "__main__":
    if sys.argv[1:]:
        asyncio.run(bare_client(sys.argv[1], sys.argv[2], int(sys.argv[3])))
    else:
        main()
