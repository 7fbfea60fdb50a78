from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from django.utils import translation

from benchmarks.shifts import HOUR, OUTAGE, SESSIONS, SLOWER, TWO_DAYS, WEEK, Traffic, planted_day
from campaigns.reporting import metrics
from campaigns.reporting.phrases import shift_text
from campaigns.reporting.report import report_of
from campaigns.reporting.shifts.search import find_shifts
from tests.support.factories import imported, run


def kinds(shifts):
    return [(shift["metric"], shift["scenario_id"], shift["until"] is not None) for shift in shifts]


def seconds(at):
    return datetime.fromisoformat(at).timestamp()


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("drop", ("pass_rate", "0", False)),
        ("latency", ("latency", "0", False)),
        ("outage", ("availability", None, True)),
    ],
)
def test_a_planted_fault_is_reported_once_and_dated(fault, expected):
    right = 0
    for seed in range(20):
        runs, began = planted_day(seed, fault)
        found = find_shifts(runs)
        right += kinds(found) == [expected] and abs(seconds(found[0]["at"]) - began) <= 5400
    assert right >= 16


@pytest.mark.parametrize("sort", ["", "mix", "bursts"])
def test_a_steady_day_rarely_raises_an_alarm(sort):
    assert sum(bool(find_shifts(planted_day(seed, sort)[0])) for seed in range(40)) <= 2


def test_a_drop_in_every_scenario_is_one_shift_for_all():
    runs, began = planted_day(1)
    runs["status"][(runs["at"] > began) & (np.arange(len(runs)) % 3 == 0)] = metrics.FAILED
    assert kinds(find_shifts(runs)) == [("pass_rate", None, False)]


def test_a_change_in_the_mix_of_scenarios_is_no_shift_even_without_case_names():
    runs, began = planted_day(1)
    runs["case"], runs["named"] = np.arange(len(runs)), False
    runs["scenario"] = np.where(runs["at"] > began, 8, runs["scenario"])
    runs["status"][(runs["at"] > began) & (np.arange(len(runs)) % 2 == 0)] = metrics.FAILED
    assert find_shifts(runs) == []


@pytest.mark.parametrize(
    "traffic",
    [
        SESSIONS,
        replace(SESSIONS, session_runs=25),
        replace(SESSIONS, spacing=300),
        replace(SESSIONS, named=True),
        replace(SESSIONS, harmed="availability"),
    ],
    ids=["short", "long", "interleaved", "named", "errors"],
)
def test_sessions_that_go_badly_are_no_shift(traffic):
    assert sum(bool(find_shifts(traffic.play(seed)[0])) for seed in range(20)) <= 2


@pytest.mark.parametrize("named", [False, True])
def test_a_step_shows_among_sessions(named):
    runs, began = replace(SESSIONS, named=named, spacing=120, fault="step", size=0.5).play(0)
    (step,) = find_shifts(runs)
    assert (step["metric"], step["until"], step["gradual"]) == ("pass_rate", None, False)
    assert seconds(step["at"]) == pytest.approx(began, abs=HOUR)
    assert step["after"] == pytest.approx(step["before"] / 2, abs=0.06)


def test_an_outage_shows_among_sessions_with_errors():
    runs, began = replace(SESSIONS, harmed="availability", **OUTAGE).play(0)
    (outage,) = find_shifts(runs)
    assert (outage["metric"], outage["after"]) == ("availability", 0)
    assert seconds(outage["at"]) == pytest.approx(began, abs=600)
    assert seconds(outage["until"]) == pytest.approx(began + 2400, abs=600)


def test_outages_do_not_hide_each_other():
    runs = np.sort(Traffic().play(0)[0], order="at")
    starts = range(200, 2400, 400)
    for start in starts:
        runs["status"][start : start + 15] = metrics.ERRORED
    found = find_shifts(runs)
    assert kinds(found) == [("availability", None, True)] * len(starts)
    assert [seconds(s["at"]) for s in found] == pytest.approx(runs["at"][starts], abs=120)


def test_cases_that_break_for_good_are_one_step_and_not_an_outage_in_each_slot():
    slot, case = np.divmod(np.arange(24 * 40), 40)
    runs = np.zeros(len(slot), metrics.RUN_FIELDS)
    runs["at"], runs["case"], runs["latency_ms"] = 1e9 + slot * HOUR + case, case, np.nan
    runs["status"][(slot >= 18) & (case < 20)] = metrics.ERRORED
    (step,) = find_shifts(runs)
    assert (seconds(step["at"]), step["until"], step["after"]) == (1e9 + 18 * HOUR, None, 0.5)


@pytest.mark.parametrize("metric", ["latency", "pass_rate", "availability"])
@pytest.mark.parametrize("traffic", [TWO_DAYS, WEEK, replace(TWO_DAYS, days=3, busy_hours=3)])
def test_a_daily_cycle_is_no_shift(traffic, metric):
    assert find_shifts(replace(traffic, cycle=metric).play(0)[0]) == []


@pytest.mark.parametrize("fault", ["step", "episode"])
def test_a_change_on_top_of_a_cycle_is_measured_against_the_same_time_of_day(fault):
    runs, began = replace(TWO_DAYS, cycle="latency", fault=fault, hours=3, **SLOWER).play(0)
    found = find_shifts(runs)
    assert kinds(found) == [("latency", None, fault == "episode")]
    assert seconds(found[0]["at"]) == pytest.approx(began, abs=HOUR)
    assert found[0]["after"] / found[0]["before"] == pytest.approx(1.6, abs=0.15)


@pytest.mark.parametrize(
    ("options", "levels"), [({"size": 0.25}, (0.96, 0.72)), (SLOWER, (800, 1280))]
)
def test_a_decline_is_one_gradual_shift_with_the_levels_at_its_ends(options, levels):
    runs, began = replace(WEEK, fault="decline", **options).play(0)
    (shift,) = find_shifts(runs)
    assert (shift["gradual"], shift["until"], shift["scenario_id"]) == (True, None, None)
    assert (shift["before"], shift["after"]) == pytest.approx(levels, rel=0.05)
    assert seconds(shift["at"]) == pytest.approx(began, abs=36 * HOUR)


def test_two_real_steps_are_not_called_gradual():
    runs = np.sort(Traffic().play(0)[0], order="at")
    runs["latency_ms"][800:] *= 1.5
    runs["latency_ms"][1600:] *= 1.5
    found = find_shifts(runs)
    assert [shift["gradual"] for shift in found] == [False, False]
    assert [seconds(s["at"]) for s in found] == pytest.approx(runs["at"][[800, 1600]], abs=900)


@pytest.mark.parametrize(
    ("gradual", "after", "ending"),
    [
        (False, 0.7, "90.0% → 70.0% from 14:20"),
        (True, 0.7, "90.0% → 70.0%, a gradual change"),
        (False, 0.99, "90.0% → 99.0% from 14:20 (an improvement)"),
    ],
)
def test_the_text_says_whether_a_shift_is_gradual_or_an_improvement(gradual, after, ending):
    shift = {"metric": "pass_rate", "scenario_id": None, "at": "2026-11-03T14:20", "until": None}
    shift |= {"gradual": gradual, "before": 0.9, "after": after}
    with translation.override("en"):
        text = shift_text({"trend": [], "scenarios": []}, shift)
    assert text == f"All scenarios: pass rate {ending}"


def test_runs_with_no_times_have_no_shifts(database):
    assert report_of(imported([run()] * 100 + [run("failed")] * 100))["shifts"] == []


def test_a_shift_reaches_the_page_the_export_and_both_stages(
    database, engineer, command, model, server
):
    def status(minute, scenario):
        return (
            "errored"
            if 200 <= minute < 240
            else "failed"
            if scenario == "退款" and minute >= 860
            else "passed"
        )

    runs = [
        run(
            status(m, s),
            scenario=s,
            case="c",
            reason="承诺了日期",
            started_at=f"2026-11-03T{m // 60:02}:{m % 60:02}",
        )
        for m in range(0, 1440, 10)
        for s in ("退款", "物流", "发票")
    ]
    campaign = imported(runs)
    outage, drop = report_of(campaign)["shifts"]
    assert (outage["at"][11:16], outage["until"][11:16], outage["after"]) == ("03:20", "04:00", 0)
    assert drop["pattern_ids"] == [report_of(campaign)["patterns"][0]["id"]]
    for text in (
        engineer.get(campaign.get_absolute_url()).text,
        command("campaign_report", campaign.pk),
    ):
        assert "退款：14:20 起通过率 100.0% → 0.0%" in text
    command("analyze_campaign", campaign.pk)
    assert (
        sum(
            '"from":"14:20"' in request.body["messages"][1]["content"]
            for request in server.requests
        )
        == 2
    )
