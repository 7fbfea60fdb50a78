"""SQLite under a crowd, and a server that is told to stop."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2

from tests.faults.work import Work
from tests.support.loopback import wait_until

PEOPLE = 50


def test_fifty_people_browse_during_campaigns_an_import_and_an_analysis(
    new_product, target, server, chance, long, record_property
):
    product = new_product("")
    work = Work(product, target, server)
    work.add_model()
    product.serve()
    product.sign_in()
    analysed = work.finished_campaign()
    live = [work.campaign(5000 if long else 400, concurrency=8) for _ in range(2)]
    paths = ["/", "/reports?run=1", "/workspace", "/scenarios", "/api/campaigns"]
    for pk in (analysed, *live):
        paths += [f"/campaigns/{pk}", f"/campaigns/{pk}?find=问9", f"/api/campaigns/{pk}/report"]
    done = threading.Event()

    def browse(seed):
        own, seen = random.Random(seed), []
        options = {"base_url": product.url, "cookies": product.http.cookies, "timeout": 120}
        with httpx2.Client(trust_env=False, verify=False, **options) as browser:
            csrf = {"X-CSRFToken": browser.cookies["csrftoken"]}
            while not done.wait(own.uniform(0, 2)):
                if own.random() < 0.1:
                    fields = {"name": f"名{seed}"}
                    seen.append(
                        browser.post(f"/campaigns/{analysed}/rename", data=fields, headers=csrf)
                    )
                else:
                    seen.append(browser.get(own.choice(paths)))
        return [(reply.status_code, reply.elapsed.total_seconds()) for reply in seen]

    with ThreadPoolExecutor(PEOPLE) as people:
        visits = [people.submit(browse, chance.random()) for _ in range(PEOPLE)]
        try:
            work.upload(300_000 if long else 30_000)
            work.analyse(analysed)
            work.settle(600)
        finally:
            done.set()
    replies = [reply for visit in visits for reply in visit.result()]

    statuses = Counter(status for status, _seconds in replies)
    assert statuses.keys() == {200, 302}
    assert product.log.read_text() == ""
    work.assert_each_case_passed_once()
    assert work.assert_imports_are_whole() == 1
    assert product.api(f"/campaigns/{analysed}/analysis")["status"] == "completed"
    times = sorted(seconds for _status, seconds in replies)
    quantiles = {f"p{n}": round(times[len(times) * n // 100], 2) for n in (50, 95)}
    record_property("crowd", {"replies": dict(statuses), "seconds": quantiles})


def test_sigterm_ends_a_busy_server_and_hands_its_leases_back(
    product, work, server, record_property
):
    work.add_model()
    process = product.serve()
    product.sign_in()
    analysed = work.finished_campaign()
    work.model_seconds, work.reply_seconds = 20, 0.3
    campaign, conversation = work.campaign(400), work.ask()
    work.analyse(analysed)
    work.wait_for_runs(campaign)

    with ThreadPoolExecutor() as requests:
        # Two that would not end by themselves: an open stream, and a view that waits for a model.
        requests.submit(product.http.get, f"{product.url}{conversation}/events")
        product.post("/scenarios/new", name="退款", description="退款政策")
        requests.submit(product.post, "/scenarios/1/draft", count=1)
        wait_until(lambda: len(server.requests) == 1 + 1 + 1)
        assert product.count("config_job WHERE holder <> ''") == 3
        began = time.monotonic()
        process.terminate()
        assert process.wait(5) == 0
        record_property("sigterm", {"seconds": round(time.monotonic() - began, 1)})

    assert product.count("config_job WHERE holder <> '' OR attempts > 0") == 0
    work.model_seconds = work.reply_seconds = 0
    product.serve()
    work.settle()
    work.assert_each_case_passed_once()
    assert product.api(f"/campaigns/{analysed}/analysis")["status"] == "completed"
