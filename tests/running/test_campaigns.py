import threading
import time
from datetime import timedelta
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from django.core.management import CommandError
from django.db.models import F
from django.utils import timezone

from analysis.models import CampaignAnalysis
from campaigns.execution import control
from campaigns.execution.control import PLAY
from campaigns.models import Campaign, Playback
from campaigns.reporting.report import report_of
from config.models import Job
from modelconfigs.models import ModelConfig
from tests.support.factories import KEY, ModelConfigFactory, imported
from tests.support.live import as_file, case, definition, echo, played, started, statuses
from tests.support.loopback import Response, dripping, wait_until

pytestmark = pytest.mark.usefixtures("database")

PRODUCTION = {"window": "0.2s", "every": "0.1s"}


def status_of(campaign):
    return Campaign.objects.get(pk=campaign.pk).status


def hang_after(target, count):
    target.respond = lambda request: echo(request) if len(target.requests) <= count else dripping()


@pytest.fixture
def ten_cases(target, tmp_path):
    odd = {"502": lambda: Response("", 502), "挂起": dripping}
    target.respond = lambda r: odd.get(r.body["messages"][0]["content"], lambda: echo(r))()
    names = [*(f"对{n}" for n in range(6)), "错1", "错2", *odd]
    data = definition(target, *(case(name, {"contains": "对"}) for name in names))
    data["target"]["timeout_s"] = 1
    return as_file(tmp_path, data)


def test_wrong_answers_and_outages_are_told_apart(ten_cases, target, command):
    report = command("run_campaign", ten_cases, "--format", "json")
    summary = report["summary"]
    assert (summary["pass_rate"], summary["availability"], len(target.requests)) == (0.6, 0.8, 10)
    assert summary["latency_ms"]["p99"] < 1000

    suites = ElementTree.fromstring(
        command("campaign_report", report["campaign"]["id"], "--format", "junit")
    )
    assert [suites.get(key) for key in ("tests", "failures", "errors")] == ["10", "2", "2"]
    assert [len(suites.findall(f".//{tag}")) for tag in ("testcase", "failure", "error")] == [
        10,
        2,
        2,
    ]

    exported = command("campaign_report", report["campaign"]["id"], "--format", "jsonl")
    assert report_of(imported(exported.encode()))["summary"] == summary


def test_the_gate_fails_below_the_rate(ten_cases, command):
    assert "60.0%" in command("run_campaign", ten_cases, "--fail-under", "0.6")
    with pytest.raises(CommandError, match=r"低于 61\.0%") as raised:
        command("run_campaign", ten_cases, "--fail-under", "61%")
    assert raised.value.returncode == 3


def test_the_gate_fails_when_too_little_was_scored(target, server, command, tmp_path):
    ModelConfigFactory(base_url=server.url, is_default=True)
    server.respond = lambda request: Response("", 401)
    file = as_file(tmp_path, definition(target, case("对"), case("待判", {"judge": "礼貌"})))
    with pytest.raises(CommandError, match="2 次中 1 次已评分") as raised:
        command("run_campaign", file, "--fail-under", "0")
    assert raised.value.returncode == 3


def test_an_accelerated_campaign_keeps_its_own_clock(target):
    schedule = {"window": "1h", "every": "25m", "time_scale": 36000}
    campaign = played(definition(target, schedule=schedule, repeats=2, start_at="2026-01-01 08:00"))
    times = [
        f"{timezone.localtime(run.started_at):%H:%M}" for run in campaign.runs.order_by("number")
    ]
    assert times == ["08:00", "08:00", "08:25", "08:25", "08:50", "08:50"]


def test_a_slot_is_spread_fairly_across_scenarios(target):
    sizes = {"大": 6, "小": 2}
    scenarios = [
        {"name": s, "cases": [case(f"{s}{n}") for n in range(size)]} for s, size in sizes.items()
    ]
    played(definition(target, scenarios=scenarios, concurrency=1))
    assert (
        "".join(r.body["messages"][0]["content"][0] for r in target.requests) == "大大小大大大小大"
    )


def test_concurrency_is_reached_and_not_passed(target):
    together, busy, most = threading.Barrier(4, timeout=10), set(), []

    def respond(request):
        busy.add(id(request))
        most.append(len(busy))
        together.wait()
        busy.remove(id(request))
        return echo(request)

    target.respond = respond
    assert set(statuses(played(definition(target, repeats=12, concurrency=4)))) == {"passed"}
    assert max(most) == 4


def test_the_rate_limit_spaces_the_requests(target):
    runs = played(definition(target, repeats=4, rate_limit=300)).runs.order_by("started_at")
    assert (runs[3].started_at - runs[0].started_at).total_seconds() > 0.5


def test_a_slow_target_delays_runs_and_drops_none(target, engineer):
    target.respond = lambda request: time.sleep(0.15) or echo(request)
    campaign = played(
        definition(target, schedule={"window": "0.04s", "every": "0.01s"}, concurrency=1)
    )
    assert statuses(campaign) == ["passed"] * 4
    assert campaign.playback.worst_lag_s > 0.4
    Playback.objects.update(worst_lag_s=90)
    assert "晚了 1m 30s" in engineer.get(campaign.get_absolute_url()).text


def test_a_waiting_campaign_holds_no_thread(target):
    campaign = started(definition(target, schedule={"window": "1h", "every": "10m"}))
    PLAY.run_once(campaign.pk)
    job = Job.objects.get()
    assert (job.holder, statuses(campaign), status_of(campaign)) == ("", ["passed"], "running")
    assert timedelta(minutes=9) < job.free_at - timezone.now() < timedelta(minutes=10)


def test_a_later_start_waits_as_planned(target):
    campaign = started(definition(target, start_at=timezone.now() + timedelta(hours=1)))
    PLAY.run_once(campaign.pk)
    assert (status_of(campaign), target.requests) == ("planned", [])


@pytest.mark.parametrize(
    ("time_scale", "expected"),
    [(1, ["passed", "cancelled", "cancelled", "passed"]), (2, ["passed", "passed"])],
)
def test_downtime_is_a_gap_only_on_the_production_line(target, time_scale, expected):
    campaign = started(
        definition(target, schedule={"window": "1h", "every": "10m", "time_scale": time_scale})
    )
    PLAY.run_once(campaign.pk)
    down = timedelta(minutes=35)
    Playback.objects.update(
        **{key: F(key) - down for key in ("real_start", "clock_start", "attended_at")}
    )
    Job.objects.update(free_at=timezone.now())
    PLAY.run_once(campaign.pk)
    assert statuses(campaign) == expected
    assert report_of(campaign)["summary"]["availability"] == 1


def test_cancelling_keeps_finished_runs_and_cancels_the_rest(target, workers, api):
    hang_after(target, 2)
    campaign = started(definition(target, repeats=50, concurrency=1))
    wait_until(lambda: len(target.requests) == 3)
    assert api.post(f"/api/campaigns/{campaign.pk}/cancel").status_code == 202
    wait_until(lambda: status_of(campaign) == "cancelled")
    assert statuses(campaign) == ["passed"] * 2 + ["cancelled"] * 48
    assert api.post(f"/api/campaigns/{campaign.pk}/resume").status_code == 400


def test_a_paused_campaign_sends_nothing_until_it_is_resumed(target, workers, engineer):
    hang_after(target, 2)
    campaign = started(definition(target, repeats=5, concurrency=1))
    wait_until(lambda: len(target.requests) == 3)
    engineer.post(f"/campaigns/{campaign.pk}/do/pause")
    wait_until(lambda: not Job.objects.exists())
    assert (status_of(campaign), len(target.requests)) == ("paused", 3)

    target.respond = echo
    engineer.post(f"/campaigns/{campaign.pk}/do/resume")
    wait_until(lambda: status_of(campaign) == "completed")
    assert (statuses(campaign), len(target.requests)) == (["passed"] * 5, 6)


def test_deleting_a_running_campaign_stops_it(target, workers, api):
    campaign = started(definition(target, repeats=100_000))
    wait_until(lambda: campaign.runs.exists())
    api.delete(f"/api/campaigns/{campaign.pk}")
    wait_until(lambda: not (Campaign.with_hidden.exists() or Job.objects.exists()))
    counts = (time.sleep(0.2) or len(target.requests) for _ in range(50))
    assert any(before == after for before, after in pairwise(counts))


def test_a_key_that_cannot_be_read_fails_the_campaign_and_not_the_target(target, settings, model):
    data = definition(target, schedule=PRODUCTION)
    data["target"]["api_key"] = KEY
    campaign = started(data)
    settings.SECRET_KEY = "another"
    PLAY.run_to_end(campaign.pk)
    assert (status_of(campaign), statuses(campaign)) == ("failed", ["cancelled"] * 2)
    assert "密钥" in Playback.objects.get().error
    assert not CampaignAnalysis.objects.exists()


def test_a_production_campaign_is_analysed_once_by_itself(target, model, server, command, tmp_path):
    report = command(
        "run_campaign",
        as_file(tmp_path, definition(target, schedule=PRODUCTION)),
        "--format",
        "json",
    )
    command("run_campaign", "--resume", report["campaign"]["id"])
    analysis = CampaignAnalysis.objects.get()
    assert (analysis.status, analysis.triggered_by, len(server.requests)) == (
        "completed",
        "auto",
        2,
    )


def test_the_analysis_is_owed_from_the_moment_that_the_campaign_completes(target, model):
    played(definition(target, schedule=PRODUCTION))
    assert Job.objects.get().kind == "analysis"


def test_no_other_campaign_spends_analysis_tokens(target, model):
    played(definition(target))
    played(definition(target, schedule={**PRODUCTION, "time_scale": 2}))
    imported([{"status": "failed"}])
    control.cancel(cancelled := started(definition(target, schedule=PRODUCTION)))
    PLAY.run_to_end(cancelled.pk)
    ModelConfig.objects.update(is_analysis_default=False)
    assert played(definition(target, schedule=PRODUCTION)).status == "completed"
    assert not CampaignAnalysis.objects.exists()


def test_run_again_copies_the_campaign(target, api, model):
    data = definition(target, case("甲"), case("乙"), repeats=2, analysis_model_config_id=model.pk)
    data["target"]["api_key"] = KEY
    first = api.post("/api/campaigns", data, "application/json").json()
    copy = Campaign.objects.get(pk=api.post(f"/api/campaigns/{first['id']}/again").json()["id"])
    PLAY.run_to_end(copy.pk)
    assert (len(statuses(copy)), copy.analysis_model) == (4, model)
    assert target.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert api.get(f"/api/campaigns/{copy.pk}").json()["stored_runs"] == 4
