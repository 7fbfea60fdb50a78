"""A server's start, its idle memory, an analysis's overhead, and latency while it is busy.

python -m benchmarks.serving
"""

import multiprocessing
import re
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest
import yaml

from benchmarks.harness import BARE, MANAGE, python, scratch_home, seconds_for, served, yanpan
from benchmarks.peers import campaign_file, start_target
from benchmarks.planting import day_of_runs, write_lines
from tests.support.loopback import wait_until
from tests.support.model_server import ModelServer
from tests.support.postgres import free_port
from tests.support.product import Product

ROUND_TRIP_SECONDS = 1
READERS = 10


def start(name: str, *command: object) -> None:
    port = free_port()
    with httpx2.Client(trust_env=False, follow_redirects=True) as browser:

        def first_page() -> bool:
            with suppress(httpx2.TransportError):
                return browser.get(f"http://127.0.0.1:{port}/").is_success
            return False

        with subprocess.Popen(
            [sys.executable, *map(str, command), str(port)], stdout=subprocess.DEVNULL
        ) as process:
            seconds = seconds_for(lambda: wait_until(first_page))
            time.sleep(2)
            status = Path(f"/proc/{process.pid}/status").read_text()
            process.terminate()
    mebibytes = int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024
    print(f"  {name:<26}{seconds:5.2f} s{mebibytes:6.0f} MiB")


def analyse(product: Product) -> None:
    product.api("/campaigns/1/analysis?quick=true", "POST")
    wait_until(lambda: product.api("/campaigns/1/analysis")["status"] == "completed")


def analysis_overhead(product: Product) -> None:
    print(f"Quick analysis of 8 scenarios, beyond two round trips of {ROUND_TRIP_SECONDS} s")
    first, *later = (seconds_for(lambda: analyse(product)) for _ in range(6))
    command = statistics.median(yanpan("analyze_campaign", 1, "--quick").seconds for _ in range(3))
    for name, seconds in (
        ("server, its first", first),
        ("server, later ones", statistics.median(later)),
        ("command, start included", command),
    ):
        print(f"  {name:<26}{seconds - 2 * ROUND_TRIP_SECONDS:+5.2f} s")


def keep_busy(product: Product, live: str, upload: Path | None) -> None:
    """Each reader opens a page a second, and an analysis is always running."""
    paths = ["/", "/campaigns/1", "/reports?run=1", f"/campaigns/{live}"]
    with httpx2.Client(trust_env=False, cookies=product.http.cookies) as product.http:
        if upload:
            form = {"files": {"file": upload.read_bytes()}, "data": {"wait": "false"}}
            product.api("/campaigns/import", "POST", **form)
        while True:
            product.api("/campaigns/1/analysis", "POST")
            for number in range(READERS):
                took = seconds_for(lambda n=number: product.http.get(product.url + paths[n % 4]))
                time.sleep(max(1 / READERS - took, 0))


def recorded_latency(product: Product, url: str, large_file: Path) -> None:
    print("Recorded latency of a 200 ms target, 64 at a time")
    definition = yaml.safe_load(campaign_file(url, delay=200, cases=100)) | {"repeats": 40}
    found = {"bare client": python(BARE, "client", url, 200, 2000).json()}
    for name, is_busy, upload in (
        ("server, alone", False, None),
        ("with pages and analyses", True, None),
        ("and with an import too", True, large_file),
    ):
        live = product.api("/campaigns", "POST", json=definition)["id"]
        readers = multiprocessing.Process(
            target=keep_busy, args=[product, live, upload], daemon=True
        )
        if is_busy:
            readers.start()
        while product.api(f"/campaigns/{live}")["status"] != "completed":
            time.sleep(1)
        if is_busy:
            assert readers.is_alive()
            readers.kill()
        found[name] = product.api(f"/campaigns/{live}/report")["summary"]["latency_ms"]
    for name, latency in found.items():
        print(f"  {name:<26}p50 {latency['p50']:.1f}, p95 {latency['p95']:.1f} ms")


def main() -> None:
    url = start_target()
    with scratch_home() as folder, ModelServer() as model:
        print("From start to the first page, and idle memory")
        start("bare Django", BARE, "site")
        start("yanpan", MANAGE, "serve", "--port")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("YANPAN_HOME", str(folder / "new"))
            start("yanpan, new data folder", MANAGE, "serve", "--port")

        model.respond = lambda request: time.sleep(ROUND_TRIP_SECONDS) or model.honest(request)
        yanpan("import_results", write_lines(folder / "runs", day_of_runs(2400)))
        yanpan("add_model", "m", "--base-url", model.url, "--model", "x", "--analysis-default")
        start("yanpan, with a model", MANAGE, "serve", "--port")
        with served() as product:
            time.sleep(2)
            analysis_overhead(product)
            recorded_latency(product, url, write_lines(folder / "large", day_of_runs(300_000)))


if __name__ == "__main__":
    main()
