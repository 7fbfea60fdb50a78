import io

import pytest
import xlsxwriter
from django.core.files.uploadedfile import SimpleUploadedFile

from campaigns.execution.control import PLAY
from campaigns.library.additions import add_scenarios
from campaigns.library.case_editor import CaseEditor
from campaigns.models import Campaign, LibraryCase, LibraryScenario, Target
from campaigns.specs.scenario import CaseSpec, ScenarioSpec
from tests.support.factories import KEY, ModelConfigFactory
from tests.support.live import case, statuses
from tests.support.model_server import completion, evidence, refusal

pytestmark = pytest.mark.usefixtures("database")

EVERY_CHECK = [
    *(
        {"contains": "007", "name": "规则", "critical": True},
        {"not_contains": "no"},
        {"any_of": ["甲", "乙"]},
    ),
    *({"equals": "3.10"}, {"regex": r"\d"}, {"valid_json": True}, {"max_latency_ms": 800}),
    {"json_schema": {"type": "object", "minProperties": 1}},
    {"tool_called": "f", "arguments": {"n": 1, "id": "1", "tiny": 1e-9}},
    *({"tool_not_called": "g"}, {"judge": "礼貌", "reference": "您好\n请讲"}),
]
ROWS = [
    ["用例", "问题", "应包含", "参考答案"],
    ["到账", "退款多久到？", "3", ""],
    ["", "能快点吗，\n我很急", "", ""],
    ["怎么开发票", "怎么开发票", "", "在订单页申请"],
]


@pytest.fixture
def scenario(database):
    add_scenarios(
        [
            ScenarioSpec.parse(
                {
                    "name": "退款",
                    "description": "退款政策",
                    "cases": [case("问", {"contains": "问"})],
                }
            )
        ]
    )
    return LibraryScenario.objects.get()


def upload(client, name, content):
    return client.post("/scenarios/import", {"file": SimpleUploadedFile(name, content)})


def as_csv(rows, delimiter=","):
    return "\r\n".join(delimiter.join(f'"{cell}"' for cell in row) for row in rows)


def as_xlsx(rows):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"strings_to_numbers": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows, 2):
            sheet.write_row(number, 1, row)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        as_csv(ROWS).encode("utf-8-sig"),
        as_csv([["退款用例"], [], *ROWS], ";").encode("gbk"),
        as_csv(ROWS, "\t").encode("utf-16"),
        as_xlsx([["退款用例"], *ROWS]),
    ],
    ids=["csv", "gbk", "utf-16", "xlsx"],
)
def test_cases_come_from_a_table_however_it_was_saved(engineer, content):
    upload(engineer, "退款.table", content)
    first, second = LibraryScenario.objects.get(name="退款").as_data()["cases"]
    assert first["turns"] == [
        {"user": "退款多久到？", "checks": [{"contains": "3"}]},
        {"user": "能快点吗，\n我很急"},
    ]
    assert (second["name"], second["turns"][0]["checks"][0]["reference"]) == (
        "怎么开发票",
        "在订单页申请",
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("问题,正则\n甲,a\n乙,(", "第 3 行：正则: 正则表达式无效"),
        ("甲,乙\n1,2", "现有的列：甲, 乙"),
        ("问题\n", "只有表头"),
        ("问题,关键\n甲,也许", "第 2 行：关键: 请填"),
    ],
)
def test_a_bad_table_adds_nothing(engineer, content, cause):
    assert cause in upload(engineer, "a.csv", content.encode()).text
    assert not LibraryScenario.objects.exists()


def test_critical_can_be_set_in_a_table_and_in_the_editors(engineer, scenario):
    upload(
        engineer,
        "退款.csv",
        "用例,问题,禁止调用,是否关键\n甲,一,refund,\n,二,,是\n乙,三,,否".encode(),
    )
    fields = {"name": "丙", "turn-0-user": "四", "critical": "on", "action": "save"}
    check = {
        f"turn-0-check-0-{k}": v
        for k, v in (("kind", "contains"), ("value", "好"), ("critical", "on"))
    }
    engineer.post(f"/scenarios/{scenario.pk}/cases/new", fields | check)
    engineer.post(f"/scenarios/{scenario.pk}/edit", {"name": "退款", "critical": "on"})
    data = LibraryScenario.objects.get().as_data()
    assert [held.get("critical") for held in (data, *data["cases"])] == [
        True,
        None,
        True,
        None,
        True,
    ]
    assert data["cases"][1]["turns"][0]["checks"] == [{"tool_not_called": "refund"}]
    assert data["cases"][3]["turns"][0]["checks"] == [{"contains": "好", "critical": True}]


def test_a_stored_case_with_a_misspelt_schema_still_opens(engineer, scenario):
    scenario.cases.update(
        spec={"turns": [{"user": "问"}], "checks": [{"json_schema": {"requierd": []}}]}
    )
    assert engineer.get(scenario.get_absolute_url()).status_code == 200


def test_yaml_goes_out_and_comes_back_the_same(engineer):
    cases = [
        case("全部", *EVERY_CHECK),
        {"name": "模拟", "simulate": {"goal": "退款", "max_turns": 3}},
    ]
    add_scenarios([ScenarioSpec.parse({"name": "退款", "judge_model": "裁判", "cases": cases})])
    before, exported = (
        LibraryScenario.objects.get().as_data(),
        engineer.get("/scenarios/export").getvalue(),
    )
    LibraryScenario.objects.all().delete()
    for _ in range(2):
        upload(engineer, "scenarios.yaml", exported)
    assert LibraryScenario.objects.get().as_data() == before


def test_the_editor_holds_every_kind_of_check():
    spec = CaseSpec.parse(case("全部", *EVERY_CHECK, critical=True))
    assert CaseEditor.of(spec.as_data()).spec().as_data() == spec.as_data()


def test_the_editor_says_where_a_fault_is_and_keeps_the_typing(engineer, scenario):
    fields = {
        "name": "新",
        "turn-0-user": "还在",
        "turn-0-check-0-kind": "regex",
        "turn-0-check-0-value": "(",
    }
    page = engineer.post(f"/scenarios/{scenario.pk}/cases/new", {**fields, "action": "save"}).text
    assert "第 1 轮 / 第 1 个检查项: 正则表达式无效" in page
    assert "还在" in page


def test_scenarios_and_cases_are_copied_and_archived(engineer, scenario):
    first = scenario.cases.get()
    for action in ("copy", "archive"):
        engineer.post(f"{first.get_absolute_url()}/do/{action}")
    for action in ("copy", "archive"):
        engineer.post(f"{scenario.get_absolute_url()}/do/{action}")
    copy = LibraryScenario.objects.get(archived=False)
    assert (copy.name, [c["name"] for c in copy.as_data()["cases"]]) == ("退款 (2)", ["问 (2)"])


def test_drafts_are_saved_only_as_the_user_accepts_them(engineer, scenario, server):
    ModelConfigFactory(base_url=server.url, is_default=True)
    drafts = [
        {"name": name, "messages": ["能退吗"], "rubric": "说明政策"}
        for name in ("草稿甲", "草稿乙")
    ]
    server.script = [completion({"cases": drafts})]
    page = engineer.post(
        f"/scenarios/{scenario.pk}/draft", {"document": "七天无理由", "count": 2}
    ).text
    assert "草稿乙" in page
    assert (scenario.cases.count(), evidence(server.requests[0])["document"]) == (1, "七天无理由")

    fields = {
        f"form-{n}-{k}": v
        for n in (0, 1)
        for k, v in {"name": f"改{n}", "messages": "甲\n乙", "rubric": "对"}.items()
    }
    counts = {"form-TOTAL_FORMS": 2, "form-INITIAL_FORMS": 2}
    engineer.post(
        f"/scenarios/{scenario.pk}/draft/accept", {**fields, **counts, "form-1-keep": "on"}
    )
    assert [(c.name, len(c.spec["turns"])) for c in scenario.cases.all()] == [("问", 1), ("改1", 2)]


@pytest.fixture
def saved_target(engineer, target):
    fields = {"name": "客服", "base_url": target.url, "model": "bot", "key": KEY, "timeout_s": 5}
    engineer.post("/targets/new?kind=openai", fields)
    return Target.objects.get()


def test_try_it_shows_the_reply_or_the_cause(engineer, saved_target, target):
    url = f"{saved_target.get_absolute_url()}/try"
    fields = {"message": "在吗", "base_url": f"{target.url}/edited", "model": "bot", "timeout_s": 5}
    assert "在吗" in engineer.post(url, fields).text
    target.script = [refusal(401, f"bad key {KEY}")]
    page = engineer.post(url, fields).text
    assert "HTTP 401" in page
    assert target.requests[0].path == "/v1/edited/chat/completions"
    assert KEY not in page + engineer.get(saved_target.get_absolute_url()).text + str(
        list(Target.objects.values())
    )


def test_a_targets_key_does_not_follow_it_to_another_host(engineer, saved_target):
    fields = {"name": "客服", "base_url": "http://127.0.0.1:9/v1", "model": "bot", "timeout_s": 5}
    assert "请重新输入密钥" in engineer.post(saved_target.get_absolute_url(), fields).text


def test_the_form_offers_the_default_and_the_enabled_chat_models(engineer, saved_target, scenario):
    ModelConfigFactory(name="主力", is_analysis_default=True)
    ModelConfigFactory(name="停用的", enabled=False)
    ModelConfigFactory(name="向量的", capability="embedding")
    page = engineer.get("/campaigns/new").text.partition("时间与速度")[2]
    assert page.index("全局默认（主力）") < page.index("builtin")
    assert not any(name in page for name in ("停用的", "向量的"))


def test_changing_the_library_never_changes_a_campaign(engineer, saved_target, scenario):
    fields = {"target": saved_target.pk, "scenario_ids": scenario.pk}
    assert (
        "不是时长"
        in engineer.post("/campaigns/new", {**fields, "window": "1天", "every": "1h"}).text
    )
    engineer.post("/campaigns/new", fields)
    engineer.post(f"{saved_target.get_absolute_url()}/delete")
    LibraryCase.objects.update(
        spec={"turns": [{"user": "改了", "checks": [{"contains": "不可能"}]}]}
    )
    campaign = Campaign.objects.get()
    PLAY.run_to_end(campaign.pk)
    assert statuses(campaign) == ["passed"]


def test_what_a_table_leaves_unread_is_said(engineer):
    upload(engineer, "a.csv", "场景,问题,备注\n退款,甲,x\n,乙,".encode())
    page = engineer.get("/scenarios").text
    assert "备注" in page
    assert "2 个用例没有检查项" in page
    assert LibraryScenario.objects.get().cases.count() == 2
