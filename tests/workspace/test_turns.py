import json
import threading
from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync
from django.core.management import CommandError

from analysis.workspace import turn_job
from analysis.workspace.models import Artifact, Conversation, Event, Exchange
from analysis.workspace.tools import Toolbox
from config.lib.errors import Refusal
from config.models import Job
from modelconfigs.models import ModelConfig
from tests.support.analyst import calls, paused, says, tool_results
from tests.support.factories import ModelConfigFactory, imported, run, support_runs
from tests.support.loopback import events, wait_until
from tests.support.model_server import delta, refusal

pytestmark = pytest.mark.usefixtures("database")


def answered(client, question="通过率"):
    client.post("/workspace/ask", {"question": question})
    exchange = Exchange.objects.last()
    turn_job.TURN.run_once(exchange.pk)
    return exchange.conversation


def streamed(client, conversation, **headers):
    async def whole(response):
        return b"".join([chunk async for chunk in response.streaming_content]).decode()

    text = async_to_sync(whole)(
        client.get(f"{conversation.get_absolute_url()}/events", headers=headers)
    )
    return [json.loads(line[6:]) for line in text.splitlines() if line.startswith('data: {"')]


def test_a_model_calls_tools_and_events_go_on_with_no_gap(ask, server, model):
    imported(support_runs())
    server.script = [
        calls("run_metric", id="yanpan/metric/pass_rate", parameters={"table": "x"}),
        calls("run_sql", sql="SELECT count(*) AS n FROM runs WHERE status = 'failed'"),
        says("<thi", "nk>想一想</th", "ink>失败", "五次，占 77%。"),
        says("不客气"),
    ]
    first = ask("失败几次")
    refused, counted = tool_results(server.requests[-1])
    assert "没有参数" in refused["error"]
    assert (counted["rows"], counted["standard_definition"]) == ([[5]], False)
    for kind, text in (("thought_delta", "想一想"), ("text_delta", "失败五次，占 77%。")):
        assert "".join(e["text"] for e in first if e["type"] == kind) == text
    assert [e["type"] for e in (first[0], *first[-2:])] == ["meta", "final", "saved"]
    assert first[-2]["unmatched"] == ["77%"]

    both = first + ask("谢谢", "--conversation", first[0]["conversation_id"])
    assert [e["seq"] for e in both] == list(range(1, len(both) + 1))
    assert [m["content"] for m in server.requests[-1].body["messages"][1:]] == [
        "失败几次",
        "失败五次，占 77%。",
        "谢谢",
    ]


@pytest.mark.parametrize(
    ("respond", "cause", "requests"),
    [
        (lambda request: refusal(401, "bad key"), "401", 1),
        (lambda request: events(delta(content="写到一半")), "finish_reason", 1),
        (lambda request: calls("search_knowledge", query="延迟"), "16 步", 16),
    ],
)
def test_a_model_that_fails_ends_in_one_error(ask, server, model, respond, cause, requests):
    server.respond = respond
    with pytest.raises(CommandError, match=cause):
        ask("问")
    assert (len(server.requests), Event.objects.filter(data__type="error").count()) == (requests, 1)


def test_personal_data_is_masked_before_the_model_reads_it(ask, server, model):
    stored = imported([run("failed", answer="请打 13800138000", 电话=13800138000)]).runs.get()
    server.script = [
        calls("read_run", run_id=stored.pk),
        calls("run_sql", sql="SELECT reply, 13800138000 AS n FROM turns"),
        calls("run_sql", sql="SELECT metadata, metadata ->> '电话' AS phone FROM runs"),
        says("好"),
    ]
    ask("看看")
    sent = str(server.requests[-1].body)
    assert (sent.count("[MOBILE_1]"), sent.count("13800138000")) == (7, 0)


def test_a_models_text_stays_text_and_only_real_citations_link(engineer, server, model):
    real, unread = imported([run(), run()]).runs.values_list("pk", flat=True)
    text = "**通过率：**下降 <img src=x> [点](http://a.test) ![](http://a.test)"
    text += f"[[run:{real}]] [[run:999999]] [[run:{unread}]] 以及运行 {real}"
    server.script = [calls("read_run", run_id=str(real)), says(text)]
    page = engineer.get(answered(engineer).get_absolute_url()).text
    for part in (
        "<strong>通过率：</strong>下降",
        "&lt;img",
        f'href="/reports?run={real}"',
        "无效引用",
    ):
        assert part in page
    for part in ('"http://a.test', "run=999999", f'run={unread}"'):
        assert part not in page
    assert page.count(f'href="/reports?run={real}"') == 2


@pytest.mark.parametrize(
    ("tool", "answer", "flagged"),
    [
        (calls("read_report"), "共 9 次运行，整体通过率 33.3%，「物流」50%。", []),
        (calls("read_report"), "整体通过率 50%，「物流」失败 5 次。", ["50%", "5"]),
        (calls("run_sql", sql="SELECT 57 AS n"), "通过率 57%，共 57 次运行。", ["57%"]),
        (calls("run_sql", sql="SELECT 57.0 AS pass_pct"), "通过率 57%。", []),
        (calls("run_sql", sql="SELECT 0.57 AS availability"), "通过率 57%。", ["57%"]),
        (
            calls("run_metric", id="yanpan/metric/pass_rate", parameters={"by": "scenario"}),
            "| 退款 | 16.7% |\n| 物流 | 16.7% |\n整体通过率 50%。",
            ["16.7%", "50%"],
        ),
    ],
)
def test_a_figure_is_held_against_its_own_subject_and_metric(
    ask, server, model, tool, answer, flagged
):
    imported(support_runs())
    server.script = [tool, says(answer)]
    assert ask("怎么样")[-2]["unmatched"] == flagged
    assert "error" not in tool_results(server.requests[-1])[0]


def test_a_stream_goes_on_from_its_last_seq(engineer):
    imported([run()])
    conversation = answered(engineer)
    everything = streamed(engineer, conversation)
    assert everything[-1]["type"] == "saved"
    assert streamed(engineer, conversation, **{"Last-Event-ID": "3"}) == everything[3:]


def test_stop_ends_the_turn_and_nothing_comes_after(engineer, server, model, workers):
    gate = threading.Event()
    server.script = [paused(says("前半", "后半"), gate)]
    url = engineer.post("/workspace/ask", {"question": "问"}).url
    wait_until(Event.objects.filter(data__text="前半").exists)
    assert "还在回答中" in engineer.post(f"{url}/ask", {"question": "再问"}).text
    engineer.post(f"{url}/change", {"action": "stop"})
    gate.set()
    wait_until(lambda: "turn" not in [thread.name for thread in threading.enumerate()])
    assert [(p["type"], p.get("text")) for p in Exchange.objects.get().parts] == [
        ("text", "前半"),
        ("error", None),
    ]
    assert Event.objects.last().data["type"] == "saved"


def test_a_turn_that_was_cut_off_ends_as_an_error_with_a_retry(engineer):
    url = engineer.post("/workspace/ask", {"question": "通过率"}).url
    Exchange.objects.update(state="running")
    turn_job.TURN.run_once(Exchange.objects.get().pk)
    page = engineer.get(url).text
    assert "服务中断" in page
    assert 'value="通过率">重试' in page


def test_events_are_pruned_and_the_rest_stays(engineer, monkeypatch):
    imported([run()])
    monkeypatch.setattr(turn_job, "EVENTS_KEPT_FOR", timedelta(0))
    conversation = answered(engineer)
    assert not Event.objects.exists()
    assert not Job.objects.exists()
    assert "通过率 100%" in engineer.get(conversation.get_absolute_url()).text
    last = Conversation.objects.get().last_seq
    engineer.post(f"{conversation.get_absolute_url()}/ask", {"question": "延迟"})
    assert Event.objects.get().seq == last + 1 > 5


@pytest.mark.parametrize("role", ["engineer", "administrator"])
def test_nobody_else_reaches_a_conversation(engineer, signed_in, role):
    imported([run()])
    url, other = answered(engineer, "通过率").get_absolute_url(), signed_in(role)
    engineer.post(f"{url}/change", {"action": "rename", "title": "私事"})
    sql, result, _chart = Artifact.objects.values_list("pk", flat=True)
    own = answered(other)
    for path in (
        url,
        f"{url}/events",
        f"{url}/artifacts/{result}/file",
        f"{own.get_absolute_url()}?artifact={result}",
        f"{own.get_absolute_url()}/artifacts/{result}/file",
    ):
        assert other.get(path).status_code == 404, path
    for path in ("ask", "change", f"artifacts/{sql}/run", f"artifacts/{result}/chart"):
        assert other.post(f"{url}/{path}", {"question": "x", "action": "delete"}).status_code == 404
    assert "私事" not in other.get("/workspace", {"q": "私"}).text
    for tool, arguments in {
        "make_chart": {"result_id": result, "kind": "bars", "x": "part", "y": ["passed"]},
        "write_report": {"title": "x", "markdown": f"[[artifact:{result}]]"},
    }.items():
        with pytest.raises(Refusal, match=str(result)):
            Toolbox(own).call(tool, arguments)


def test_conversations_are_renamed_pinned_archived_and_deleted(engineer):
    first, second = (answered(engineer, text).get_absolute_url() for text in ("甲问", "乙问"))
    engineer.post(f"{first}/change", {"action": "rename", "title": "改名"})
    engineer.post(f"{first}/change", {"action": "pin"})
    page = engineer.get("/workspace").text
    assert page.index("改名") < page.index("乙问")
    assert "乙问" not in engineer.get("/workspace", {"q": "甲"}).text
    engineer.post(f"{second}/change", {"action": "archive"})
    assert ["乙问" in engineer.get(f"/workspace{q}").text for q in ("", "?archived")] == [
        False,
        True,
    ]
    engineer.post(f"{first}/change", {"action": "delete"})
    assert engineer.get(first).status_code == 404


def test_parameters_keep_the_standard_and_edited_sql_loses_it(engineer):
    imported([run(), run("failed", scenario="=物流")])
    url, sql = answered(engineer).get_absolute_url(), Artifact.objects.get(kind="sql").pk
    page = engineer.post(f"{url}/artifacts/{sql}/run", {"p-by": "scenario"}, follow=True).text
    assert ("=物流" in page, "非标准口径" in page) == (True, False)
    edited = {"sql": "SELECT id, scenario FROM runs WHERE campaign_id = :campaign"}
    page = engineer.post(f"{url}/artifacts/{sql}/run", edited, follow=True).text
    assert ("非标准口径" in page, "/reports?run=" in page) == (True, True)
    csv = engineer.get(f"{url}/artifacts/{Artifact.objects.last().pk}/file").getvalue().decode()
    assert ",'=物流" in csv


@pytest.mark.parametrize(
    ("spec", "data"),
    [
        ({"kind": "trend", "x": "x", "y": ["y"], "series": "s"}, [[5, 7], [6, None]]),
        ({"kind": "scatter", "x": "x", "y": ["y"]}, [[[2, 7], [1, 5], [1, 6]]]),
        ({"kind": "distribution", "x": "x"}, [[2, 1]]),
        ({"kind": "bars", "x": "x", "y": ["y"]}, "相同"),
        ({"kind": "bars", "x": "y", "y": ["s"]}, "文本"),
        ({"kind": "bars", "x": "z", "y": ["y"]}, "没有「z」列"),
        ({"kind": "bars", "x": "x", "formatter": "alert(1)"}, "formatter"),
    ],
)
def test_a_chart_is_checked_against_its_result(engineer, spec, data):
    box = Toolbox(answered(engineer))
    sql = "SELECT 2 AS x, 7 AS y, 'a' AS s UNION ALL SELECT 1, 5, 'a' UNION ALL SELECT 1, 6, 'b'"
    arguments = {**spec, "result_id": box.call("run_sql", {"sql": sql})["result_id"]}
    if isinstance(data, str):
        with pytest.raises(Refusal, match=data):
            box.call("make_chart", arguments)
    else:
        box.call("make_chart", arguments)
        assert [series["data"] for series in box.made[-1].content["series"]] == data


def test_a_follow_up_knows_its_campaign_and_problem(engineer, command, server, model):
    campaign = imported(support_runs())
    imported([run()])
    result = command("analyze_campaign", campaign.pk, "--model", "builtin", "--format", "json")[
        "result"
    ]
    problem = result["problems"][0]
    url = engineer.post(f"/workspace/follow-up/{campaign.pk}", {"problem": problem["id"]}).url
    server.script = [calls("run_metric", id="yanpan/metric/pass_rate"), says("好")]
    engineer.post(f"{url}/ask", {"question": "为什么"})
    turn_job.TURN.run_once(Exchange.objects.get().pk)
    assert problem["title"] in server.requests[0].body["messages"][0]["content"]
    assert tool_results(server.requests[1])[0]["rows"][0][3] == campaign.runs.count()


def test_a_runner_that_is_gone_stays_chosen_and_no_other_is_asked(engineer, server, model):
    ModelConfigFactory(name="first", base_url=server.url)
    server.script = [says("答")]
    url = engineer.post("/workspace/ask", {"question": "问", "runner": "first"}).url
    turn_job.TURN.run_once(Exchange.objects.get().pk)
    ModelConfig.objects.filter(name="first").update(enabled=False)
    assert '<option value="first" selected>first（不可用）' in engineer.get(url).text
    for fields in ({"runner": "first"}, {}):
        page = engineer.post(f"{url}/ask", {"question": "再问", **fields}).text
        assert ("问题没有发出" in page, ">再问</textarea>" in page) == (True, True)
    assert (Exchange.objects.count(), len(server.requests)) == (1, 1)


def test_a_refusal_keeps_the_chosen_runner_and_no_model_poses_as_the_catalogue(engineer, model):
    page = engineer.post("/workspace/ask", {"question": " ", "runner": "catalogue"}).text
    assert '<option value="catalogue" selected>' in page
    ModelConfig.objects.filter(pk=model.pk).update(name="catalogue")
    imported([run()])
    assert "通过率 100%" in answered(engineer).exchanges.get().answer


def test_deleting_a_user_shows_counts_and_no_question(engineer, signed_in):
    imported([run()])
    owner, admin = answered(engineer, "通过率").owner_id, signed_in("administrator")
    chosen = {"action": "delete_selected", "_selected_action": owner}
    for page in (
        admin.get(f"/admin/auth/user/{owner}/delete/").text,
        admin.post("/admin/auth/user/", chosen).text,
    ):
        assert ("问答: 1" in page, "通过率" in page) == (True, False)
    admin.post(f"/admin/auth/user/{owner}/delete/", {"post": "yes"})
    assert not Conversation.objects.exists()


def test_the_terminal_points_out_a_false_figure_too(ask, command, server, model):
    imported(support_runs())
    server.script = [calls("read_report"), says("整体通过率 85%。")]
    assert "请核对： 85%" in command("ask", "怎么样", "--runner", "analyst")
