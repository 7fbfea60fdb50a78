"""What the list, the drawer and a comparison show as things change."""

import csv
import io
import json
import logging
import re
from datetime import timedelta
from xml.etree import ElementTree
from zipfile import ZipFile

import pytest
from django.db.models import F

from analysis.control import ANALYSIS, start_analysis
from campaigns.execution import control
from campaigns.execution.activity import Activity
from campaigns.execution.campaign_job import Stint
from campaigns.execution.removal import REMOVAL, delete_campaign
from campaigns.models import Campaign, Playback, Upload
from campaigns.reporting.exports.formats import EXPORTS
from campaigns.scoring.overruling import overrule, restore_verdict
from modelconfigs.models import ModelConfig
from tests.campaigns.test_pages import listed_runs
from tests.support.factories import ModelConfigFactory, imported, run
from tests.support.live import case, definition, played, started
from tests.support.model_server import refusal

pytestmark = pytest.mark.usefixtures("database")

POLLS = 'hx-trigger="every 2s"'


def test_a_runs_neighbours_keep_to_the_filter(engineer):
    runs = list(imported([run("failed"), run()] * 3).runs.order_by("number"))

    def neighbours(index, query=""):
        page = engineer.get(runs[index].get_absolute_url() + query).text
        found = re.findall(r'rel="(\w+)" href="/reports\?run=(\d+)', page)
        return {rel: int(pk) - runs[0].pk for rel, pk in found}

    assert neighbours(2) == {"prev": 1, "next": 3}
    assert neighbours(2, "&run_status=failed") == {"prev": 0, "next": 4}
    assert neighbours(4, "&run_status=failed") == {"prev": 2}


def test_the_list_follows_an_analysis_and_knows_when_it_is_out_of_date(engineer):
    campaign = imported([run("failed"), run("failed"), run()])
    first, second, _third = campaign.runs.order_by("number")
    overrule(first, status="passed", note="误判", by="me")
    start_analysis(campaign, model=ModelConfig.objects.get())
    assert POLLS in engineer.get("/").text
    ANALYSIS.run_to_end(campaign.pk)
    assert POLLS not in engineer.get("/").text

    def is_out_of_date():
        return "已过期</span>" in engineer.get("/").text

    seen = [is_out_of_date()]
    for change in (
        lambda: overrule(second, status="passed", note="误判", by="me"),
        lambda: overrule(second, status="unscored", note="说不准", by="me"),
        lambda: restore_verdict(second),
        lambda: engineer.post(f"/campaigns/{campaign.pk}/rename", {"name": "n", "pass_goal": 0.5}),
        lambda: engineer.post(f"/campaigns/{campaign.pk}/rename", {"name": "n", "pass_goal": 0.9}),
        lambda: restore_verdict(first),  # The analysis was written with this one overruled.
    ):
        change()
        seen.append(is_out_of_date())
    assert seen == [False, True, True, False, True, False, True]


def test_an_overruled_run_is_filtered_and_marked_in_every_export(engineer):
    campaign = imported([run("failed"), run()])
    changed, other = campaign.runs.order_by("number")
    overrule(changed, status="passed", note="判卷有误", by="me")
    assert listed_runs(engineer, campaign, overruled="yes") == [str(changed.pk)]
    assert listed_runs(engineer, campaign, overruled="no") == [str(other.pk)]

    files = {key: list(export.write(campaign)) for key, export in EXPORTS.items()}
    book = ZipFile(io.BytesIO(b"".join(files.pop("xlsx"))))
    texts = {key: "".join(chunks) for key, chunks in files.items()}
    # JSON Lines has it in the history too.
    assert [key for key, text in texts.items() if text.count("判卷有误") != 1] == ["jsonl"]
    assert texts["jsonl"].count("判卷有误") == 2
    mark = "failed → passed (me): 判卷有误"
    assert [row["overruled"] for row in csv.DictReader(texts["csv"].splitlines())] == [mark, ""]
    assert mark in book.read("xl/worksheets/sheet2.xml").decode()
    assert ElementTree.fromstring(texts["junit"]).find(".//property").get("value") == mark


def test_a_comparison_lists_every_broken_and_fixed_case(engineer, command):
    def campaign(failing, *more):
        statuses = ["failed" if n in failing else "passed" for n in range(70)]
        return imported([*(run(s, case=f"c{n}") for n, s in enumerate(statuses)), *more])

    base, new = campaign(range(60, 67)), campaign(range(60), run("failed", case="added"))
    url = f"/compare?base={base.pk}&new={new.pk}"
    pages = [engineer.get(f"{url}&page={n}").text for n in (1, 2)]
    assert len(set(re.findall(r"/ (c\d+)</b>", "".join(pages)))) == 67
    assert re.findall(r"的用例 <b>(\d+)", pages[1]) == ["60", "7"]

    result = json.loads(engineer.get(f"{url}&format=json").getvalue())
    assert (result["broken_count"], result["fixed_count"]) == (60, 7)
    assert sum(bool(c["base_run_id"] and c["new_run_id"]) for c in result["flipped"]) == 67
    markdown = command("compare_campaigns", base.pk, new.pk)
    assert len(re.findall(r"^- 退款 / c\d+", markdown, re.MULTILINE)) == 67
    # The added case is left out of the paired rate, and is in this one.
    assert [f"{10 / 71:.1%}" in text for text in (pages[0], markdown)] == [True, True]


def test_imports_that_run_or_failed_are_in_the_list(engineer, signed_in):
    fields = {"size": 1, "digest": "", "language": "en"}
    running = Upload.objects.create(filename="大.csv", state="importing", **fields)
    failed = Upload.objects.create(filename="坏.csv", state="failed", error="第 9 行有误", **fields)
    page = engineer.get("/").text
    for part in ("大.csv", "第 9 行有误", f'href="{failed.get_absolute_url()}"', POLLS):
        assert part in page
    assert "第 9 行有误" in signed_in("viewer").get("/").text
    for upload in (running, failed):
        engineer.post(f"/uploads/{upload.pk}/dismiss")
    assert list(Upload.objects.all()) == [running]


def test_a_dead_generation_model_leads_the_report(engineer, command, target, server):
    ModelConfigFactory(name="扮演者", base_url=server.url, is_default=True)
    server.respond = lambda request: refusal(402, "Insufficient Balance")
    simulated = {"name": "s", "simulate": {"persona": "顾客", "goal": "退款"}}
    campaign = played(definition(target, case(), simulated))
    page = engineer.get(campaign.get_absolute_url()).text
    lead = page.partition('id="lead"')[2].partition('id="activity"')[0]
    for top in (lead, command("campaign_report", campaign.pk).partition("##")[0]):
        assert re.search("出题模型「扮演者」.*余额", top)


def test_a_pause_is_no_lag_and_times_name_their_zone(engineer, target, settings):
    settings.TIME_ZONE = "Asia/Kolkata"
    campaign = started(definition(target, schedule={"window": "1h", "every": "1h"}))
    control.pause(campaign)
    earlier = {key: F(key) - timedelta(minutes=20) for key in ("real_start", "attended_at")}
    Playback.objects.update(**earlier)
    control.resume(campaign)
    control.PLAY.run_to_end(campaign.pk)
    campaign = Campaign.objects.get()
    assert (campaign.runs.get().status, Activity.of(campaign).lag_text) == ("passed", "")
    for path in ("/", campaign.runs.get().get_absolute_url(), campaign.get_absolute_url()):
        assert "UTC+5:30" in engineer.get(path).text


@pytest.mark.parametrize("step", ["__init__", "_play", "_hand_over"])
def test_deleting_a_running_campaign_logs_no_error(engineer, target, caplog, monkeypatch, step):
    campaign, original = started(definition(target)), getattr(Stint, step)

    def after_deletion(*arguments):
        delete_campaign(campaign)
        REMOVAL.run_to_end(campaign.pk)
        return original(*arguments)

    monkeypatch.setattr(Stint, step, after_deletion)
    control.PLAY.run_to_end(campaign.pk)
    assert [record for record in caplog.records if record.levelno > logging.INFO] == []
    assert not Campaign.with_hidden.exists()
    poll = {"HX-Request": "true", "HX-Target": "activity"}
    assert engineer.get(campaign.get_absolute_url(), headers=poll)["HX-Redirect"] == "/"
