"""The calls and the time of an analysis, against a scripted model that answers at once.

python -m benchmarks.analysis [LARGEST]
"""

import sys
from collections import Counter

from benchmarks.harness import scratch_home, yanpan
from benchmarks.planting import day_of_runs, write_lines
from tests.support.model_server import ModelServer, step_of


def main() -> None:
    largest = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    for runs in (size for size in (1000, 100_000, 1_000_000) if size <= largest):
        with scratch_home() as folder, ModelServer() as server:
            file = write_lines(folder / "runs.jsonl", day_of_runs(runs))
            yanpan("import_results", file, "--format", "json")
            yanpan("add_model", "m", "--base-url", server.url, "--model", "m", "--analysis-default")
            sized = yanpan("analyze_campaign", 1, "--dry-run", "--format", "json")
            print(f"{runs:,} runs: {sized.json()['calls']} calls foreseen in {sized.seconds:.1f} s")
            # The reference is the quick analysis, which reads nothing.
            for name, options in (("quick", ["--quick"]), ("usual", []), ("again", [])):
                server.requests.clear()
                done = yanpan("analyze_campaign", 1, "--format", "json", *options)
                calls = dict(Counter(map(step_of, server.requests)))
                print(
                    f"  {name}{done.seconds:6.1f} s{done.mebibytes:5.0f} MiB, "
                    f"{len(server.requests)} calls: {calls}"
                )
            print(f"  {done.json()['notes']['reading']}")


if __name__ == "__main__":
    main()
