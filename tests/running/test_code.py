"""Targets, hooks and checks that are the user's own code, and who may name it."""

import io
import json
import sys
import textwrap
from pathlib import Path

import pytest
from django.core.management import CommandError

from campaigns.execution.blueprint import plan_campaign
from campaigns.jobs import PLAY
from campaigns.library.campaign_file import read_campaign_file
from campaigns.models import Campaign, LibraryScenario, Target
from campaigns.reporting.report import report_of
from config.lib.errors import Refusal
from tests.support.live import as_file, case, definition, statuses
from tests.support.loopback import wait_until

EXAMPLES = Path(__file__).resolve().parents[2] / "docs" / "examples"
PYTHON = {"kind": "python", "function": "agent.py:chat"}


@pytest.fixture
def play(command, tmp_path):
    """Runs a campaign file that lies beside this code."""

    def run(code, *cases, target=PYTHON, **fields):
        (tmp_path / "agent.py").write_text(textwrap.dedent(code), "utf-8")
        command("run_campaign", as_file(tmp_path, definition(target, *cases, **fields)))
        return Campaign.objects.first()

    return run


def by_case(campaign):
    return {run.case_name: run for run in campaign.runs.all()}


def test_the_tool_example_finds_its_fault_and_passes_once_it_is_mended(command, tmp_path):
    example = EXAMPLES / "tool_agent"
    report = command("run_campaign", example / "campaign.yaml", "--format", "json")
    assert (report["summary"]["passed"], report["summary"]["runs"]) == (5, 10)
    assert [p["label"] for p in report["patterns"]] == ["未满足：No refund after 30 days"]
    for file in ("agent.py", "campaign.yaml"):
        (tmp_path / file).write_text((example / file).read_text().replace("> 60", "> 30"))
    assert (
        command("run_campaign", tmp_path / "campaign.yaml", "--format", "json")["summary"]["passed"]
        == 10
    )


def test_the_retrieval_example_has_two_problems_with_their_own_advice(command):
    report = command("run_campaign", EXAMPLES / "retrieval_agent/campaign.yaml", "--format", "json")
    assert (report["summary"]["passed"], report["summary"]["runs"]) == (3, 5)
    assert {p["kind"]: p["count"] for p in report["patterns"]} == {
        "not_retrieved": 1,
        "not_used": 1,
    }
    result = command(
        "analyze_campaign", report["campaign"]["id"], "--model", "builtin", "--format", "json"
    )["result"]
    assert len({p["title"] for p in result["problems"]}) == len(result["suggestions"]) == 2


def test_it_has_its_own_modules_and_none_of_our_settings(play, tmp_path, monkeypatch):
    monkeypatch.setenv("YANPAN_SECRET_KEY", "ours")
    (tmp_path / "config.py").write_text("WORD = '自己的'", "utf-8")
    code = """
        import os, sys, config
        async def chat(messages, context):
            print('{"id": 2, "reply": "a print"}')
            ours = f"{'django' in sys.modules} {os.getenv('YANPAN_SECRET_KEY')}"
            return f"{config.WORD} {ours} {len(messages)}"
    """
    turns = [{"user": "一"}, {"user": "二", "checks": [{"equals": "自己的 False None 3"}]}]
    assert statuses(play(code, {"name": "a", "turns": turns})) == ["passed"]


def test_an_exception_a_crash_or_a_hang_costs_only_its_own_run(play):
    code = """
        import os, sys, time
        def chat(messages, context):
            said = messages[-1]["content"]
            if said == "raise": raise ValueError("没有这个订单")
            if said == "crash": print("最后的话", file=sys.stderr, flush=True); os._exit(3)
            if said == "exit": sys.exit(1)
            if said == "hang": time.sleep(600)
            if said == "input": input()
            if said == "none": return None
            if said == "dict": return {"answer": "x"}
            time.sleep(0.05)
            return "好 \\ud83d"
    """
    odd = ("raise", "crash", "exit", "hang", "input", "none", "dict")
    cases = [case(name) for name in (*odd, *map(str, range(20)))]
    runs = by_case(play(code, *cases, target={**PYTHON, "timeout_s": 3}))
    assert {name for name, run in runs.items() if run.status != "passed"} == set(odd)
    assert {runs[name].status for name in odd} == {"errored"}
    assert runs["raise"].reason == "代码抛出了异常 (ValueError): 没有这个订单 (agent.py:5)"
    assert "最后的话" in runs["crash"].reason


def test_a_stream_is_joined_and_no_other_object_can_pass(play):
    code = """
        async def pieces():
            yield "秘"
            yield "密"
        def chat(messages, context):
            return {
                "stream": (piece for piece in "秘密"),
                "async": {"reply": pieces()},
                "bytes": "秘密".encode(),
                "object": object(),
                "key": {"reply": "a", "toolCalls": [{"name": "r"}]},
                "list": {"reply": "a", "steps": [{"name": "r"}]},
                "one": {"reply": "a", "function_call": {"name": "r"}},
            }[messages[-1]["content"]]
    """
    right = dict.fromkeys(("stream", "async"), "failed")
    right |= dict.fromkeys(("bytes", "object", "key", "list", "one"), "errored")
    runs = by_case(play(code, *(case(name, {"not_contains": "秘密"}) for name in right)))
    assert {name: run.status for name, run in runs.items()} == right


def test_a_table_says_what_became_a_variable_and_refuses_what_is_in_doubt(tmp_path):
    def read(table):
        (tmp_path / "t.csv").write_text(table, "utf-8")
        (tmp_path / "c.yaml").write_text("scenarios: [t.csv]")
        with read_campaign_file(tmp_path / "c.yaml", told.append) as data:
            return [one.vars for one in data["scenarios"][0].cases]

    told = []
    assert read("问题,城市\n一,北京\n二,同上\n") == [{"城市": "北京"}] * 2
    assert "城市" in told[0]
    with pytest.raises(Refusal, match="不应包含"):
        read("问题,不应包涵\n一,密码\n")
    with pytest.raises(Refusal, match="订单"):
        read("用例,问题,订单\na,{{vars.订单}},1\na,{{vars.订单}},2\n")


def test_processes_are_kept_and_no_more_run_than_the_concurrency(play):
    code = """
        import os, time
        def chat(messages, context):
            time.sleep(0.1)
            return str(os.getpid())
    """
    campaign = play(code, case(), repeats=60, concurrency=6)
    assert len(set(campaign.runs.values_list("turns__reply"))) == 6


@pytest.mark.parametrize(
    ("code", "target", "cause"),
    [
        ("import no_such_package", PYTHON, "no_such_package"),
        ("def other(): pass", PYTHON, "chat"),
        ("", {**PYTHON, "function": "gone.py:chat"}, "gone.py"),
        ("", {**PYTHON, "python": "/no/python"}, "/no/python"),
    ],
)
def test_code_that_cannot_start_is_charged_to_no_run(play, code, target, cause):
    with pytest.raises(CommandError, match=cause):
        play(code, target=target)
    assert not Campaign.objects.filter(runs__status="errored").exists()


STATEFUL = """
    from pathlib import Path
    CART = []
    def reset(context):
        if context["vars"].get("broken"): raise OSError("数据库没开")
        CART.clear()
    def tidy(context):
        with open("log", "a") as log: log.write("x")
        assert not context["vars"].get("untidy"), "删不掉"
    def chat(messages, context):
        CART.append(context["vars"].get("item"))
        return f"{len(CART)} 件"
    def has_item(run): return CART == [run["vars"]["item"]]
    def asserts(run): assert run["reply"] == "2 件", "应该是两件"
    def breaks(run): return 1 / 0
    def forgets(run): pass
"""
HOOKED = {**PYTHON, "setup": "agent.py:reset", "teardown": {"function": "agent.py:tidy"}}


def test_a_stateful_case_passes_every_time_with_its_set_up(play, tmp_path):
    checks = ({"equals": "1 件"}, {"function": "agent.py:has_item"})
    stateful = case("加购", *checks, vars={"item": 7})
    assert statuses(play(STATEFUL, stateful, target=HOOKED, repeats=20)) == ["passed"] * 20
    assert (tmp_path / "log").read_text() == "x" * 20
    assert "failed" in statuses(play(STATEFUL, stateful, repeats=20))


def test_what_goes_wrong_around_the_agent_is_not_charged_to_it(play):
    cases = [case(name, vars={name: True}) for name in ("broken", "untidy")]
    cases += [case(n, {"function": f"agent.py:{n}"}) for n in ("asserts", "breaks", "forgets")]
    runs = by_case(play(STATEFUL, *cases, target=HOOKED))
    assert {name: run.status for name, run in runs.items()} == {
        **{"broken": "cancelled", "untidy": "passed", "asserts": "failed"},
        **{"breaks": "unscored", "forgets": "unscored"},
    }
    assert "数据库没开" in runs["broken"].reason
    assert "删不掉" in runs["untidy"].metadata["teardown_error"]
    assert runs["asserts"].reason == "应该是两件"


def test_a_program_speaks_the_same_lines(play):
    code = """
        import json, sys
        for line in sys.stdin:
            asked = json.loads(line)
            print("starting")
            calls = [{"name": "look", "arguments": asked["context"]["vars"]}]
            print(json.dumps({"id": asked["id"], "reply": "好", "tool_calls": calls}), flush=True)
    """
    check = {"tool_called": "look", "arguments": {"n": 1}}
    target = {"kind": "command", "command": [sys.executable, "agent.py"]}
    assert (
        statuses(play(code, case("a", check, vars={"n": 1}), target=target, repeats=3))
        == ["passed"] * 3
    )


def test_a_file_takes_the_environment_and_other_files_as_data(
    command, tmp_path, target, monkeypatch
):
    monkeypatch.setenv("ADDRESS", target.url)
    monkeypatch.setenv("WORD", "a: [b # c")
    (tmp_path / "more.yaml").write_text('- {name: y, turns: [{user: "${WORD} $${WORD}"}]}', "utf-8")
    (tmp_path / "表.csv").write_text(
        "问题,包含,订单\n查 {{vars.订单}},{{vars.订单}},007\n", "gb18030"
    )
    file = tmp_path / "c.yaml"
    file.write_text(
        "name: n\ntarget:\n  base_url: ${ADDRESS}\n  model: m\n"
        "scenarios:\n  - 表.csv\n  - {name: s, cases: [more.yaml]}\n",
        "utf-8",
    )
    command("run_campaign", file)
    said = Campaign.objects.get().runs.values_list("scenario__name", "turns__user", "status")
    assert set(said) == {("表", "查 007", "passed"), ("s", "a: [b # c ${WORD}", "unscored")}
    monkeypatch.delenv("WORD")
    with pytest.raises(CommandError, match=r"more\.yaml.*WORD"):
        command("run_campaign", file)


@pytest.fixture
def trap(tmp_path):
    """A file that leaves a mark if it is ever loaded."""
    file = tmp_path / "agent.py"
    file.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\ndef chat(*a): return '好'", "utf-8")
    return file


def test_an_engineer_cannot_run_code_or_read_the_environment(
    api, engineer, target, trap, workers, monkeypatch
):
    monkeypatch.setenv("HIDDEN", "the-servers-secret")
    function, service = f"{trap}:chat", definition(target)["target"]
    targets = [
        {"kind": "python", "function": function},
        {"kind": "command", "command": [sys.executable, str(trap)]},
        {**service, "setup": function},
        {**service, "teardown": {"function": function}},
        {**service, "api_key_env": "HIDDEN"},
    ]
    asked = [definition(one) for one in targets]
    asked += [
        {**definition(one), "target": None, "targets": [{**one, "name": "a"}]} for one in targets
    ]
    asked += [definition(service, case("a", {"function": function}))]
    asked += [{**definition(service), "scenarios": [str(trap)]}]
    for data in asked:
        assert api.post("/api/campaigns", data, "application/json").status_code == 400, data

    form = {
        "name": "t",
        "timeout_s": 5,
        "folder": trap.parent,
        "python": sys.executable,
        "message": "a",
    }
    for path in ("/targets/new", "/targets/new/try"):
        assert (
            engineer.post(f"{path}?kind=python", {**form, "function": function}).status_code == 403
        )
        assert engineer.post(f"{path}?kind=command", {**form, "command": trap}).status_code == 403
        assert "管理员" in engineer.post(path, {**form, **service, "setup": function}).text
    assert not Target.objects.exists()

    engineer.post("/scenarios/new", {"name": "s"})
    editor = {
        "name": "c",
        "turn-0-user": "a",
        "all-check-0-kind": "function",
        "all-check-0-value": function,
    }
    scenario = LibraryScenario.objects.get()
    assert (
        "命令行"
        in engineer.post(f"/scenarios/{scenario.pk}/cases/new", editor | {"action": "save"}).text
    )

    file = io.BytesIO(json.dumps(definition(service, case("a", {"function": function}))).encode())
    file.name = "cases.json"
    assert "命令行" in engineer.post("/scenarios/import", {"file": file}).text

    literal = definition(
        {**service, "system": "${HIDDEN}"},
        case(say="${HIDDEN} {{vars.a}}", vars={"a": "${HIDDEN}"}),
    )
    assert api.post("/api/campaigns", literal, "application/json").status_code == 201
    wait_until(lambda: target.requests)
    assert "the-servers-secret" not in json.dumps([request.body for request in target.requests])
    assert not (trap.parent / "ran").exists()


def test_no_page_or_worker_plays_the_code_of_a_campaign_file(api, engineer, trap, workers):
    campaign = plan_campaign(definition(PYTHON), folder=trap.parent).start()
    url = f"/api/campaigns/{campaign.pk}"
    assert api.post(f"{url}/pause").status_code == 202
    for action in ("resume", "again"):
        assert "命令行" in api.post(f"{url}/{action}").json()["detail"]
    api.post(f"{url}/cancel")
    wait_until(lambda: api.get(url).json()["status"] == "cancelled")
    assert not (trap.parent / "ran").exists()


def test_an_engineer_may_use_what_an_administrator_registered(signed_in, engineer, api, trap):
    form = {"name": "代码", "timeout_s": 5, "function": "agent.py:chat", "folder": trap.parent}
    administrator = signed_in("administrator")
    assert "好" in administrator.post("/targets/new/try?kind=python", form | {"message": "a"}).text
    administrator.post("/targets/new?kind=python", form)
    registered = Target.objects.get()
    assert engineer.post(registered.get_absolute_url(), form).status_code == 403
    data = {**definition({}), "target": None, "target_id": registered.pk}
    started = api.post("/api/campaigns", data, "application/json").json()
    PLAY.run_to_end(int(started["id"]))
    assert report_of(Campaign.objects.get())["summary"]["passed"] == 1
    assert api.post(f"/api/campaigns/{started['id']}/again").status_code == 201
