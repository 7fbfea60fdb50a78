"""Native runs, written as the other tools would have written them."""

import csv
import io
import json
import zipfile
from collections.abc import Callable
from typing import Any

Runs = list[dict[str, Any]]


def _json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=2).encode()


def promptfoo(runs: Runs) -> bytes:
    def result(run: dict[str, Any]) -> dict[str, Any]:
        question, answer = (message["content"] for message in run["messages"])
        passed = run["status"] == "passed"
        return {
            "provider": {"id": "bot"},
            "prompt": {"raw": question, "label": "{{q}}"},
            "vars": {"q": question},
            "testCase": {"vars": {"q": question}, "metadata": {"topic": run["scenario"]}},
            "success": passed,
            "latencyMs": run["latency_ms"],
            "response": {"output": answer},
            "gradingResult": {"pass": passed, "reason": run["reason"], "componentResults": []},
            "failureReason": int(not passed),
        }

    return _json({"results": {"version": 3, "results": [*map(result, runs)]}, "config": {}})


def promptfoo_csv(runs: Runs) -> bytes:
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["q", "[bot] {{q}}", "Status", "Score", "Named Scores", "Grader Reason"])
    for run in runs:
        said = [message["content"] for message in run["messages"]]
        table.writerow([*said, "PASS" if run["score"] else "FAIL", run["score"], "", run["reason"]])
    return text.getvalue().encode()


def inspect(runs: Runs) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("header.json", _json({"status": "success", "eval": {"task": "support"}}))
        for run in runs:
            scores = {"judge": {"value": run["score"], "explanation": run["reason"]}}
            sample = {"id": run["id"], "epoch": 1, "messages": run["messages"], "scores": scores}
            zipped.writestr(f"samples/{run['id']}_epoch_1.json", _json(sample))
    return file.getvalue()


def tau_bench(runs: Runs) -> bytes:
    task = {"instruction": "退款", "actions": [{"name": "refund", "kwargs": {"order": "A"}}]}
    info = {"task": task, "reward_info": {"info": {}}}
    return _json(
        [
            {"task_id": n // 4, "trial": n % 4, "reward": run["score"], "info": info}
            | {"traj": run["messages"]}
            for n, run in enumerate(runs)
        ]
    )


def tau2_bench(runs: Runs) -> bytes:
    criteria = {"actions": [{"name": "refund", "arguments": {"order": "A"}}]}
    tasks = [{"id": str(n), "evaluation_criteria": criteria} for n in range(len(runs) // 4 + 1)]
    simulations = [
        {
            "task_id": str(n // 4),
            "termination_reason": "user_stop",
            "reward_info": {"reward": run["score"], "reward_breakdown": {"DB": run["score"]}},
            "messages": run["messages"],
        }
        for n, run in enumerate(runs)
    ]
    return _json({"tasks": tasks, "simulations": simulations})


def chat_log(runs: Runs) -> bytes:
    return "\n".join(json.dumps({"messages": run["messages"]}) for run in runs).encode()


WRITERS: list[Callable[[Runs], bytes]] = [
    *(promptfoo, promptfoo_csv, inspect, tau_bench, tau2_bench, chat_log)
]
