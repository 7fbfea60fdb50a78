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


STEPS = {
    "You find the root cause": "read",
    "You review": "survey",
    "You group": "group",
    "You sum up": "propose",
    "You assign": "assign",
    "You analyse": "scenario",
    "You write the verdict": "overall",
}


def step_of(request):
    instructions = request.body["messages"][0]["content"]
    return next((step for start, step in STEPS.items() if instructions.startswith(start)), None)


def is_stage_one(request):
    return "scenario_id" in evidence(request)


def about(scenario):
    return lambda request: evidence(request).get("name") == scenario


def problem(**fields):
    return {"severity": "high", "title": "乱承诺", "description": "承诺了日期。", **fields}


def diagnosis(run, **fields):
    """Its cause is the run's own reason."""
    last = run["turns"][-1] if "turns" in run else {}
    cause = run.get("reason") or run.get("failed_checks", [{}])[0].get("name")
    return {
        "run_id": run["run_id"],
        "fault": "agent" if cause else "none",
        "turn": last.get("turn"),
        "cause": cause,
        "quote": last.get("agent", "")[:20],
        "harmful": False,
        **fields,
    }


def grouped(runs, title_of=lambda run: run.get("diagnosis") or run.get("reason")):
    titles = dict.fromkeys(filter(None, map(title_of, runs)))
    return {
        "groups": [
            {"title": title, "run_ids": [run["run_id"] for run in runs if title_of(run) == title]}
            for title in titles
        ]
    }


def honest_answer(request):
    """Cites only what it was given."""
    given, step = evidence(request), step_of(request)
    if step in ("read", "survey"):
        return {"runs": [diagnosis(run) for run in given["runs"]]}
    if step in ("group", "propose", "assign"):
        return grouped(given["runs"])
    if step == "scenario":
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


def asked(server, step):
    return [evidence(request) for request in server.requests if step_of(request) == step]


def runs_asked(server, step):
    return [entry for given in asked(server, step) for entry in given["runs"]]


def answering(server, **steps):
    """By step, a function from the evidence to an answer, or to a whole response."""

    def respond(request):
        if step_of(request) not in steps:
            return server.honest(request)
        answer = steps[step_of(request)](evidence(request))
        return completion(answer) if isinstance(answer, dict | str) else answer

    server.respond = respond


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
