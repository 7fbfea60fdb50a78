"""A busy target must not cost the whole queue, and a dead one must not keep it waiting."""

import itertools
import resource
import socket
import subprocess
import sys
import time
from collections import Counter

import pytest

from campaigns.execution import backoff
from tests.support.live import as_file, case, definition, echo, played, statuses
from tests.support.model_server import refusal
from tests.support.product import MANAGE

pytestmark = pytest.mark.usefixtures("database")


def down_for(seconds, after, response):
    """Returns the target's behaviour, and the times at which requests came once it was down."""
    count, times = itertools.count(1), []

    def respond(request):
        if next(count) <= after:
            return echo(request)
        times.append(time.monotonic())
        return response if times[-1] < times[0] + seconds else echo(request)

    return respond, times


@pytest.mark.parametrize("status", [429, 503])
def test_a_short_outage_costs_a_few_runs_and_none_is_played_twice(target, status):
    target.respond, _times = down_for(1.5, 20, refusal(status, "busy"))
    counts = Counter(statuses(played(definition(target, repeats=300))))
    assert 1 <= counts["errored"] <= 30
    assert counts["errored"] + counts["passed"] == len(target.requests) == 300


def test_new_conversations_wait_as_long_as_the_target_asks(target):
    target.respond, times = down_for(0.1, 1, refusal(429, "busy", **{"Retry-After": "1"}))
    campaign = played(definition(target, repeats=3, concurrency=1))
    assert statuses(campaign) == ["passed", "errored", "passed"]
    assert times[1] - times[0] >= 1


def test_a_dead_target_ends_its_campaign(monkeypatch):
    monkeypatch.setitem(backoff.PATIENCE_SECONDS, "never_answered", 1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        spec = {"base_url": f"http://127.0.0.1:{unused.getsockname()[1]}", "model": "m"}
        assert statuses(played(definition(spec, repeats=1000))) == ["errored"] * 1000


def test_an_outage_in_a_timed_campaign_shows_in_every_slot(target):
    busy = refusal(503, "down", **{"Retry-After": "60"})
    target.respond, _times = down_for(1.9, 10, busy)
    schedule = {"window": "4s", "every": "1s"}
    found = statuses(played(definition(target, repeats=10, schedule=schedule)))
    assert found == ["passed"] * 10 + ["errored"] * 20 + ["passed"] * 10


@pytest.mark.parametrize(("hard", "code"), [(4096, 0), (256, 1)])
def test_the_open_file_limit_is_raised_or_the_concurrency_refused(
    target, product, tmp_path, hard, code
):
    def slowly(request):
        time.sleep(0.5)
        return echo(request)

    target.respond = slowly
    file = as_file(tmp_path, definition(target, case(), repeats=300, concurrency=300))
    done = subprocess.run(
        [sys.executable, MANAGE, "run_campaign", file, "--fail-under", "1"],
        env=product.env,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard)),
    )
    assert (done.returncode, "ulimit" in done.stderr) == (code, bool(code)), done.stderr
