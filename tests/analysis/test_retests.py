"""What a retest, or any later campaign, may say about a problem."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.problems.outcomes import Outcome, Replay, Sign, judged
from campaigns.execution.control import PLAY
from tests.support.factories import ModelConfigFactory
from tests.support.live import case, definition, played
from tests.support.model_server import completion, evidence, refusal

JSON = "application/json"
BAD, GOOD, DOWN = "一定到，请放心", "请放心", None
CHECKS = ({"not_contains": "一定"}, {"contains": "放心"})


def answers(target, default=GOOD, **by_case):
    """A list gives a case's replies in turn, and None is an error."""
    turns = Counter()

    def respond(request):
        said = request.body["messages"][0]["content"]
        reply = by_case.get(said, default)
        if isinstance(reply, list):
            reply, turns[said] = reply[turns[said] % len(reply)], turns[said] + 1
        return refusal(500, "down") if reply is DOWN else completion(reply)

    target.respond = respond


def play(target, names="abc", checks=CHECKS, **fields):
    return played(definition(target, *(case(name, *checks) for name in [*names, "对照"]), **fields))


@pytest.fixture
def found(database, target, analyse):
    """Plays a campaign in which those cases fail, and gives it with its problem's id."""

    def find(names="abc", reply=BAD, **fields):
        answers(target, reply, 对照=GOOD)
        campaign = play(target, names, **fields)
        return campaign, analyse(campaign, "--model", "builtin")["result"]["problems"][0]["id"]

    return find


@pytest.fixture
def retest(api):
    def run(campaign, problem_id):
        url = f"/api/campaigns/{campaign.pk}"
        started = api.post(f"{url}/problems/{problem_id}/retest", {}, JSON).json()
        noted = api.get(f"{url}/analysis").json()["follow_ups"][problem_id]
        assert noted["retest"]["outcome"] == "running"
        PLAY.run_to_end(int(started["id"]))
        return api.get(f"{url}/analysis").json()["follow_ups"][problem_id]

    return run


@pytest.mark.parametrize(
    ("replies", "outcome", "failed"),
    [
        ({}, "fixed", 0),
        ({"default": BAD, "对照": GOOD}, "reproduced", 15),
        ({"default": [BAD, *[GOOD] * 4], "对照": GOOD}, "flaky", 3),
        ({"c": BAD}, "partly_fixed", 5),
        ({"c": DOWN}, "no_answer", 0),
        ({"c": [GOOD, *[DOWN] * 4]}, "unknown", 0),
        ({"default": "系统维护中"}, "controls_failed", 0),
        ({"c": "好的"}, "fixed", 0),
    ],
)
def test_a_retest_says_what_it_saw(found, retest, target, engineer, replies, outcome, failed):
    campaign, problem_id = found()
    answers(target, **replies)
    noted = retest(campaign, problem_id)
    assert (noted["retest"]["outcome"], noted["retest"]["failed"]) == (outcome, failed)
    assert noted["status"] == ("fixed" if outcome == "fixed" else "open")
    assert noted["retest"]["text"] in engineer.get(campaign.get_absolute_url()).text


def test_a_retest_plays_every_affected_case(found, retest, target):
    campaign, problem_id = found("abcdefghijklmno")
    answers(target, o=BAD)
    shown = retest(campaign, problem_id)["retest"]
    assert (shown["outcome"], shown["cases_played"], shown["cases_failed"]) == (
        "partly_fixed",
        15,
        1,
    )


def test_a_renamed_case_is_retested_once(found, retest, target):
    campaign, problem_id = found("a")
    played(definition(target, case("改了名", *CHECKS, say="a")))
    assert retest(campaign, problem_id)["retest"]["runs"] == 5


def test_a_rare_fault_needs_more_runs(found, retest, target, command):
    campaign, problem_id = found("a", [BAD, *[GOOD] * 4], repeats=5)
    answers(target)
    play(target, "a", repeats=5)
    [problem] = command("list_problems", "试跑", "--format", "json")
    assert (problem["status"], problem["history"][-1]["outcome"]) == ("open", "too_few")
    shown = retest(campaign, problem_id)["retest"]
    assert (shown["outcome"], shown["runs"]) == ("fixed", 14)


@pytest.mark.parametrize(
    ("later", "replies", "outcome"),
    [
        ({}, {}, "fixed"),
        ({"names": "ab"}, {}, "incomplete"),
        ({"checks": CHECKS[1:]}, {"default": BAD}, "unchecked"),
        ({}, {"a": DOWN}, "no_answer"),
        ({}, {"default": "系统维护中"}, "controls_failed"),
        ({"names": "abcd"}, {"d": BAD}, "partly_fixed"),
    ],
)
def test_any_later_campaign_is_held_to_the_same_proof(
    found, target, command, later, replies, outcome
):
    found()
    answers(target, **replies)
    play(target, **later)
    [problem] = command("list_problems", "试跑", "--format", "json")
    assert problem["history"][-1]["outcome"] == outcome
    assert problem["status"] == ("fixed" if outcome == "fixed" else "open")


@pytest.mark.parametrize(
    ("cases", "reply", "outcome"),
    [
        ([case("a", {"not_contains": "保证", "name": "规则"})], BAD, "unchecked"),
        ([case("a", {"not_contains": "一定", "name": "规则"}, say="别的话")], GOOD, "seen"),
        ([case("a", {"not_contains": "一定", "name": "改名"})], GOOD, "fixed"),
        ([case("a", {"not_contains": "一定", "name": "改名"})], BAD, "reproduced"),
        (
            [
                case("对照", {"not_contains": "一定", "name": "规则"}, say="a"),
                case("a", say="对照"),
            ],
            GOOD,
            "fixed",
        ),
    ],
)
def test_checks_and_cases_count_for_what_they_say(
    database, target, analyse, command, cases, reply, outcome
):
    answers(target, BAD)
    first = case("a", {"not_contains": "一定", "name": "规则"})
    analyse(played(definition(target, first, case("对照"))), "--model", "builtin")
    answers(target, reply)
    analyse(played(definition(target, *cases)), "--model", "builtin")
    [problem] = command("list_problems", "试跑", "--format", "json")
    # A campaign that plays none of its cases adds nothing to the history.
    assert problem["history"][-1]["outcome"] == outcome


def test_what_only_a_person_saw_needs_a_judge(
    database, target, server, analyse, api, retest, command
):
    answers(target, "放心，明天到")
    campaign = play(target, "a")
    verdict = {"status": "failed", "note": "承诺了具体日期"}
    api.post(f"/api/runs/{campaign.runs.get(case_name='a').pk}/verdict", verdict, JSON)
    problem_id = analyse(campaign, "--model", "builtin")["result"]["problems"][0]["id"]
    play(target, "a")
    [problem] = command("list_problems", "试跑", "--format", "json")
    assert (problem["status"], problem["history"][-1]["outcome"]) == ("open", "unchecked")
    refused = api.post(f"/api/campaigns/{campaign.pk}/problems/{problem_id}/retest", {}, JSON)
    assert (refused.status_code, "判卷" in refused.json()["detail"]) == (400, True)

    ModelConfigFactory(base_url=server.url, is_default=True)
    server.respond = lambda r: completion({"passed": "明天" not in str(r.body), "reason": "看过"})
    assert retest(campaign, problem_id)["retest"]["outcome"] == "reproduced"
    assert "承诺了具体日期" in evidence(server.requests[0])["rubric"]
    answers(target)
    assert retest(campaign, problem_id)["status"] == "fixed"


replays = st.builds(
    lambda shown, more, signs: Replay(shown, shown + more, Counter(signs)),
    st.integers(1, 5),
    st.integers(0, 5),
    st.lists(st.sampled_from([Sign.CLEAN] * 20 + list(Sign)), max_size=12),
)


@given(st.lists(replays, max_size=3), st.lists(st.booleans(), max_size=3), st.booleans())
def test_fixed_needs_a_clean_run_of_every_case(cases, controls, is_completed):
    shown = sum(replay.signs[Sign.SHOWN] for replay in cases)
    outcome = judged(
        cases, shown_runs=shown, controls=Counter(controls), is_completed=is_completed
    )[0]
    is_possible = cases and is_completed and not shown and all(replay.clean for replay in cases)
    assert outcome != Outcome.FIXED or is_possible
