"""Plants kinds of failure, and measures how many are found.

python -m benchmarks.findings
"""

from statistics import fmean
from typing import Any

from benchmarks import planting
from benchmarks.harness import scratch_home, set_up_django

SEEDS = 10


def planted_campaign(
    domain: str, language: str, seed: int
) -> tuple[Any, dict[str, tuple[str, str]]]:
    """1,000 short runs with 300 failures, and by run id each failure's scenario and kind."""
    from tests.support.factories import imported, run

    failures = planting.planted_failures(planting.wordings(domain, language), seed)
    runs = [run("failed", scenario=scenario, reason=reason) for scenario, _kind, reason in failures]
    campaign = imported(runs + [run(scenario=f"s{n % planting.SCENARIOS}") for n in range(700)])
    ids = campaign.runs.order_by("number").values_list("pk", flat=True)
    return campaign, {str(pk): failure[:2] for pk, failure in zip(ids, failures, strict=False)}


def patterns_and_prompts() -> None:
    from analysis.calls.prompt import Given
    from analysis.control import start_analysis
    from analysis.jobs import ANALYSIS
    from analysis.models.analysis import QUICK
    from tests.support.factories import ModelConfigFactory
    from tests.support.model_server import ModelServer, evidence

    print("Patterns         precision  recall  pairs in a prompt  calls  most characters")
    with ModelServer() as server:
        ModelConfigFactory(base_url=server.url, is_analysis_default=True)
        for domain in (*planting.TUNED_ON, *planting.HELD_OUT):
            for language in ("zh", "en"):
                rows = []
                for seed in range(100, 100 + SEEDS):
                    campaign, truth = planted_campaign(domain, language, seed)
                    server.requests.clear()
                    start_analysis(campaign, most_read=QUICK)
                    ANALYSIS.run_to_end(campaign.pk)
                    found = {
                        str(pk): key for pk, key in campaign.runs.values_list("pk", "pattern_id")
                    }
                    shown = {
                        key
                        for request in server.requests
                        for key in Given.found_in(evidence(request)).runs
                    }
                    rows.append(
                        (
                            *planting.b_cubed(
                                [kind for _s, kind in truth.values()], [found[key] for key in truth]
                            ),
                            len({truth[key] for key in shown}) / len(set(truth.values())),
                            len(server.requests),
                            sum(
                                len(m["content"])
                                for r in server.requests
                                for m in r.body["messages"]
                            ),
                        )
                    )
                precision, recall, reached, calls, characters = zip(*rows, strict=True)
                print(
                    f"  {domain + '*' * (domain in planting.HELD_OUT):<10}{language:<5}"
                    f"{fmean(precision):9.2f}"
                    f"{fmean(recall):8.2f}{fmean(reached):19.1%}{max(calls):7}{max(characters):17,}"
                )
    print("  * held out from tuning")


if __name__ == "__main__":
    with scratch_home():
        set_up_django()
        patterns_and_prompts()
