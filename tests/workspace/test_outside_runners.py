"""The same behaviour from every kind of outside runner, with real processes and sockets."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.management import CommandError
from mcp import ClientSession, StdioServerParameters, stdio_client

from analysis.workspace.models import Artifact, Event, Exchange, RunnerConfig, RunnerSession
from analysis.workspace.runners.outside import link, resident, runner
from tests.support import runner_program
from tests.support.factories import imported, json_lines, run
from tests.support.loopback import wait_until
from tests.support.product import MANAGE

pytestmark = pytest.mark.usefixtures("database")

PROCESSES = ["cli-text", "cli-json", "acp"]
PROGRAM = [sys.executable, "-I", runner_program.__file__]


def send_residents_away():
    async def leave():
        for one in list(resident._pool.values()):
            one.leave()

    link.on_the_loop(leave()).result()


@pytest.fixture(params=[*PROCESSES, "websocket"])
def kind(request, command):
    if request.param == "websocket":
        options = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.DEVNULL,
            "start_new_session": True,
        }
        with subprocess.Popen([*PROGRAM, "websocket"], **options) as peer:
            command(
                "add_runner",
                "a",
                "--kind",
                "acp",
                "--url",
                f"ws://127.0.0.1:{int(peer.stdout.readline())}",
            )
            yield request.param
            os.killpg(peer.pid, signal.SIGKILL)
    else:
        command(
            "add_runner",
            "a",
            "--kind",
            request.param,
            "--",
            *PROGRAM,
            request.param,
            "{mcp_config}",
        )
        yield request.param
    send_residents_away()


@pytest.fixture
def admin(signed_in):
    """Who may use a runner on any machine, confined or not."""
    return signed_in("administrator")


def said(ask, question, *options):
    events = ask(question, "--runner", "a", *options)
    assert events[-2]["text"] == "".join(e["text"] for e in events if e["type"] == "text_delta")
    return events[-2]["text"], events[0]["conversation_id"]


def is_alive(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and ") Z " not in stat.read_text()


def test_text_arrives_whole_and_a_users_text_stays_text(kind, ask):
    assert said(ask, "/clear @note.txt")[0] == "你好，/clear ＠note.txt False"


def test_a_tool_leaves_artifacts_with_their_lineage(kind, ask):
    imported([run(), run("failed")])
    text, conversation = said(ask, "metric")
    result = Artifact.objects.get(kind="result", conversation=conversation)
    assert text == f"0.5 [[artifact:{result.pk}]]"
    assert [(a.kind, a.entry) for a in result.lineage()] == [("sql", "yanpan/metric/pass_rate")]


def test_history_survives_a_restart_once_and_stays_in_its_conversation(kind, ask, admin):
    conversation = said(ask, "记住秘密")[1]
    Exchange.objects.update(parts=[{"type": "text", "text": "好"}])
    assert said(ask, "recall")[0] == "秘密 ×0"
    for _again in range(2):
        assert said(ask, "recall", "--conversation", conversation)[0] == "秘密 ×1"
        send_residents_away()
    stored = str(list(Event.objects.values()))
    assert not [session for session in RunnerSession.objects.all() if session.key in stored]


@pytest.mark.parametrize(
    ("question", "cause"), [("crash", "没有完成回答"), ("flood", "超过上限"), ("hang", "2 秒内")]
)
def test_a_fault_is_one_clear_error(kind, ask, question, cause):
    RunnerConfig.objects.update(timeout_s=2 if question == "hang" else 60)
    with pytest.raises(CommandError, match=cause):
        ask(question, "--runner", "a")
    assert Event.objects.filter(data__type="error").count() == 1


@pytest.mark.parametrize("kind", PROCESSES, indirect=True)
def test_stop_ends_the_process_tree(kind, admin, workers):
    url = admin.post("/workspace/ask", {"question": "hang", "runner": "a"}).url
    pid = wait_until(Event.objects.filter(data__type="text_delta").first).data["text"].split()[1]
    assert is_alive(pid)
    admin.post(f"{url}/change", {"action": "stop"})
    wait_until(lambda: not is_alive(pid), seconds=10)


@pytest.mark.parametrize("kind", PROCESSES, indirect=True)
def test_a_runner_gets_no_secret(kind, ask, monkeypatch):
    monkeypatch.setenv("YANPAN_SECRET_KEY", "x")
    assert json.loads(said(ask, "reach")[0]) == [
        ["HOME", "LANG", "PATH", "TMPDIR", "TZ"],
        str(RunnerConfig.objects.get().pk),
    ]


@pytest.mark.parametrize("kind", ["cli-text"], indirect=True)
def test_a_conversation_keeps_its_runner(kind, ask):
    assert ask("再问", "--conversation", said(ask, "问")[1])[0]["runner"] == "a"


def test_a_missing_program_shows_in_the_status_and_the_answer(command, ask, admin):
    command("add_runner", "a", "--kind", "acp", "--", "no-such-runner")
    assert "找不到程序" in admin.get("/workspace/status").text
    with pytest.raises(CommandError, match="no-such-runner"):
        ask("问", "--runner", "a")


@pytest.mark.parametrize("kind", ["acp", "websocket"], indirect=True)
@pytest.mark.parametrize(
    ("action", "chosen"),
    [("allow", "allow_once"), ("refuse", "reject_once"), (None, "reject_once")],
)
def test_permission_is_the_users_to_give(kind, admin, workers, monkeypatch, action, chosen):
    monkeypatch.setattr(runner, "PERMISSION_SECONDS", 60 if action else 0.2)
    url = admin.post("/workspace/ask", {"question": "permit", "runner": "a"}).url
    asked = wait_until(Event.objects.filter(data__status="permission").first).data
    assert asked["action"] == "rm notes"
    assert "请求授权： <code>rm notes" in admin.get(url).text
    if action:
        admin.post(f"{url}/change", {"action": action, "request_id": asked["request_id"]})
    assert wait_until(Exchange.objects.filter(state="done").first).answer == chosen


@pytest.mark.parametrize("kind", ["acp"], indirect=True)
def test_the_pool_is_bounded_and_idle_runners_leave(kind, ask, monkeypatch):
    monkeypatch.setattr(resident, "MAX_RESIDENTS", 2)
    conversations = [said(ask, "问")[1] for _ in range(3)]
    assert len(resident._pool) == 2
    monkeypatch.setattr(resident, "IDLE_SECONDS", 0.1)
    said(ask, "问", "--conversation", conversations[-1])
    wait_until(lambda: len(resident._pool) == 1)


def test_shutdown_ends_the_process_tree(product):
    product.run("add_runner", "a", "--kind", "acp", "--", *PROGRAM, "acp")
    process = product.start("ask", "hang", "--runner", "a", "--format", "jsonl")
    pid = next(e["text"] for e in map(json.loads, process.stdout) if "text" in e).split()[1]
    process.terminate()
    wait_until(lambda: not is_alive(pid), seconds=10)


def test_any_mcp_client_can_ask_about_campaigns(product, tmp_path):
    (tmp_path / "runs").write_bytes(json_lines([run(), run("failed", reason="给了 13800138000")]))
    product.run("import_results", tmp_path / "runs")
    server = StdioServerParameters(
        command=sys.executable, args=[str(MANAGE), "mcp"], env=product.env
    )

    async def talk():
        async with (
            stdio_client(server, errlog=sys.__stderr__) as streams,
            ClientSession(*streams) as client,
        ):
            await client.initialize()
            assert "run_metric" in [tool.name for tool in (await client.list_tools()).tools]
            assert (await client.call_tool("run_sql", {"sql": "DELETE FROM runs"})).is_error
            return json.loads((await client.call_tool("read_report", {})).content[0].text)

    report = asyncio.run(talk())
    assert (report["summary"]["pass_rate"], report["patterns"][0]["label"]) == (
        0.5,
        "给了 [MOBILE_1]",
    )
