"""How long an event takes from a model to a browser, and what open streams cost other pages.

python -m benchmarks.workspace
"""

import asyncio
import json
import shutil
import statistics
import time
from collections.abc import Iterator

import aiohttp
from playwright.async_api import Page, async_playwright

from benchmarks.harness import scratch_home
from tests.browser.conftest import BROWSERS, QUIET
from tests.support.loopback import Loopback, Response
from tests.support.model_server import delta
from tests.support.product import Product

STREAMS, TOKENS = 100, 300
# Each token is the time at which the model sent it. This notes when the page first shows it.
OBSERVER = """() => {
    window.seen = {};
    const dialogue = document.getElementById("dialogue");
    new MutationObserver(() => {
        const tokens = dialogue.textContent.match(/\\d{13}/g) ?? [];
        for (const sent of tokens) seen[sent] ??= Date.now() - sent;
    }).observe(dialogue, { childList: true, subtree: true });
}"""


def clock(request: object) -> Response:
    def frames() -> Iterator[str]:
        time.sleep(2)
        for _ in range(TOKENS):
            time.sleep(0.05)
            yield f"data: {json.dumps(delta(content=f'{time.time() * 1000:.0f} '))}\n\n"
        yield f"data: {json.dumps(delta('stop'))}\n\n"

    return Response(frames(), headers={"Content-Type": "text/event-stream"})


def cuts(values: list[float]) -> str:
    found = statistics.quantiles(values, n=100)
    return f"p50 {found[49]:5.0f} ms   p95 {found[94]:5.0f} ms"


async def page_times(session: aiohttp.ClientSession) -> list[float]:
    times = []
    for _ in range(60):
        started = time.perf_counter()
        async with session.get("/") as response:
            await response.read()
        times.append((time.perf_counter() - started) * 1000)
        await asyncio.sleep(0.1)
    return times


async def measure(page: Page, session: aiohttp.ClientSession, site: str, streams: int) -> None:
    await page.goto(f"{site}/workspace")
    await page.locator("#composer textarea").fill("?")
    async with page.expect_navigation():
        await page.locator("#composer button").click()
    await page.evaluate(OBSERVER)

    async def listen() -> None:
        async with session.get(f"{page.url.removeprefix(site)}/events") as response:
            assert b'"saved"' in await response.read()

    listening = asyncio.gather(*(listen() for _ in range(streams)))
    await asyncio.sleep(3)
    pages = await page_times(session)
    await listening
    await page.locator(".written").wait_for()
    delays = list((await page.evaluate("seen")).values())
    assert len(delays) == TOKENS
    print(f"{streams:3} other streams   model to page {cuts(delays)}   campaign list {cuts(pages)}")


async def run(product: Product) -> None:
    async with async_playwright() as playwright:
        path = next(filter(None, map(shutil.which, BROWSERS)))
        page = await (await playwright.chromium.launch(executable_path=path, args=QUIET)).new_page()
        await page.goto(product.link)
        cookies = "; ".join(f"{c['name']}={c['value']}" for c in await page.context.cookies())
        unlimited = aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(
            product.url, connector=unlimited, headers={"Cookie": cookies}
        ) as session:
            for streams in (0, STREAMS):
                await measure(page, session, product.url, streams)


if __name__ == "__main__":
    with scratch_home() as folder, Loopback(clock) as model, Product(folder / "served") as product:
        product.run("add_model", "clock", "--base-url", model.url, "--model", "x", "--default")
        product.serve()
        asyncio.run(run(product))
