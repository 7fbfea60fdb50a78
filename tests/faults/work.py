"""Work of every kind for a running server, and what must be true of it afterwards."""

import itertools
import time
import uuid

from tests.support.analyst import says
from tests.support.factories import KEY, json_lines, run, support_runs
from tests.support.live import case, definition, echo
from tests.support.loopback import wait_until
from tests.support.model_server import refusal

UNFINISHED = (
    "campaigns_campaign WHERE hidden OR status IN ('planned', 'running')",
    "campaigns_upload WHERE state = 'importing'",
    "analysis_campaignanalysis WHERE status = 'generating'",
    "workspace_exchange WHERE ended_at IS NULL",
)


class Work:
    def __init__(self, product, target, model_server):
        self.product, self.target, self.model_server = product, target, model_server
        self.reply_seconds, self.model_seconds = 0.03, 0.3
        self.planned, self.uploads = {}, {}
        self._names = itertools.count()
        target.respond, model_server.respond = self._target_reply, self._model_reply

    def _target_reply(self, request):
        time.sleep(self.reply_seconds)
        return echo(request) if KEY in request.headers["authorization"] else refusal(401, "no key")

    def _model_reply(self, request):
        time.sleep(self.model_seconds)
        if KEY not in request.headers["authorization"]:
            return refusal(401, "no key")
        return says("答", "案") if request.body.get("tools") else self.model_server.honest(request)

    def add_model(self):
        self.product.env["MODEL_KEY"] = KEY
        options = ("--model", "x", "--api-key-env", "MODEL_KEY", "--analysis-default", "--default")
        done = self.product.run("add_model", "m", "--base-url", self.model_server.url, *options)
        assert done.returncode == 0, done.stderr

    def campaign(self, cases, *checks, timeout_s=60, **fields):
        target = {
            "base_url": self.target.url,
            "model": "bot",
            "api_key": KEY,
            "timeout_s": timeout_s,
        }
        cases = [case(f"问{n}", {"contains": f"问{n}"}, *checks) for n in range(cases)]
        data = definition(target, *cases, **{"concurrency": 4, **fields})
        started = self.product.api("/campaigns", "POST", json=data)["id"]
        self.planned[started] = len(cases)
        return started

    def upload(self, runs):
        name = f"import {next(self._names)}"
        content = json_lines([run(id=uuid.uuid4().hex)]) + json_lines([run()]) * (runs - 1)
        options = {"files": {"file": content}, "data": {"wait": "false", "name": name}}
        self.uploads[name] = runs
        return self.product.api("/campaigns/import", "POST", **options)["id"]

    def finished_campaign(self):
        options = {"files": {"file": json_lines(support_runs())}, "data": {"again": "true"}}
        return self.product.api("/campaigns/import", "POST", **options)["campaign"]["id"]

    def analyse(self, campaign):
        self.product.api(f"/campaigns/{campaign}/analysis", "POST")

    def ask(self, question="问题", runner="m", conversation="/workspace"):
        reply = self.product.post(f"{conversation}/ask", question=question, runner=runner)
        assert reply.status_code == 302
        return reply.headers["Location"]

    def wait_for_runs(self, campaign, runs=10):
        wait_until(lambda: self.product.api(f"/campaigns/{campaign}")["stored_runs"] >= runs, 60)

    def settle(self, seconds=90):
        wait_until(lambda: time.sleep(0.1) or not any(map(self.product.count, UNFINISHED)), seconds)

    def assert_imports_are_whole(self):
        visible = self.product.sql(
            """SELECT name, (SELECT count(*) FROM campaigns_run r WHERE r.campaign_id = c.id)
            FROM campaigns_campaign c WHERE NOT hidden AND name LIKE 'import %'"""
        )
        assert len(visible) == len(dict(visible))
        assert dict(visible).items() <= self.uploads.items()
        return len(visible)

    def assert_each_case_passed_once(self):
        found = self.product.sql(
            """SELECT campaign_id, count(*), count(DISTINCT case_name) FROM campaigns_run r
            JOIN campaigns_turn t ON t.run_id = r.id AND t.reply = r.case_name
            WHERE status = 'passed' GROUP BY campaign_id"""
        )
        assert {str(pk): (runs, cases) for pk, runs, cases in found} == {
            pk: (cases, cases) for pk, cases in self.planned.items()
        }
        for pk, cases in self.planned.items():
            report = self.product.api(f"/campaigns/{pk}/report")
            assert (report["campaign"]["status"], report["summary"]["runs"]) == ("completed", cases)
