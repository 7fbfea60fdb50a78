"""Asking for an analysis through the API and the drawer."""

import re

import pytest
from django.core.management import CommandError

from analysis.models import CampaignAnalysis
from campaigns.models import Campaign
from config.models import Job
from modelconfigs.models import ModelConfig
from tests.support.factories import ModelConfigFactory, imported, run
from tests.support.loopback import wait_until
from tests.support.model_server import about

HTMX = {"HX-Request": "true", "HX-Target": "analysis-status"}


@pytest.fixture
def url(campaign):
    return f"/api/campaigns/{campaign.pk}/analysis"


def finished(api, url):
    wait_until(lambda: api.get(url).json()["status"] != "generating")
    return api.get(url).json()


def test_before_any_analysis_the_status_is_none(api, url):
    assert api.get(url).json() == {"status": "none"} | dict.fromkeys(
        ["result", "error", "model_config_id", "triggered_by", "updated_at"]
    )


def test_the_worker_generates_and_a_rerun_reuses_the_row(api, url, model, workers):
    for _ in range(2):
        assert api.post(url).status_code == 202
        analysis = finished(api, url)
        assert (analysis["result"]["overall"], analysis["model_config_id"]) == (
            "总体不达标。",
            str(model.pk),
        )
    assert CampaignAnalysis.objects.count() == 1


def test_a_second_click_starts_nothing(api, url, model, server, workers):
    server.hold()
    assert [api.post(url).status_code for _ in range(3)] == [202] * 3
    server.release()
    finished(api, url)
    assert len(server.requests) == 6


@pytest.mark.parametrize("status", ["planned", "running", "paused"])
def test_an_unfinished_campaign_cannot_be_analysed(api, url, model, engineer, campaign, status):
    Campaign.objects.update(status=status)
    answer = api.post(url)
    assert (answer.status_code, answer.json()) == (400, {"detail": "活动完成后可生成"})
    assert "disabled>活动完成后可生成" in engineer.get(campaign.get_absolute_url()).text


def test_with_no_model_every_interface_points_to_the_centre(api, url, campaign, signed_in, command):
    ModelConfigFactory(is_default=True)
    answer = api.post(url)
    assert answer.status_code == 400
    assert "模型配置中心" in answer.json()["detail"]
    with pytest.raises(CommandError, match=r"模型配置中心.*builtin"):
        command("analyze_campaign", campaign.pk)
    page = signed_in("administrator").get(campaign.get_absolute_url()).text
    assert '/admin/modelconfigs/modelconfig/">到模型配置中心' in page
    assert "改用 builtin" in page
    assert not CampaignAnalysis.objects.exists()


def test_the_override_comes_before_the_default(model, server, analyse):
    stronger = ModelConfigFactory(base_url=server.url, model="stronger")
    analyse(imported([run()], analysis_model=stronger))
    assert {request.body["model"] for request in server.requests} == {"stronger"}


@pytest.mark.parametrize(
    "remove", [lambda found: found.update(enabled=False), lambda found: found.delete()]
)
def test_an_unusable_override_is_an_error_that_names_it(api, engineer, model, remove):
    campaign = imported([run()], analysis_model=ModelConfigFactory(name="专用"))
    remove(ModelConfig.objects.filter(name="专用"))
    assert "「专用」" in api.post(f"/api/campaigns/{campaign.pk}/analysis").json()["detail"]
    assert 'value="keep" selected>专用（不可用）' in engineer.get(campaign.get_absolute_url()).text
    generate = f"/campaigns/{campaign.pk}/analysis/generate"
    assert "「专用」" in engineer.post(generate, {"analysis_model": "keep"}, headers=HTMX).text
    assert not Job.objects.exists()


def test_a_stored_report_outlives_its_model(campaign, model, analyse, engineer):
    analyse(campaign)
    model.delete()
    assert "analyst (chat-1)" in engineer.get(campaign.get_absolute_url()).text


def test_polling_shows_progress_and_then_stops(campaign, model, server, engineer, workers):
    poll = f"/campaigns/{campaign.pk}/analysis"
    server.hold(about("退款"))
    assert "every 1s" in engineer.post(f"{poll}/generate", headers=HTMX).text
    wait_until(lambda: "2 / 3 个场景" in engineer.get(poll, headers=HTMX).text)
    seen = re.search(r"seen=([\w-]+)", engineer.get(poll, headers=HTMX).text)[1]
    assert engineer.get(poll, {"seen": seen}, headers=HTMX).status_code == 204
    assert "every 1s" in engineer.get(campaign.get_absolute_url()).text

    server.release()
    wait_until(lambda: engineer.get(poll, headers=HTMX).status_code == 286)
    last = engineer.get(poll, headers=HTMX).text
    assert "every 1s" not in last
    order = [last.index(name) for name in ("总体结论", "问题诊断", "分场景叙述", "改善建议")]
    assert order == sorted(order)


def test_deleting_a_campaign_ends_its_analysis(api, url, campaign, model, server, workers):
    server.hold()
    api.post(url)
    wait_until(lambda: server.requests)
    assert api.delete(f"/api/campaigns/{campaign.pk}").status_code == 204
    wait_until(lambda: not Job.objects.exists())
    assert not CampaignAnalysis.objects.exists()
