"""The catalogue gives a figure for a question that it has read whole, and a form for any other."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.workspace import turn_job
from analysis.workspace.knowledge.installation import add_example
from analysis.workspace.models import Conversation, Exchange
from campaigns.execution.removal import REMOVAL, delete_campaign
from campaigns.models import Campaign
from tests.support.analyst import calls, says, tool_results
from tests.support.factories import UserFactory, imported, run

pytestmark = pytest.mark.usefixtures("database")

DAY = {"since": "2026-11-03", "until": "2026-11-03 23:59:59"}
UNDERSTOOD = {
    "请问，整体通过率是多少？": ("pass_rate", {}),
    "最近一个活动各场景的通过率是多少？": ("pass_rate", {"by": "scenario"}),
    "What's the pass rate for each scenario in the latest campaign?": (
        "pass_rate",
        {"by": "scenario"},
    ),
    "帮我查询退款场景下的失败率": ("failure_rate", {"scenario": "退款"}),
    "十月回归里物流的不通过率": ("failure_rate", {"scenario": "物流", "campaign": "old"}),
    "订单查询的成功率": ("pass_rate", {"scenario": "订单查询"}),
    "费用的通过率": ("pass_rate", {"scenario": "费用"}),
    "费用场景的费用": ("token_cost", {"scenario": "费用"}),
    "How many tokens did the campaign use?": ("token_cost", {}),
    "p50 and p95 latency, broken down by day": ("latency", {"by": "day"}),
    "延迟的趋势": ("latency", {"by": "hour"}),
    "每天的通过率趋势": ("trend", {"by": "day"}),
    "Show a trend": ("trend", {"by": "hour"}),
    "Show the trend": ("trend", {"by": "hour"}),
    "ＰＡＳＳ^2": ("pass_k", {"k": "2"}),
    "哪些用例不稳定": ("flaky_cases", {}),
    "按失败模式拆一下": ("patterns", {}),
    "2026年11月3日下午的可用性": ("availability", {**DAY, "hours": "2"}),
    "pass rate from 2026-11-03 to 2026/11/3": ("pass_rate", DAY),
    "pass rate since 2026-11-03": ("pass_rate", {"since": "2026-11-03"}),
    "2026年2月的通过率": ("pass_rate", {"since": "2026-02-01", "until": "2026-02-28 23:59:59"}),
}
NOT_UNDERSTOOD = """非退款场景的通过率;不是退款的通过率;退款以外的通过率;除退款外的通过率;
    !退款 通过率;按模型对比通过率;退款场景里非晚上的通过率;the first campaign pass rate;
    -退款 通过率;场景≠退款的通过率;其他场景的通过率;non-退款 pass rate;pass rate other than 退款;
    pass rate without errors;不可用率;各活动的通过率;所有活动的通过率;哪些活动的通过率;
    pass rate of each campaign;pass rate by campaign;pass rate of all campaigns;上一个活动的通过率;
    最近两个活动的通过率;活动999999的通过率;最近的通过率;latest pass rate;退款和物流的通过率;
    退款、费用的通过率;退款 vs 费用 pass rate;哪个场景通过率最低;通过率和延迟;通过率下降了吗;
    通过率 > 90% 的场景;1-通过率;按场景按天的通过率;各场景的趋势;top 3 failure patterns;
    昨天的通过率;最近三个月的通过率;pass rate last week;14:40之后的通过率;中午的通过率;
    2026-11-03之前的通过率;pass rate by 2026-11-03;2026-11-01 和 2026-11-03 的通过率;
    2026-11-05 到 2026-11-03 的通过率;2026-02-30 的通过率;平均延迟;total latency;一共耗时多少;
    p90 latency;pass^2 pass^3;发票的通过率;审核通过率;退款查询通过率;物流的通过率;费用的 token;
    which agent's pass rate;the cost of a reply;A 的通过率;a 的通过率;a pass rate;show A pass rate;
    pass rate of a in the latest campaign;
    通过率拆解;What is the acquisition cost?;How slow are the replies?"""


@pytest.fixture
def campaigns():
    old = imported([run("failed"), run(scenario="物流")], name="十月回归")
    names = ("退款", "退款", "订单查询", "费用")
    return old, imported([run("failed"), *(run(scenario=name) for name in names)])


@pytest.fixture
def asked():
    """What a question got: a metric and the values that it ran with, and the final event."""
    owner = UserFactory(role="engineer")

    def ask(question, conversation=None, **about):
        conversation = conversation or Conversation.objects.create(owner=owner, **about)
        exchange = turn_job.ask(conversation, question)
        turn_job.TURN.run_once(exchange.pk)
        events = list(exchange.events.values_list("data", flat=True))
        ran = [e["arguments"] for e in events if "parameters" in e.get("arguments", ())]
        figure = [
            (one["id"].split("/")[-1], {k: v for k, v in one["parameters"].items() if v not in "0"})
            for one in ran
        ]
        assert events[-2]["type"] == "final", events[-2]
        ask.conversation = conversation
        return figure[0] if figure else None, events[-2]

    return ask


def test_a_question_that_is_read_whole_gets_its_figure(asked, campaigns):
    old, new = campaigns
    for question, (metric, values) in UNDERSTOOD.items():
        campaign = str(old.pk if "campaign" in values else new.pk)
        assert asked(question)[0] == (metric, {**values, "campaign": campaign}), question


def test_any_other_gets_the_form(asked, campaigns):
    for question in NOT_UNDERSTOOD.split(";"):
        figure, final = asked(question)
        assert (figure, "form" in final) == (None, True), question


@settings(max_examples=20)
@given(st.sampled_from([*"非不没无除外前后比各3≠/", "not", "all"]), st.integers(0, 4))
def test_one_more_word_anywhere_takes_the_figure_away(asked, campaigns, word, place):
    words = ["请问", "退款场景", "下午的", "延迟"]
    words.insert(place, f" {word} ")
    assert asked("".join(words))[0] is None


def test_the_form_is_filled_as_far_as_it_got_and_runs(engineer, campaigns):
    url = engineer.post("/workspace/ask", {"question": "十月回归里非物流场景每天的通过率"}).url
    turn_job.TURN.run_once(Exchange.objects.get().pk)
    page = engineer.get(url).text
    chosen = dict(re.findall(r'name="(p-\w+)">[^§]*?value="([^"]*)" selected', page))
    old = str(campaigns[0].pk)
    assert chosen == {"p-campaign": old, "p-scenario": "物流", "p-by": "day", "p-hours": ""}
    assert "没有读懂「非」" in page
    question = re.search(r'name="offered" value="(.*?)"', page)[1]
    engineer.post(f"{url}/ask", {**chosen, "p-scenario": "退款", "p-by": "", "offered": question})
    turn_job.TURN.run_once(Exchange.objects.last().pk)
    assert "通过率 0%" in Exchange.objects.last().answer


def test_a_new_period_replaces_both_ends_of_the_old(asked, campaigns):
    asked("2026-11-03 的通过率")
    for question, period in {
        "2026-11-03 以来呢": {"since": "2026-11-03"},
        "截至 2026-11-05 呢": {"until": "2026-11-05 23:59:59"},
        "since 2026-11-04 呢": {"since": "2026-11-04"},
        "那延迟呢": {"since": "2026-11-04 00:00:00"},
    }.items():
        values = asked(question, asked.conversation)[0][1]
        assert values == {"campaign": str(campaigns[1].pk), **period}, question


def test_a_follow_up_changes_only_what_it_names(asked, campaigns):
    old, new = (str(campaign.pk) for campaign in campaigns)
    asked(f"活动 {old} 退款的通过率")
    imported([run()])
    for question, expected in {
        "物流呢": ("pass_rate", {"campaign": old, "scenario": "物流"}),
        "那延迟呢": ("latency", {"campaign": old, "scenario": "物流"}),
        "各场景呢": ("latency", {"campaign": old, "by": "scenario"}),
        "整体呢": ("latency", {"campaign": old}),
        "物流的可用性": ("availability", {"campaign": old, "scenario": "物流"}),
        f"活动 {new} 呢": None,  # It has no 物流.
        "退款呢": None,  # The last question got no figure.
    }.items():
        assert asked(question, asked.conversation)[0] == expected, question


def test_no_name_takes_over_a_conversation(asked, campaigns):
    own = campaigns[0]
    named = {name: imported([run()], name=name) for name in ("退款", "results", "物流 2", "发票")}
    for question, campaign in {
        "退款的通过率": own,
        "这个活动退款场景的通过率": own,
        "What is the pass rate in these results?": own,
        "pass rate of the results": own,
        "发票的通过率": None,
        "物流 2 的通过率": None,
        "活动退款的通过率": None,
        "各活动的通过率": None,
        "pass rate of the last campaign": None,
        "退款活动的通过率": named["退款"],
        'pass rate of campaign "results"': named["results"],
        "pass rate of the latest campaign": named["发票"],
        f"活动 #{named['results'].pk} 的通过率": named["results"],
    }.items():
        figure, final = asked(question, campaign=own)
        assert (figure and figure[1]["campaign"]) == (campaign and str(campaign.pk)), question
        assert final["basis"]["campaigns"] == {str((campaign or own).pk): (campaign or own).name}
    assert asked("退款的通过率")[0][1] == {"campaign": str(named["发票"].pk), "scenario": "退款"}


def test_a_name_that_two_campaigns_share_gets_the_form(asked, campaigns):
    imported([run()], name="十月回归")
    assert asked("十月回归活动的通过率")[0] is None


@pytest.mark.parametrize("is_from_report", [True, False])
def test_a_deleted_campaign_is_not_replaced_by_another(asked, campaigns, client, is_from_report):
    old, new = campaigns
    asked("通过率", campaign=new if is_from_report else None)
    conversation, said = asked.conversation, f"活动 #{new.pk} 已被删除"
    client.force_login(conversation.owner)
    delete_campaign(new)
    for _before_and_after_its_rows_go in range(2):
        assert said in client.get(conversation.get_absolute_url()).text
        figure, final = asked("延迟", conversation)
        assert (figure, said in final["text"]) == (None, True)
        REMOVAL.run_once(new.pk)
    assert not Campaign.with_hidden.filter(pk=new.pk).exists()
    assert asked("最新活动的延迟", conversation)[0] == ("latency", {"campaign": str(old.pk)})


def test_a_model_hears_that_the_campaign_was_deleted(asked, campaigns, server, model):
    delete_campaign(campaigns[0])
    server.script = [
        calls("run_metric", id="yanpan/metric/pass_rate"),
        calls("read_report"),
        says("好"),
    ]
    asked("通过率", campaign=campaigns[0])
    assert ["已被删除" in got["error"] for got in tool_results(server.requests[-1])] == [True] * 2


def test_a_models_answer_names_what_it_rests_on(command, engineer, campaigns, server, model):
    UserFactory(role="administrator")
    old = campaigns[0]
    server.script = [
        calls("run_metric", id="yanpan/metric/pass_rate", parameters={"campaign": str(old.pk)}),
        says("见 [", "[entry:yanpan/met", "ric/pass_rate]", "] [[run:0]] [完"),
    ]
    printed = command("ask", "问")
    assert "见 [指标 · 通过率: yanpan/metric/pass_rate] [无效引用] [完" in printed
    line = f"活动: 十月回归 (#{old.pk}) · 知识库: 研判数据 (yanpan) · 执行器: analyst"
    assert line in printed
    engineer.force_login((conversation := Conversation.objects.get()).owner)
    assert line in engineer.get(conversation.get_absolute_url()).text


def test_the_business_question_gets_its_grouping_filled_in(asked):
    add_example()
    figure, final = asked("最近三个月转化率出现下降，请按渠道和用户类型拆解原因")
    assert (figure, final["form"]["values"]["by"]) == (None, "both")
    text = asked("2026年10月到2026年12月的转化率，按渠道和用户类型拆解")[1]["text"]
    assert "| 2026-12 | 广告 / 新用户 | 3% |" in text
