"""The one fake model. It proves plumbing, and says nothing about the quality of a report."""

import json
import threading

from tests.support.loopback import Loopback, Response


def completion(content, finish="stop", **message):
    text = json.dumps(content, ensure_ascii=False) if isinstance(content, dict) else content
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish}
    return Response({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def refusal(status, message, code=None, **headers):
    return Response({"error": {"message": message, "code": code}}, status, headers)


def evidence(request):
    return json.loads(request.body["messages"][1]["content"])


def is_stage_one(request):
    return "scenario_id" in evidence(request)


def about(scenario):
    return lambda request: evidence(request).get("name") == scenario


def problem(**fields):
    return {"severity": "high", "title": "乱承诺", "description": "承诺了日期。", **fields}


def honest_answer(request):
    """Cites only what it was given."""
    given = evidence(request)
    if is_stage_one(request):
        cited = [run["run_id"] for run in given["failed_conversations"]]
        found = problem(scenario_ids=[given["scenario_id"]], evidence_run_ids=cited)
        return {"narrative": f"{given['name']}的叙述", "problems": [found] if cited else []}
    return {
        "overall": "总体不达标。",
        "problems": [
            problem(
                scenario_ids=[scenario["scenario_id"]],
                evidence_run_ids=[run["run_id"] for run in draft["evidence"]],
            )
            for scenario in given["scenarios"]
            for draft in scenario["problems"]
        ][:8],
        "suggestions": [{"priority": 2, "text": "再查网关"}, {"priority": 1, "text": "先改提示词"}],
    }


class ModelServer(Loopback):
    def __init__(self):
        super().__init__(self.honest)
        self._open = threading.Event()
        self._open.set()
        self._held = lambda request: True

    def honest(self, request):
        if self._held(request):
            self._open.wait(60)
        return completion(honest_answer(request))

    def hold(self, which=lambda request: True):
        """Keep these requests waiting until `release`."""
        self._held = which
        self._open.clear()

    def release(self):
        self._open.set()

    def __exit__(self, *error):
        self.release()
        super().__exit__(*error)
