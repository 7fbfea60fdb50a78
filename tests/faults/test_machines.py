"""Processes with folders of their own, which share only PostgreSQL and the secret key."""

import json
import os
import re
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import psycopg
import pytest

from tests.faults.work import Work
from tests.support import runner_program
from tests.support.loopback import wait_until
from tests.support.model_server import completion, is_stage_one
from tests.support.postgres import new_database


@pytest.fixture
def first(machines):
    return machines()


@pytest.fixture
def work(first, target, server):
    return Work(first, target, server)


def test_machines_that_start_together_set_the_database_up_once(new_product, postgres):
    with new_database(postgres.url) as url:
        started = [new_product(url).start("create_token") for _ in range(3)]
        assert [len(process.communicate()[0].split()) for process in started] == [1, 1, 1]
        assert new_product(url).count("auth_user") == 1


def test_a_machine_with_another_secret_key_is_refused(machines, first, target, server, tmp_path):
    first.worker()
    stranger = machines()
    del stranger.env["YANPAN_SECRET_KEY"]
    stranger.env["KEY"] = "some-key"
    for command in (
        ["worker"],
        ["serve", "--port", 0],
        ["add_model", "m", "--base-url", server.url, "--model", "x", "--api-key-env", "KEY"],
        ["run_campaign", "--resume", 1],
        ["backup", tmp_path / "b", "--passphrase-env", "KEY"],
    ):
        done = stranger.run(*command)
        assert (done.returncode, "YANPAN_SECRET_KEY" in done.stderr) == (1, True), command

    # The worker that is left with the old key could only fail this work, so it takes none.
    stranger.serve("--new-secret")
    work = Work(stranger, target, server)
    for _ in range(4):
        work.campaign(60)
    work.settle()
    work.assert_each_case_passed_once()


def test_work_spreads_and_a_survivor_takes_over(machines, first, work, target):
    work.add_model()
    first.serve()
    workers = [machines().worker() for _ in range(2)]
    work.reply_seconds = 0.2
    campaigns = [work.campaign(500) for _ in range(6)]
    for campaign in campaigns:
        work.wait_for_runs(campaign)

    def progress():
        return [first.api(f"/campaigns/{pk}")["stored_runs"] for pk in campaigns]

    for worker in workers:
        worker.kill()
    time.sleep(0.3)
    before = progress()
    time.sleep(2)
    still_moving = sum(now > then for now, then in zip(progress(), before, strict=True))
    assert 0 < still_moving < len(campaigns)

    work.reply_seconds = 0
    work.settle()
    work.assert_each_case_passed_once()


def test_what_one_server_starts_another_serves_and_stops(machines, first, work, server):
    work.add_model()
    process = first.serve()
    first.sign_in()
    work.model_seconds, work.reply_seconds = 0, 0.2
    server.hold()
    analysed, campaign = work.finished_campaign(), work.campaign(2000)
    work.wait_for_runs(campaign)
    work.analyse(analysed)
    work.model_seconds = 1.5
    conversation = work.ask()

    second = machines()
    second.serve()
    first.url = second.url  # The same browser and token, through the other server.
    stream = first.http.get(f"{second.url}{conversation}/events").text
    events = [json.loads(line[6:]) for line in stream.splitlines() if line.startswith('data: {"')]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert "".join(e["text"] for e in events if e["type"] == "text_delta") == "答案"
    first.api(f"/campaigns/{campaign}/cancel", "POST")
    wait_until(lambda: first.api(f"/campaigns/{campaign}")["status"] == "cancelled")

    work.model_seconds = 0
    process.terminate()
    server.release()
    work.settle()
    assert first.api(f"/campaigns/{analysed}/analysis")["status"] == "completed"


def test_an_upload_outlives_the_machine_that_received_it(machines, first, work):
    process = first.serve()
    work.upload(40_000)
    process.terminate()
    process.wait()
    assert work.assert_imports_are_whole() == 0
    machines().worker()
    work.settle()
    assert work.assert_imports_are_whole() == 1


def test_a_paused_process_cannot_overwrite_its_successor(machines, first, work, server):
    work.add_model()
    sleeper = first.serve()
    analysed, campaign, honest = work.finished_campaign(), work.campaign(300), server.respond
    work.wait_for_runs(campaign)

    def respond(request):
        if is_stage_one(request):
            return honest(request)
        server.respond = honest
        os.kill(sleeper.pid, signal.SIGSTOP)
        return completion({"overall": "迟到的结论。", "problems": [], "suggestions": []})

    server.respond = respond
    work.analyse(analysed)
    wait_until(lambda: server.respond is honest)
    successor = machines()
    successor.serve()
    first.url = successor.url
    work.settle()
    stored = ("SELECT * FROM campaigns_run ORDER BY id", "SELECT * FROM analysis_campaignanalysis")
    before = [first.sql(query) for query in stored]

    os.kill(sleeper.pid, signal.SIGCONT)
    time.sleep(3)
    assert [first.sql(query) for query in stored] == before
    assert first.api(f"/campaigns/{analysed}/analysis")["result"]["overall"] == "总体不达标。"
    work.assert_each_case_passed_once()
    assert sleeper.poll() is None


def test_a_process_that_is_paused_in_mid_write_loses_its_locks(machines, first, work):
    sleeper = first.serve()
    campaign = work.campaign(300)
    work.wait_for_runs(campaign)
    with psycopg.connect(first.database_url) as rival:  # Holds the worker inside its transaction.
        rival.execute("SELECT * FROM campaigns_playback FOR UPDATE")
        wait_until(lambda: first.count("pg_stat_activity WHERE wait_event_type = 'Lock'"))
        os.kill(sleeper.pid, signal.SIGSTOP)
    machines().worker()
    work.settle()
    os.kill(sleeper.pid, signal.SIGCONT)
    time.sleep(1)
    work.assert_each_case_passed_once()


@pytest.mark.parametrize("kind", ["cli-json", "acp"])
def test_a_runners_conversation_goes_on_from_machine_to_machine(machines, first, kind):
    program = [sys.executable, "-I", runner_program.__file__, kind, "{mcp_config}"]
    first.run("add_runner", "a", "--kind", kind, "--", *program)
    second = machines()
    first.run("ask", "你好", "--runner", "a")
    second.run("ask", "记住秘密", "--conversation", 1)
    for machine in (first, second):
        assert re.match("秘密 ×[1-9]", machine.run("ask", "recall", "--conversation", 1).stdout)


def test_turns_return_to_the_process_where_their_runner_is_resident(machines, first, work):
    first.run(
        "add_runner",
        "a",
        "--kind",
        "acp",
        "--",
        sys.executable,
        "-I",
        runner_program.__file__,
        "acp",
    )
    first.serve()
    first.sign_in()
    for _ in range(2):
        machines().worker()
    conversation, places = "/workspace", []
    for _ in range(12):
        conversation = work.ask("你好", "a", conversation)
        work.settle()
        places += first.sql("SELECT process FROM workspace_runnersession")
    assert first.count("workspace_exchange WHERE state = 'done'") == 12
    # A process that is too busy to take its turn in time may lose it.
    assert sum(now != before for before, now in pairwise(places)) <= 4


@pytest.mark.parametrize("action", ["cancel", "resume"])
def test_steering_during_a_workers_write_is_no_deadlock(first, work, action):
    first.serve()
    campaign = work.campaign(1, start_at="2099-01-01T00:00:00+08:00")
    with psycopg.connect(first.database_url) as worker, ThreadPoolExecutor() as requests:
        # As a save does: progress, and a row whose campaign is checked at the commit.
        worker.execute("UPDATE campaigns_playback SET lag_s = 1")
        worker.execute("INSERT INTO campaigns_patternlabel VALUES (DEFAULT, 'k', 'l', 1)")
        steering = requests.submit(first.call, "POST", f"/campaigns/{campaign}/{action}")
        wait_until(lambda: first.count("pg_stat_activity WHERE wait_event_type = 'Lock'"))
        worker.commit()
        assert steering.result().status_code == 202
