import io

import pytest
from django.core.management import CommandError
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st

from campaigns.execution.blueprint import plan_campaign
from campaigns.models import Campaign
from campaigns.specs.yaml_file import read_yaml, write_yaml
from config.lib.errors import Refusal
from tests.support.factories import KEY, ModelConfigFactory, UserFactory
from tests.support.live import case, definition

pytestmark = pytest.mark.usefixtures("database")

FILE = """\
name: 售后客服
target: {kind: openai, base_url: "http://127.0.0.1:9/v1", model: bot}
schedule: {window: 24h, every: 10m}
scenarios:
  - name: 退款
    cases:
      - name: 到账时间
        turns:
          - user: 退款多久到账？
            checks: [{contains: 三个工作日}]
"""


def planned(text, encoding="utf-8"):
    with read_yaml(io.BytesIO(text.encode(encoding))) as data:
        return plan_campaign(data)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("contains", "contain", r"第 10 行.*checks\[0\]\.contain.*是想写「contains」"),
        ("schedule", "shedule", "第 3 行.*是想写「schedule」"),
        ("10m", "10分钟", "第 3 行.*schedule.every.*30s"),
        ("10m", "10", "第 3 行.*不是时长"),
        ("10m", "0.01s", "第 3 行.*上限是 5,000,000"),
        ("contains: 三个工作日", 'regex: "(三"', "第 10 行.*正则表达式无效"),
        ("contains: 三个工作日", 'regex: "((a{999}){999}){999}"', "重复次数过多"),
        ("contains: 三个工作日", "json_schema: {$ref: other.json}", "引用外部"),
        ("三个工作日", "a, equals: b", "有且只有"),
        ("http://127", "127", "第 2 行.*base_url.*http://"),
        ("退款多久到账？", "订单 #1024 到哪了", "第 9 行.*加上引号"),
        ("contains: 三个工作日", "any_of: [三个，五个]", "英文逗号"),
        ("model: bot", 'model: bot, api_key: "${KEY}"', "api_key_env"),
        ("openai", "difi", "第 2 行.*'dify'"),
        ("model: bot", "model: bot, headers: {Authorization: Bearer abc}", "看起来是密钥"),
        ("model: bot", "model: bot, api_key_env: HOME", "只有管理员"),
        ("name: 到账时间", "name: a\n        name: b", "第 8 行.*两次"),
        ("    cases", "\tcases", "第 6 行.*YAML"),
        ("name: 售后客服", "name: " + "[" * 60 + "]" * 60, "嵌套"),
        (
            "name: 售后客服",
            "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9)),
            "一千万",
        ),
        ("name: 售后客服", "name: x\nanalysis_model: 没有", "第 2 行.*可选：builtin"),
        ("name: 售后客服", "name: x\nstart_at: 2020-01-01 08:00", "已经过去"),
    ],
    ids=lambda text: text[:12],
)
def test_a_fault_is_refused_with_its_place_and_a_suggestion(right, wrong, message):
    with pytest.raises(Refusal, match=message):
        planned(FILE.replace(right, wrong))


@pytest.mark.parametrize("text", ["3.10", "no", "007", "2026-01-01", "12:30"])
def test_unquoted_text_stays_as_it_was_typed(text):
    [(scenario, _)] = planned(FILE.replace("三个工作日", text), "gbk").scenarios
    assert scenario.cases[0].turns[0].checks[0].contains == text


def test_arguments_keep_their_json_types():
    check = 'tool_called: f, arguments: {n: 5, quoted: "5", ok: true, id: 007}'
    [(scenario, _)] = planned(FILE.replace("contains: 三个工作日", check)).scenarios
    assert scenario.cases[0].turns[0].checks[0].arguments == {
        "n": 5,
        "quoted": "5",
        "ok": True,
        "id": "007",
    }


@given(
    st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="\x00"), max_size=8), max_size=4
    )
)
def test_any_text_survives_being_written_and_read(texts):
    with read_yaml(io.BytesIO(write_yaml({"texts": texts}).encode())) as data:
        assert data == {"texts": texts}


def test_the_preview_counts_runs_calls_and_time(api, target):
    ModelConfigFactory(is_default=True, is_analysis_default=True)
    cases = [
        case("判", {"judge": "礼貌"}),
        {"name": "模拟", "simulate": {"goal": "退款", "max_turns": 4}},
    ]
    data = definition(target, *cases, schedule={"window": "1h", "every": "10m"}, repeats=2)
    assert api.post("/api/campaigns/preview", data, "application/json").json() == {
        **{"runs": 24, "slots": 6, "target_calls": 60, "judge_calls": 12, "generation_calls": 48},
        **{
            "analysis_calls": 24 + 1 + 2,
            "duration_s": 3000,
            "production_line": True,
            "overruns_window": False,
        },
    }
    assert not Campaign.objects.exists()


def test_the_api_and_the_command_refuse_alike(api, command, target, tmp_path):
    (tmp_path / "c.yaml").write_text(FILE + "concurrency: 0\n", "utf-8")
    detail = api.post(
        "/api/campaigns", definition(target, concurrency=0), "application/json"
    ).json()["detail"]
    with pytest.raises(CommandError, match=detail):
        command("run_campaign", tmp_path / "c.yaml")
    assert detail == "concurrency: 不能小于 1。"


def test_only_an_administrator_may_name_a_variable(api, command, target, monkeypatch):
    monkeypatch.setenv("BOT_KEY", KEY)
    data = definition(target)
    data["target"]["api_key_env"] = "BOT_KEY"
    assert api.post("/api/campaigns", data, "application/json").status_code == 400
    UserFactory(role="administrator")
    admin = Client(headers={"Authorization": f"Bearer {command('create_token').strip()}"})
    assert admin.post("/api/campaigns", data, "application/json").status_code == 201
