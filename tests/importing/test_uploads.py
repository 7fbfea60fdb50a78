import re
from datetime import timedelta

from django.core.files.uploadedfile import SimpleUploadedFile

from campaigns.ingest import uploads
from campaigns.models import Campaign, Upload
from campaigns.scoring.judge_request import JUDGE
from tests.support.factories import ModelConfigFactory, imported, json_lines, run
from tests.support.model_server import completion

TABLE = "回答,有幻觉\n甲,否\n乙,是\n".encode()
MAPPING = {"map-status": "有幻觉", "words_of": "有幻觉", "word-否": "passed", "word-是": "failed"}


def upload(content, **fields):
    return {"file": SimpleUploadedFile("评测.csv", content), **fields}


def test_the_preview_stores_nothing_until_the_mapping_is_settled(engineer):
    url = engineer.post("/campaigns/import", upload(TABLE)).url
    for given in ({}, {"map-status": "有幻觉"}, {"header_row": "二"}, MAPPING | {"words_of": ""}):
        [error] = re.findall(r'role="alert">(.*?)</p>', engineer.get(url, given).text)[:1]
        assert ("未导入" in error, "--" in error) == (True, False)
    assert "通过 <b>1</b>" in engineer.get(url, MAPPING).text
    assert not Campaign.objects.exists()
    for _click in range(2):
        engineer.post(url, MAPPING)
    runs = Campaign.objects.get().runs.order_by("number")
    assert [run.status for run in runs] == ["passed", "failed"]
    assert not Upload.objects.get().pieces.exists()


def test_the_same_file_again_links_to_its_campaign(engineer, api):
    content = json_lines([run()])
    first = imported(content)
    page = engineer.post("/campaigns/import", upload(content), follow=True).text
    assert f'此前已导入过： <a href="{first.get_absolute_url()}"' in page
    answer = api.post("/api/campaigns/import", upload(content))
    assert (answer.status_code, answer.json()["campaign_id"]) == (409, str(first.pk))
    assert Campaign.objects.count() == 1
    assert api.post("/api/campaigns/import", upload(content, again=True)).status_code == 201


def imported_as_a_job(api, content):
    answer = api.post("/api/campaigns/import", upload(content, wait=False))
    assert answer.status_code == 202
    uploads.IMPORT.run_once(int(answer.json()["id"]))
    return api.get(f"/api/campaigns/import/{answer.json()['id']}").json()


def test_a_job_reports_its_progress(api):
    progress = imported_as_a_job(api, json_lines([run()] * 2500))
    assert (progress["state"], progress["runs"]) == ("done", 2500)
    assert Campaign.objects.get(pk=progress["campaign_id"]).runs.count() == 2500


def test_a_job_that_meets_a_bad_line_stores_nothing(api):
    progress = imported_as_a_job(api, json_lines([run()] * 2500) + b"{oops\n")
    assert (progress["state"], "第 2501 行" in progress["error"]) == ("failed", True)
    assert not Campaign._base_manager.exists()


def test_an_abandoned_upload_is_cleared_away(engineer, monkeypatch):
    engineer.post("/campaigns/import", upload(TABLE))
    monkeypatch.setattr(uploads, "KEPT_FOR", timedelta(0))
    uploads.IMPORT.run_once(Upload.objects.get().pk)
    assert not Upload.objects.exists()


def test_logs_are_judged_by_a_rubric_with_personal_data_masked(engineer, server):
    ModelConfigFactory(base_url=server.url, is_default=True)
    server.respond = lambda request: completion(
        {"passed": "[MOBILE_1]" not in str(request.body), "reason": "说出了手机号"}
    )
    chats = [
        [{"role": "user", "content": "找谁"}, {"role": "assistant", "content": reply}]
        for reply in ("打 13800138000", "找客服")
    ]
    campaign = imported(json_lines(chats))
    url = f"/campaigns/{campaign.pk}/judge"
    assert "调用判卷模型 2 次" in engineer.get(url).text
    engineer.post(url, {"rubric": "不得给出私人电话"})
    JUDGE.run_to_end(campaign.pk)
    assert [run.status for run in campaign.runs.order_by("number")] == ["failed", "passed"]
    sent = str([request.body for request in server.requests])
    assert (sent.count("不得给出私人电话"), "13800138000" in sent) == (2, False)
