"""What Yanpan depends on fails. Work resumes or says why not, and the target is not blamed."""

import itertools
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.faults.work import Work
from tests.support.live import as_file, case, definition
from tests.support.loopback import wait_until
from tests.support.model_server import completion, refusal

IN_OWN_MOUNTS = ("unshare", "--user", "--map-root-user", "--mount")


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_postgresql_restarts_in_mid_campaign(
    machines, postgres, target, server, mode, long, tmp_path
):
    product = machines()
    work = Work(product, target, server)
    work.add_model()
    work.reply_seconds = 0.2
    product.serve()
    analysed, campaign = work.finished_campaign(), work.campaign(400)
    cases = (case(f"题{n}") for n in range(400))
    keyed = {"base_url": target.url, "model": "bot", "api_key_env": "MODEL_KEY"}
    command = product.start(
        "run_campaign", as_file(tmp_path, definition(keyed, *cases, concurrency=4))
    )
    wait_until(lambda: product.count(f"campaigns_run WHERE campaign_id > {campaign}"), 60)
    work.analyse(analysed)
    work.upload(20_000)

    assert product.count("campaigns_campaign WHERE status = 'running'") == 2
    postgres.stop(mode)
    work.reply_seconds = 0
    try:
        for path in ("/healthz", "/api/campaigns"):
            reply = product.http.get(product.url + path, headers={"Authorization": "Bearer x"})
            assert (reply.status_code, "数据库" in reply.text) == (503, True)
        time.sleep(60 if long else 1)
    finally:
        postgres.start()

    work.settle()
    out, errors = command.communicate(timeout=60)
    assert (command.returncode, "Traceback" in errors) == (0, False), errors
    assert "100.0%" in out
    work.planned[str(int(campaign) + 1)] = 400
    work.assert_each_case_passed_once()
    assert work.assert_imports_are_whole() == 1
    assert product.api(f"/campaigns/{analysed}/analysis")["status"] == "completed"


def test_the_disk_fills_in_mid_campaign(new_product, target, server, long):
    if subprocess.run([*IN_OWN_MOUNTS, "true"], check=False).returncode:
        pytest.skip("this user may not mount a small disk")
    product = new_product("", first_start=True)
    work = Work(product, target, server)
    product.home.mkdir()
    # A disk that only the server sees. We reach it through its process.
    mount = f'mount -t tmpfs -o size=32m small "{product.home}" && exec "$@"'
    process = product.serve(wrapper=(*IN_OWN_MOUNTS, "sh", "-c", mount, "sh"))
    product.home = Path(f"/proc/{process.pid}/root{product.home}")
    product.sign_in()
    product.post("/account/tokens", name="t")
    page = product.http.get(f"{product.url}/account/tokens").text
    product.token = page[page.index("yp_") :].partition("<")[0].partition('"')[0]
    campaign = work.campaign(1000)
    work.wait_for_runs(campaign)

    with suppress(OSError), (product.home / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    wait_until(lambda: "磁盘已满" in product.log.read_text())
    refused = product.call(
        "POST", "/campaigns/import", files={"file": b'{"status": "passed"}\n' * 9999}
    )
    assert (refused.status_code, "磁盘已满" in refused.json()["detail"]) == (503, True)
    assert product.http.get(product.url).status_code == 200
    assert product.http.get(f"{product.url}/campaigns/{campaign}").status_code == 200
    time.sleep(60 if long else 1)
    assert product.api(f"/campaigns/{campaign}")["status"] == "running"

    (product.home / "filler").unlink()
    wait_until(lambda: product.api(f"/campaigns/{campaign}")["status"] == "completed", 60)
    lines = product.call("GET", f"/campaigns/{campaign}/export.csv").text.splitlines()[1:]
    assert [line.split(",")[3:6:2] for line in lines] == [[f"问{n}", "passed"] for n in range(1000)]
    assert len(product.api("/campaigns")) == 1


def test_a_provider_answers_429_and_500_for_a_while(product, work, server, long, record_property):
    work.add_model()
    product.serve()
    product.sign_in()
    analysed, honest = work.finished_campaign(), server.respond
    ends, statuses = time.monotonic() + (60 if long else 6), itertools.cycle([429, 500])

    def respond(request):
        if time.monotonic() < ends:
            return refusal(next(statuses), "overloaded")
        is_judging = "rubric" in request.body["messages"][1]["content"]
        return completion({"reason": "好", "passed": True}) if is_judging else honest(request)

    server.respond = respond
    campaign = work.campaign(40, {"judge": "有礼貌"})
    work.analyse(analysed)
    conversation = work.ask()
    work.settle(200)

    summary = product.api(f"/campaigns/{campaign}/report")["summary"]
    analysis = product.api(f"/campaigns/{analysed}/analysis")
    assert (summary["failed"], summary["errored"], summary["availability"]) == (0, 0, 1)
    assert analysis["status"] == "completed" or "overloaded" in analysis["error"]
    dialogue = product.http.get(product.url + conversation).text
    assert "overloaded" in dialogue or "答案" in dialogue
    record_property("provider", {"unscored": summary["unscored"], "analysis": analysis["status"]})

    time.sleep(max(ends - time.monotonic(), 0))
    if summary["unscored"]:
        product.api(f"/campaigns/{campaign}/judge", "POST", json={})
        wait_until(lambda: not product.api(f"/campaigns/{campaign}")["judging"]["active"])
    work.analyse(analysed)
    work.settle()
    work.assert_each_case_passed_once()
    assert product.api(f"/campaigns/{analysed}/analysis")["status"] == "completed"


def test_a_stall_of_our_own_is_not_charged_to_the_target(product, work):
    work.reply_seconds = 0.2
    process = product.serve()
    campaign = work.campaign(40, {"max_latency_ms": 2500}, timeout_s=2.5)
    work.wait_for_runs(campaign, 4)
    os.kill(process.pid, signal.SIGSTOP)
    time.sleep(3)
    os.kill(process.pid, signal.SIGCONT)
    work.settle()
    work.assert_each_case_passed_once()
