import json
import signal
import time

from tests.support.live import as_file, case, definition, echo
from tests.support.loopback import wait_until

CASES = 300


def start_long_campaign(product, target, tmp_path):
    target.respond = lambda request: time.sleep(0.02) or echo(request)
    data = definition(target, *(case(f"问{n}") for n in range(CASES)), concurrency=4)
    process = product.start("run_campaign", as_file(tmp_path, data))
    wait_until(lambda: len(target.requests) > 100)
    return process


def stored_cases(product):
    lines = product.run("campaign_report", "1", "--format", "jsonl").stdout.splitlines()
    return [json.loads(line)["case"] for line in lines]


def test_after_kill_9_a_resume_loses_and_doubles_nothing(product, target, tmp_path):
    start_long_campaign(product, target, tmp_path).kill()
    report = product.json("run_campaign", "--resume", "1")
    assert (report["campaign"]["status"], report["summary"]["passed"]) == ("completed", CASES)
    assert stored_cases(product) == [f"问{n}" for n in range(CASES)]
    # Four in flight, and 200 ms of runs that take 20 ms each, four at a time.
    assert len(target.requests) <= CASES + 4 + 40


def test_ctrl_c_pauses_and_a_server_goes_on_only_when_asked(product, target, tmp_path):
    process = start_long_campaign(product, target, tmp_path)
    process.send_signal(signal.SIGINT)
    assert "--resume 1" in process.communicate(timeout=10)[1]
    sent = len(target.requests)

    server = product.serve()
    time.sleep(1.2)
    assert (product.api("/campaigns/1")["status"], len(target.requests)) == ("paused", sent)

    product.api("/campaigns/1/resume", "POST")
    wait_until(lambda: len(target.requests) > sent + 20)
    server.terminate()
    server.wait(5)
    product.serve()
    wait_until(lambda: product.api("/campaigns/1")["status"] == "completed")
    assert len(set(stored_cases(product))) == len(stored_cases(product)) == CASES
