"""What an engineer does after reading the report."""

from campaigns.execution.control import PLAY
from campaigns.models import LibraryCase, Target
from campaigns.reporting.report import report_of
from tests.support.factories import ModelConfigFactory, imported, run, support_runs
from tests.support.model_server import completion, evidence

JSON = "application/json"


def first_problem(analyse, campaign):
    return analyse(campaign, "--model", "builtin")["result"]["problems"][0]["id"]


def follow_up(api, campaign, problem_id):
    return api.get(f"/api/campaigns/{campaign.pk}/analysis").json()["follow_ups"][problem_id]


def test_an_overruled_verdict_moves_the_figures_and_keeps_the_original(
    campaign, analyse, api, engineer, command
):
    analyse(campaign, "--model", "builtin")
    run = campaign.runs.get(number=1)
    assert (
        api.post(f"/api/runs/{run.pk}/verdict", {"status": "passed", "note": " "}, JSON).status_code
        == 400
    )
    page = engineer.post(
        f"/runs/{run.pk}/overrule", {"status": "passed", "note": "判卷太严"}, follow=True
    ).text
    assert all(text in page for text in ("原判定：未通过", "判卷太严", "承诺了到账日期"))
    report = api.get(f"/api/campaigns/{campaign.pk}/report").json()
    assert (report["summary"]["passed"], report["patterns"][0]["count"]) == (4, 3)
    assert api.get(f"/api/campaigns/{campaign.pk}/analysis").json()["out_of_date"]
    assert "已过期" in command("campaign_report", campaign.pk)

    copy = imported(command("campaign_report", campaign.pk, "--format", "jsonl").encode())
    restored = api.delete(f"/api/runs/{copy.runs.get(number=1).pk}/verdict").json()
    assert (restored["status"], restored["reason"]) == ("failed", "承诺了到账日期")
    copy.refresh_from_db()
    assert report_of(copy)["summary"]["passed"] == 3
    assert not analyse(campaign, "--model", "builtin")["out_of_date"]


def test_an_imported_problem_needs_a_target_and_a_rubric(
    database, analyse, api, engineer, target, server
):
    # With a run that names no case, and asks what the named ones ask.
    campaign = imported([*support_runs(), run("failed", reason="承诺了到账日期")])
    problem_id = first_problem(analyse, campaign)
    url = f"/campaigns/{campaign.pk}/problems/{problem_id}/retest"
    assert "评分标准" in api.post(f"/api{url}", {}, JSON).json()["detail"]

    ModelConfigFactory(base_url=server.url, is_default=True)
    server.respond = lambda request: completion({"passed": True, "reason": "好"})
    saved = Target.objects.create(
        name="客服", spec={"kind": "openai", "base_url": target.url, "model": "m"}
    )
    fields = {"target": saved.pk, "rubric": "不得承诺日期"}
    assert "5 个出现过该问题的用例" in engineer.post(url, fields).text
    engineer.post(url, {**fields, "start": ""})
    PLAY.run_to_end(int(follow_up(api, campaign, problem_id)["retest"]["campaign_id"]))
    assert follow_up(api, campaign, problem_id)["retest"]["outcome"] == "fixed"
    assert evidence(server.requests[0])["rubric"] == "不得承诺日期"


def test_a_run_becomes_a_draft_that_no_campaign_plays(campaign, engineer):
    page = engineer.post(
        f"/runs/{campaign.runs.get(number=1).pk}/add-to-cases", {"scenario": "回归"}, follow=True
    ).text
    draft = LibraryCase.objects.get()
    assert "这是草稿" in page
    assert draft.spec["turns"] == [{"user": "退款多久到？"}]
    assert "承诺了到账日期" in draft.spec["checks"][0]["judge"]
    assert draft.scenario.as_data()["cases"] == []
