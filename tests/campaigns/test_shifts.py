from datetime import datetime

import numpy as np
import pytest

from benchmarks.planting import planted_day
from campaigns.reporting import metrics
from campaigns.reporting.report import report_of
from campaigns.reporting.shifts import find_shifts
from tests.support.factories import imported, run


def kinds(shifts):
    return [(shift["metric"], shift["scenario_id"], shift["until"] is not None) for shift in shifts]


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
        right += (
            kinds(found) == [expected]
            and abs(datetime.fromisoformat(found[0]["at"]).timestamp() - began) <= 5400
        )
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
