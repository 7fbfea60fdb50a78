"""References: the least that a program could do for the same job.

python benchmarks/bare.py client URL DELAY CASES | insert FILE DATABASE | site PORT
"""

import json
import sys
import time


def client(url: str, delay: str, cases: str) -> None:
    """Sends and times, but checks and stores nothing."""
    import asyncio
    import statistics

    import aiohttp

    latencies, numbers = [], iter(range(int(cases)))

    async def work(session: aiohttp.ClientSession) -> None:
        for number in numbers:
            body = {"model": delay, "messages": [{"role": "user", "content": f"问 {number}"}]}
            started = time.perf_counter()
            async with session.post(f"{url}/chat/completions", json=body) as response:
                await response.read()
            latencies.append((time.perf_counter() - started) * 1000)

    async def play() -> None:
        async with aiohttp.ClientSession() as session:
            await asyncio.gather(*(work(session) for _ in range(64)))

    asyncio.run(play())
    cuts = statistics.quantiles(latencies, n=100)
    print(json.dumps({"p50": cuts[49], "p95": cuts[94]}))


def insert(file: str, database: str) -> None:
    """Parses each line and inserts a run and its turn: no checks, no indexes, one transaction."""
    import sqlite3
    from itertools import islice
    from pathlib import Path

    keys = ("id", "scenario", "case", "status", "score", "started_at", "latency_ms", "reason")
    with sqlite3.connect(database) as tables, Path(file).open(encoding="utf-8") as lines:
        tables.execute(f"CREATE TABLE runs (number, {', '.join(f'[{key}]' for key in keys)})")
        tables.execute("CREATE TABLE turns (run, user, reply)")
        numbered = enumerate(map(json.loads, lines))
        while batch := list(islice(numbered, 1000)):
            runs = [(n, *(run[key] for key in keys)) for n, run in batch]
            turns = [(n, *(message["content"] for message in run["messages"])) for n, run in batch]
            tables.executemany(f"INSERT INTO runs VALUES (?{', ?' * len(keys)})", runs)
            tables.executemany("INSERT INTO turns VALUES (?, ?, ?)", turns)


def site(port: str) -> None:
    """Django on uvicorn, with one empty page."""
    import uvicorn
    from django.conf import settings
    from django.core.asgi import get_asgi_application
    from django.http import HttpResponse
    from django.urls import path

    settings.configure(
        ROOT_URLCONF=(path("", lambda request: HttpResponse()),), ALLOWED_HOSTS=["*"]
    )
    uvicorn.run(get_asgi_application(), port=int(port), log_level="error", lifespan="off")


if __name__ == "__main__":
    {"client": client, "insert": insert, "site": site}[sys.argv[1]](*sys.argv[2:])
