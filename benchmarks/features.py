"""Every other feature, through each interface that has it, at two sizes.

python -m benchmarks.features [SEED]

The reference is the small size: a hundred times the input should cost at most as many times more.
"""

import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from benchmarks import other_tools
from benchmarks.harness import scratch_home, seconds_for, served, yanpan
from benchmarks.peers import campaign_file, start_target
from benchmarks.planting import day_of_runs, write_lines
from tests.support.loopback import wait_until
from tests.support.product import Product

SIZES = (1000, 100_000)
Action = Callable[[], object] | None
# A name, and how to do it through the page, the API and the command.
Feature = tuple[str, Action, Action, Action]


@dataclass
class Bench:
    product: Product
    folder: Path
    runs: int
    seed: int
    target: str

    def get(self, path: str) -> Action:
        return lambda: self.product.http.get(self.product.url + path).raise_for_status()

    def command(self, *arguments: object) -> Action:
        return partial(yanpan, *arguments, quiet=True)

    def newest(self) -> str:
        return self.product.api("/campaigns")[0]["id"]

    def wait_for_none(self, rows: str) -> None:
        wait_until(lambda: time.sleep(0.03) or not self.product.count(rows), 900)

    def importing(self, name: str, content: bytes) -> Feature:
        """Each until the report is there."""
        product, file = self.product, self.folder / "results"
        file.write_bytes(content)

        def page() -> None:
            csrf = {"X-CSRFToken": product.http.cookies["csrftoken"]}
            sent = product.http.post(
                f"{product.url}/campaigns/import", files={"file": content}, headers=csrf
            )
            if (review := sent.headers["Location"]).startswith("/imports/"):
                product.http.get(product.url + review)
                product.post(review)
            self.wait_for_none("campaigns_upload WHERE state <> 'done'")
            assert product.api(f"/campaigns/{self.newest()}/report")["summary"]["runs"] == self.runs

        form = {"files": {"file": content}, "data": {"again": "true"}}
        api = partial(product.api, "/campaigns/import", "POST", **form)
        return f"import {name}", page, api, self.command("import_results", file, "--format", "json")

    def files(self) -> Iterator[Feature]:
        runs = list(day_of_runs(self.runs, self.seed))
        yield self.importing("native", write_lines(self.folder / "native", runs).read_bytes())
        for kind in ("md", "json", "jsonl", "csv", "xlsx", "junit"):
            path = f"/campaigns/1/export.{kind}"
            command = self.command("campaign_report", 1, "--format", kind)
            yield f"export {kind}", self.get(path), self.get(f"/api{path}"), command
        for kind in ("csv", "xlsx"):
            yield self.importing(
                kind, self.product.call("GET", f"/campaigns/1/export.{kind}").content
            )
        for write in other_tools.WRITERS:
            yield self.importing(write.__name__, write(runs))

    def reading(self) -> Iterator[Feature]:
        product, sql = (
            self.product,
            "SELECT scenario, avg(is_passed) FROM runs WHERE campaign_id = 1 GROUP BY 1",
        )
        compared = self.get("/compare?base=1&new=2"), self.get("/api/campaigns/1/compare/2")
        yield "compare", *compared, self.command("compare_campaigns", 1, 2)

        def ask(question: str) -> None:
            conversation = product.post("/workspace/ask", question=question, runner="catalogue")
            product.http.get(f"{product.url}{conversation.headers['Location']}/events")
            assert not product.count("workspace_exchange WHERE state <> 'done'")

        for name, question in (("pass rate", "通过率"), ("latency", "延迟"), ("trend", "趋势")):
            question = f"活动 1 的{question}"
            command = self.command("ask", question, "--runner", "catalogue")
            yield f"ask: {name}", partial(ask, question), None, command
        yield "query", None, None, self.command("query_data", sql)
        yield "search knowledge", self.get("/workspace/knowledge?q=通过率"), None, None

        def analyse(campaign: int, start: Callable[[str], object]) -> None:
            start(f"/campaigns/{campaign}/analysis")
            self.wait_for_none("analysis_campaignanalysis WHERE status = 'generating'")
            assert product.api(f"/campaigns/{campaign}/analysis")["status"] == "completed"

        yield (
            "analyse, builtin",
            partial(
                analyse, 1, lambda path: product.post(f"{path}/generate", analysis_model="builtin")
            ),
            partial(analyse, 2, lambda path: product.api(f"{path}?model=builtin", "POST")),
            self.command("analyze_campaign", 3, "--model", "builtin"),
        )

        def overrule(send: Callable[[], object]) -> None:
            send()
            product.api("/campaigns/1/report")

        verdict = {"status": "failed", "note": "看过了"}
        yield (
            "overrule, new report",
            partial(overrule, partial(product.post, "/runs/1/overrule", **verdict)),
            partial(overrule, partial(product.api, "/runs/2/verdict", "POST", json=verdict)),
            None,
        )

        def delete(send: Callable[[], object]) -> None:
            send()
            self.wait_for_none("campaigns_campaign WHERE hidden")

        yield (
            "delete, until cleared",
            partial(delete, partial(product.post, "/campaigns/2/delete")),
            partial(delete, partial(product.call, "DELETE", "/campaigns/3")),
            None,
        )

    def playing(self, name: str, **shape: Any) -> Iterator[Feature]:
        text, product = campaign_file(self.target, **shape), self.product
        (self.folder / "c.yaml").write_text(text, "utf-8")
        definition = yaml.load(text, yaml.CSafeLoader)

        def play(start: Callable[[], object]) -> None:
            start()
            self.wait_for_none("campaigns_campaign WHERE status IN ('planned', 'running')")
            assert product.api(f"/campaigns/{self.newest()}/report")["summary"]["pass_rate"] == 1

        yield (
            f"play {name}",
            partial(play, lambda: product.post(f"/campaigns/{self.newest()}/again")),
            partial(play, partial(product.api, "/campaigns", "POST", json=definition)),
            self.command("run_campaign", self.folder / "c.yaml"),
        )
        drawer = f"/campaigns/{self.newest()}"
        run = re.findall(r"/reports\?run=\d+", product.http.get(product.url + drawer).text)[0]
        yield "  its drawer", self.get(drawer), self.get(f"/api{drawer}/report"), None
        yield "  a run", self.get(run), self.get(f"/api/runs/{run.partition('=')[2]}"), None

    def features(self) -> Iterator[Feature]:
        yield from self.files()
        yield from self.reading()
        scale = self.runs // 1000
        yanpan("add_model", "j", "--base-url", self.target, "--model", "judge", "--default")
        yield from self.playing("20 to 2,000 judged cases", cases=20 * scale, check="judge: 礼貌")
        yield from self.playing("5 to 500 scenarios", cases=10, scenarios=5 * scale)
        yield from self.playing("2 to 200 turns", cases=50, turns=2 * scale)
        yield "backup of all that", None, None, self.command("backup", self.folder / "backup")


def main() -> None:
    seed, target, times = int(sys.argv[1]) if sys.argv[1:] else 1, start_target(), {}
    print(f"{'Seconds, small and large':<30}{'page':^22}{'API':^22}{'command':^22}")
    for runs in SIZES:
        with scratch_home() as folder, served() as product:
            for index, (name, *ways) in enumerate(
                Bench(product, folder, runs, seed, target).features()
            ):
                # The command first, since a page's "Run again" needs something to copy.
                large = [way and seconds_for(way) for way in reversed(ways)][::-1]
                small = times.setdefault(index, large)
                cells = (
                    f"{a:7.2f}{b:7.2f}{b / a:5.0f}x  " if a else " " * 22
                    for a, b in zip(small, large, strict=True)
                )
                if runs == SIZES[-1]:
                    print(f"{name:<30}{''.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
