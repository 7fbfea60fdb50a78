import random
from itertools import combinations
from statistics import mean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from campaigns.reporting import metrics
from campaigns.reporting.intervals import rate_interval
from campaigns.reporting.report import report_of
from tests.support.factories import imported, run


def figures_of(cases):
    """`cases` holds, for each case, whether each of its trials passed."""
    trials = [(case, passed) for case, outcomes in enumerate(cases) for passed in outcomes]
    runs = np.zeros(len(trials), metrics.RUN_FIELDS)
    runs["case"] = [case for case, _ in trials]
    runs["status"] = [metrics.PASSED if passed else metrics.FAILED for _, passed in trials]
    return metrics.figures(metrics.Outcomes.of(runs))


CASES = st.lists(st.lists(st.booleans(), min_size=1, max_size=10), min_size=1, max_size=8)


def test_each_status_counts_as_the_definitions_say(database):
    runs = [
        run("passed", score=0.8, latency_ms=100),
        run("passed", latency_ms=200),
        run("failed", score=0.2, latency_ms=300),
        run("errored", score=0.9, latency_ms=30_000),
        run("unscored", score=0.5, latency_ms=400),
        run("cancelled", latency_ms=1),
    ]
    summary = report_of(imported(runs))["summary"]
    assert summary["pass_rate"] == 2 / 4
    assert summary["availability"] == 4 / 5
    assert summary["mean_score"] == pytest.approx(2 / 4)
    assert summary["latency_ms"] == {"p50": 250, "p95": 385, "p99": 397}
    assert [summary[key] for key in ("runs", "unscored", "cancelled")] == [6, 1, 1]


def test_an_empty_denominator_is_null_and_reads_as_a_dash(engineer):
    campaign = imported([run("cancelled")])
    summary = report_of(campaign)["summary"]
    assert {summary[k] for k in ("pass_rate", "pass_rate_ci", "availability", "mean_score")} == {
        None
    }
    assert summary["pass_k"] == {}
    assert "0.0%" not in engineer.get(campaign.get_absolute_url()).text


def test_without_repeats_the_interval_is_wilsons():
    cases = [[True]] * 81 + [[False]] * 182
    assert figures_of(cases)["pass_rate_ci"] == pytest.approx([0.2553, 0.3662], abs=1e-4)


@pytest.mark.parametrize("passing", [0, 6, 10])
def test_repeats_that_always_agree_add_no_certainty(passing):
    once = [[True]] * passing + [[False]] * (10 - passing)
    repeated = figures_of([case * 50 for case in once])
    assert repeated["pass_rate_ci"] == pytest.approx(figures_of(once)["pass_rate_ci"])


def test_the_interval_covers_the_true_rate_despite_repeats():
    chance, covered = random.Random(1), 0
    for _ in range(400):
        odds = [chance.betavariate(0.7, 0.3) for _ in range(30)]
        low, high = figures_of([[chance.random() < p for _ in range(8)] for p in odds])[
            "pass_rate_ci"
        ]
        covered += low <= 0.7 <= high
    assert covered / 400 >= 0.95


@pytest.mark.parametrize("flakiness", [0, 0.02])
def test_the_interval_covers_the_true_rate_when_a_few_cases_are_broken(flakiness):
    chance, covered = np.random.default_rng(1), 0
    for _ in range(400):
        odds = (chance.random(10) > 0.08) * (1 - flakiness)
        low, high = rate_interval(np.full(10, 48), chance.binomial(48, odds))
        covered += low <= 0.92 * (1 - flakiness) <= high
    assert covered / 400 >= 0.92


@given(CASES, st.data())
def test_a_further_failure_raises_no_bound(cases, data):
    index = data.draw(st.integers(0, len(cases) - 1))

    def bounds(case):
        return np.array(figures_of([*cases[:index], case, *cases[index + 1 :]])["pass_rate_ci"])

    passing, failing = bounds([*cases[index], True]), bounds([*cases[index], False])
    assert (failing <= passing + 1e-9).all()
    assert failing[0] <= bounds(cases[index])[0] + 1e-9


def test_one_failure_in_480_repeats_does_not_narrow_the_interval():
    clean = figures_of([[True] * 48] * 10)["pass_rate_ci"]
    flawed = figures_of([[False] + [True] * 47] + [[True] * 48] * 9)["pass_rate_ci"]
    assert (clean[0], flawed[0]) == pytest.approx((0.7225, 0.7196), abs=2e-4)


def test_a_log_with_no_verdicts_has_no_pass_rate_in_any_part(database):
    runs = [run("unscored", started_at="2026-11-03T10:00")] * 20
    runs += [run("errored", scenario="物流", started_at="2026-11-03T12:00")]
    report = report_of(imported(runs))
    parts = [report["summary"], *report["scenarios"], *report["trend"]]
    assert {part["pass_rate"] for part in parts} == {None}
    assert (report["summary"]["mean_score"], report["summary"]["availability"]) == (None, 20 / 21)
    assert report_of(imported([run("errored")]))["summary"]["pass_rate"] == 0


@given(CASES)
def test_the_interval_holds_the_rate(cases):
    found = figures_of(cases)
    assert 0 <= found["pass_rate_ci"][0] <= found["pass_rate"] <= found["pass_rate_ci"][1] <= 1


@given(CASES)
def test_pass_k_is_the_share_of_draws_that_all_pass(cases):
    counted = {
        str(k): mean(mean(map(all, combinations(case, k))) for case in cases)
        for k in range(1, min(8, *map(len, cases)) + 1)
    }
    assert figures_of(cases)["pass_k"] == pytest.approx(counted)


def test_a_case_is_repeated_only_within_its_scenario_and_variant(database):
    runs = [run(case="a", variant="v1"), run("failed", case="a", variant="v2")]
    report = report_of(imported(runs))
    assert list(report["summary"]["pass_k"]) == ["1"]
    assert [(v["name"], v["pass_rate"]) for v in report["variants"]] == [("v1", 1), ("v2", 0)]
    assert (
        report_of(imported([run(case="a"), run(case="a", scenario="物流")]))["summary"]["cases"]
        == 2
    )


def test_the_trend_starts_on_round_local_times_and_shows_gaps(database):
    times = ["14:20:05", "14:50:00", "19:10:00"]
    trend = report_of(imported([run(started_at=f"2026-11-03T{t}") for t in times] + [run()]))[
        "trend"
    ]
    assert trend[0]["at"] == "2026-11-03T14:00:00+08:00"
    assert [point["runs"] for point in trend] == [2, 0, 0, 0, 0, 1]
    assert trend[1]["pass_rate"] is None


def test_failures_with_the_same_reason_form_a_pattern(database):
    reasons = ["订单 2026110301 没查到。", "订单 2026110399 没查到", "HTTP 502", "HTTP 429", ""]
    patterns = report_of(imported([run("failed", reason=r) for r in reasons] + [run()]))["patterns"]
    assert [p["count"] for p in patterns] == [2, 1, 1, 1]
    assert patterns[-1]["label"] == "未记录原因"
