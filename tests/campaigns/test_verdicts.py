import importlib
import json
from pathlib import Path

import pytest
from django.apps import apps
from django.db import connection

from campaigns import migrations
from campaigns.execution import removal
from campaigns.models import Campaign, Run, Verdict
from campaigns.reporting.report import report_of
from campaigns.scoring.judge_request import JUDGE, start_judging
from campaigns.scoring.overruling import overrule, restore_verdict
from tests.support.factories import ModelConfigFactory, imported, run
from tests.support.live import case, definition, played
from tests.support.model_server import completion, refusal

pytestmark = pytest.mark.usefixtures("database")

JSON = "application/json"
FAILURE = {"score": 0.5, "reason": "承诺了日期", "failure": {"kind": "slow", "label": "太慢"}}


@pytest.fixture
def judge(server):
    server.respond = lambda request: completion({"reason": "不礼貌", "passed": False})
    return ModelConfigFactory(name="裁判", base_url=server.url, is_default=True)


def history(stored):
    return list(stored.verdicts.values_list("kind", "status"))


def judge_again(campaign, **given):
    start_judging(campaign, **given)
    JUDGE.run_to_end(campaign.pk)


def exported(command, campaign):
    lines = command("campaign_report", campaign.pk, "--format", "jsonl").splitlines()
    return [{**json.loads(line), "run_id": None} for line in lines]


def test_a_judges_verdict_has_its_model_rubric_and_tokens(target, judge, api):
    rubrics = [[{"judge": "礼貌"}, {"judge": "简短"}], [{"judge": "礼貌"}], [{"judge": "礼貌"}], []]
    campaign = played(definition(target, *(case(f"c{n}", *r) for n, r in enumerate(rubrics))))
    *judged, ruled = (api.get(f"/api/runs/{r.pk}").json() for r in campaign.runs.order_by("number"))
    (both,), (one,), (same,) = (shown["verdicts"] for shown in judged)
    facts = ("kind", "by", "model", "status", "prompt_tokens", "completion_tokens")
    assert [both[key] for key in facts] == ["judge", "裁判", "chat-1", "failed", 200, 20]
    assert both["rubric_version"] != one["rubric_version"] == same["rubric_version"]
    assert "verdicts" not in ruled


def test_rows_are_only_added_and_survive_an_export(judge, server, api, engineer, command):
    campaign = imported([run("unscored")])
    stored, url = campaign.runs.get(), f"/api/runs/{campaign.runs.get().pk}/verdict"
    server.script = [refusal(402, "Insufficient Balance")]
    rows, seen = [], []
    for step in (
        lambda: judge_again(campaign, rubric="礼貌"),
        lambda: judge_again(campaign),
        lambda: api.post(url, {"status": "passed", "note": "<b>太严</b>"}, JSON),
        lambda: api.delete(url),
        lambda: api.delete(url),
        lambda: api.post(url, {"status": "unscored", "note": "说不准"}, JSON),
    ):
        step()
        assert list(Verdict.objects.values())[: len(rows)] == rows
        rows, now = list(Verdict.objects.values()), Run.objects.get()
        seen.append((now.status, bool(now.overruled), now.campaign.revision))
    assert seen == [
        *[("unscored", False, 1), ("failed", False, 2), ("passed", True, 3)],
        *[("failed", False, 4), ("failed", False, 4), ("unscored", True, 5)],
    ]
    kinds = ["original", "judge", "judge", "person", "restore", "person"]
    assert [row["kind"] for row in rows] == kinds
    assert now.overruled["original"]["reason"] == "不礼貌"
    page = engineer.get(stored.get_absolute_url()).text
    assert all(text in page for text in ("由 裁判 判卷", "&lt;b&gt;太严", "撤回了人工判定"))

    lines = exported(command, campaign)
    for options in ({}, {"mapping": {"scenario": "scenario"}}):
        assert exported(command, imported(lines, **options)) == lines


@pytest.mark.parametrize("status", ["failed", "errored"])
def test_agreeing_leaves_a_failure_as_it_is(api, engineer, status):
    campaign = imported([run(status, **FAILURE)])
    before, report = campaign.runs.values().get(), report_of(campaign)
    url = f"/api/runs/{before['id']}/verdict"
    for note in ("agree", ""):
        assert api.post(url, {"status": status, "note": note}, JSON).status_code == 200
    assert (campaign.runs.values().get(), Campaign.objects.get().revision) == (before, 0)
    page = engineer.get(campaign.runs.get().get_absolute_url()).text
    assert ("认可此判定" in page, "原判定" in page) == (True, False)

    api.post(url, {"status": "passed", "note": "再看"}, JSON)
    api.post(url, {"status": status}, JSON)
    assert (report_of(Campaign.objects.get()), Campaign.objects.get().edition) == (report, 0)


def test_a_persons_verdict_outlasts_a_judge_that_was_already_at_work(judge, server):
    campaign = imported([run("unscored")])

    def slow_judge(request):
        overrule(Run.objects.get(), status="passed", note="没问题", by="me")
        connection.close()
        return completion({"reason": "不礼貌", "passed": False})

    server.respond = slow_judge
    judge_again(campaign, rubric="礼貌")
    stored = Run.objects.get()
    assert (stored.status, stored.overruled["original"]["status"]) == ("passed", "failed")
    restore_verdict(stored)
    assert (stored.status, stored.reason, stored.overruled) == ("failed", "不礼貌", None)


def test_a_confirmed_failure_keeps_its_reason_when_a_later_judge_passes_it():
    verdicts = [
        {"kind": "judge", "status": "failed", "score": 0.5, "reason": "承诺了日期"},
        {"kind": "person", "status": "failed", "note": "agree", "by": "me"},
        {"kind": "judge", "status": "passed"},
    ]
    overruled = {"original": {"status": "passed"}, "note": "agree", "by": "me"}
    stated = run("failed", score=0.5, reason="承诺了日期", verdicts=verdicts, overruled=overruled)
    stored = imported([stated]).runs.get()
    assert (stored.reason, stored.score, len(history(stored))) == ("承诺了日期", 0.5, 3)


def test_an_edited_export_imports_as_it_reads(command):
    campaign = imported([run("failed", **FAILURE)])
    overrule(campaign.runs.get(), status="passed", note="误判", by="me")
    edited = exported(command, campaign)[0] | {"status": "unscored", "overruled": None}
    stored = imported([edited]).runs.get()
    assert (stored.status, stored.overruled) == ("unscored", None)
    assert [kind for kind, _status in history(stored)][2:] == ["original", "restore"]


def test_earlier_overrulings_become_rows():
    campaign = imported([run("failed", **FAILURE)] * 2)
    original = {"status": "failed", "score": 0.5, "reason": "承诺了日期", "failure_kind": "slow"}
    original |= {"failure_label": "太慢", "failure_turn": None}
    for number, status, at in ((1, "passed", "2026-11-03T14:20:05+08:00"), (2, "failed", "昨天")):
        mark = {"original": original, "note": "看过", "by": "me", "at": at}
        campaign.runs.filter(number=number).update(status=status, reason="看过", overruled=mark)
    (file,) = Path(migrations.__file__).parent.glob("*_overrulings_become_verdicts.py")
    importlib.import_module(f"campaigns.migrations.{file.stem}").add_verdicts(apps, None)

    changed, agreed = Run.objects.order_by("number")
    person = changed.verdicts.get(kind="person")
    assert (person.by, person.note, person.at.timestamp()) == ("me", "看过", 1793686805)
    assert history(agreed) == [("original", "failed"), ("person", "failed")]
    assert (agreed.reason, agreed.overruled, agreed.campaign.revision) == ("承诺了日期", None, 1)
    restore_verdict(changed)
    assert (changed.status, changed.score, changed.failure_label) == ("failed", 0.5, "太慢")


def test_deleting_a_campaign_takes_its_verdicts_and_no_others(monkeypatch):
    monkeypatch.setattr(removal, "BATCH", 2)
    overruled = run(overruled={"original": {"status": "failed"}, "note": "误判"})
    gone, kept = imported([overruled] * 5), imported([overruled])
    removal.delete_campaign(gone)
    removal.REMOVAL.run_to_end(gone.pk)
    assert [verdict.run.campaign for verdict in Verdict.objects.all()] == [kept, kept]
