import pytest

from campaigns.models.run import goals_of
from campaigns.reporting.report import report_of
from tests.support.factories import runs_in

pytestmark = pytest.mark.usefixtures("database")

CANCEL = {"name": "cancel_reservation", "arguments": {"reservation_id": "A"}}


def simulated(ending="user_stop", **reward):
    messages = [
        {"role": "user", "content": "Cancel A", "timestamp": "2026-11-03T10:00:00"},
        {"role": "assistant", "content": "No", "timestamp": "2026-11-03T10:00:02"},
    ]
    simulation = {
        "task_id": "7",
        "termination_reason": ending,
        "reward_info": {"reward": 0, **reward},
        "messages": messages,
    }
    task = {"id": "7", "evaluation_criteria": {"actions": [CANCEL]}, "ticket": "Cancel A"}
    info = {"environment_info": {"policy": "Be brief."}}
    [run] = runs_in({"info": info, "tasks": [task], "simulations": [simulation]})
    return run


UNSAID = [{"info": "327", "met": False}]


@pytest.mark.parametrize(
    ("given", "status", "reason"),
    [
        ({"reward": 1}, "passed", ""),
        ({"reward_breakdown": {"DB": 0}}, "failed", "漏调 cancel_reservation"),
        ({"reward_breakdown": {"COMMUNICATE": 0}, "communicate_checks": UNSAID}, "failed", "327"),
        ({"ending": "max_steps"}, "failed", "步数"),
        ({"ending": "agent_error"}, "errored", "agent_error"),
        ({"ending": "user_error"}, "unscored", "user_error"),
    ],
)
def test_the_reason_comes_from_the_breakdown_and_the_ending(given, status, reason):
    run = simulated(**given)
    assert (run.status, reason in run.reason) == (status, True)


def test_a_part_that_kept_its_reward_is_not_blamed():
    run = simulated(reward_breakdown={"DB": 1, "COMMUNICATE": 0}, communicate_checks=UNSAID)
    assert "cancel_reservation" not in run.reason


def test_latency_is_the_time_to_the_reply():
    assert simulated().turns.get().latency_ms == 2000


def test_the_policy_is_the_system_prompt():
    assert simulated().turns.get().system == "Be brief."


def test_tasks_that_the_simulations_were_not_scored_on_are_not_believed():
    other = {"action": {"name": "book_reservation", "arguments": {}}, "action_match": False}
    run = simulated(reward_breakdown={"DB": 0}, action_checks=[other])
    assert (run.failure_label, goals_of([run])[run.pk]) == ("漏调 book_reservation", "")
    assert "并非" in report_of(run.campaign)["notes"][0]
