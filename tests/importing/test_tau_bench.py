import json

import pytest

from campaigns.reporting.report import report_of
from config.lib.errors import Refusal
from tests.support.factories import imported, runs_in, shared_file

pytestmark = pytest.mark.usefixtures("database")

CANCEL_A = ("cancel_reservation", {"reservation_id": "A"})
CANCEL_B = ("cancel_reservation", {"reservation_id": "B"})
LOOK = ("get_user_details", {"user_id": "u"})


def change(number, **extra):
    flights = [{"flight_number": number, **extra}]
    return ("update_reservation_flights", {"reservation_id": "A", "flights": flights})


def trial(expected, made, *, result="ok", reward=0.0, **info):
    messages = [{"role": "user", "content": "Hello"}]
    for name, arguments in made:
        call = {"id": "c", "function": {"name": name, "arguments": json.dumps(arguments)}}
        messages += [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": result},
        ]
    task = {"instruction": "Be brief.", "actions": [{"name": n, "kwargs": a} for n, a in expected]}
    info = {"task": task, "reward_info": {"info": {}}, **info}
    return {"task_id": 0, "trial": 0, "reward": reward, "info": info, "traj": messages}


def runs_of(*trials):
    return runs_in(trials)


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (trial([LOOK, CANCEL_A], []), "漏调 cancel_reservation：期望参数 reservation_id=A"),
        (
            trial([], [LOOK, CANCEL_A]),
            "不该调用却调用了 cancel_reservation：实际参数 reservation_id=A",
        ),
        (
            trial([CANCEL_A], [CANCEL_B, CANCEL_A]),
            "不该调用却调用了 cancel_reservation：实际参数 reservation_id=B",
        ),
        (
            trial([change("F1")], [change("F2")]),
            "update_reservation_flights 的参数 flights 有误："
            'flights[0].flight_number 应为 "F1"，实为 "F2"',
        ),
        (
            trial([change("F1"), CANCEL_A], [change("F1", price=9)]),
            "漏调 cancel_reservation：期望参数 reservation_id=A",
        ),
        (
            trial([CANCEL_A], [CANCEL_A], result="Error: not found"),
            "cancel_reservation 报错后始终没有办成：Error: not found",
        ),
        (trial([], [LOOK], reward_info=None), "对话未结束就达到步数上限"),
        (
            trial([], [], reward_info={"info": {"outputs": {"327": False, "4": True}}}),
            "没有告知用户必需的信息：回复中应出现 327",
        ),
    ],
)
def test_a_failure_gets_its_reason_from_the_calls(entry, reason):
    assert runs_of(entry)[0].reason == reason


def test_a_handoff_is_the_cause_of_the_calls_that_never_came():
    [run] = runs_of(trial([CANCEL_A], [("transfer_to_human_agents", {"summary": "stuck"})]))
    assert run.failure_kind == "handoff"
    assert "漏调 cancel_reservation" in run.reason


def test_a_crash_is_an_error_in_its_tasks_scenario():
    crash = {"task_id": 0, "trial": 1, "reward": 0, "info": {"error": "timeout"}, "traj": []}
    runs = runs_of(crash, trial([CANCEL_A], [CANCEL_A], reward=1.0))
    assert [(r.status, r.scenario.name) for r in runs] == [
        ("errored", "取消预订"),
        ("passed", "取消预订"),
    ]


def test_calls_that_a_react_agent_wrote_as_text_count():
    entry = trial([CANCEL_A], [])
    action = json.dumps({"name": CANCEL_B[0], "arguments": CANCEL_B[1]})
    entry["traj"] += [
        {"role": "assistant", "content": f"Thought:\nCancel it.\nAction:\n{action}"},
        {"role": "user", "content": "API output: {}"},
    ]
    assert runs_of(entry)[0].failure_kind == "wrong_argument"


def test_a_bad_entry_is_named():
    with pytest.raises(Refusal, match=r"第 2 条记录.*reward"):
        runs_of(trial([], []), {"task_id": 1, "traj": []})


def test_the_published_airline_results(command):
    campaign = imported(shared_file("tau-bench/gpt-4o-airline.json").read_bytes())
    report = report_of(campaign)
    summary = report["summary"]
    assert (summary["runs"], summary["passed"], summary["cases"]) == (200, 84, 50)
    assert [round(rate, 3) for rate in summary["pass_k"].values()] == [0.420, 0.273, 0.220, 0.200]
    assert summary["pass_rate_ci"] == pytest.approx([0.294, 0.558], abs=0.005)
    assert sum(pattern["count"] for pattern in report["patterns"]) == 116
    assert campaign.runs.filter(failure_kind="step_limit").count() == 5

    analysis = command("analyze_campaign", campaign.pk, "--model", "builtin", "--format", "json")
    assert "cancel_reservation" in analysis["result"]["problems"][0]["title"]
