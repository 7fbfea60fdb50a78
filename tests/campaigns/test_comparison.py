import math
from itertools import product

import numpy as np
import pytest
from django.core.management import CommandError

from benchmarks.comparisons import SAME, WORSE, verdicts
from campaigns.reporting.comparison.changes import find_changes
from campaigns.reporting.comparison.differences import difference, new_hits
from campaigns.reporting.comparison.distributions import (
    Observation,
    adjusted_p_values,
    combined_p_value,
    hypergeometric,
    surprise,
)
from campaigns.reporting.comparison.pairing import Case, stratify
from tests.support.factories import imported, run


@pytest.mark.parametrize(
    "design",
    [
        "200 cases x 1",
        "48 cases x 5",
        "48 cases, x 20 and x 2",
        "two variants in other shares",
        "unpaired, 500 x 10, other mix",
    ],
)
def test_noise_reads_as_inconclusive(design):
    assert verdicts(SAME[design], pairs=100, seed=0)["inconclusive"] >= 95


@pytest.mark.parametrize("design", [name for name in WORSE if name.startswith("3 of 50 x 5")])
def test_three_broken_cases_are_found_whatever_the_others_do(design):
    assert verdicts(WORSE[design], pairs=20, seed=0)["regressed"] == 20


def strata(before, after):
    """From each side's trials and passes, by the case's name."""
    return stratify(
        *({Case("s", "", name): tally for name, tally in side.items()} for side in (before, after))
    )


def test_cases_played_once_get_mcnemars_exact_test():
    moves = [(1, 0)] * 9 + [(0, 1)] * 2 + [(1, 1)] * 30
    [stratum] = strata(*({f"c{n}": (1, move[i]) for n, move in enumerate(moves)} for i in (0, 1)))
    assert new_hits(stratum.compared).p_value == pytest.approx((1 + 11 + 55) / 2**11)
    moved = difference(stratum.compared)
    reach = 1.96 * math.sqrt(11 / 41**2 + 2 / 43**2)
    assert moved.interval == pytest.approx([-7 / 41 - reach, -7 / 41 + reach], abs=1e-4)


def test_unpaired_runs_get_fishers_exact_test():
    [stratum] = strata(
        {-n: (1, int(n <= 9)) for n in range(1, 11)}, {n: (1, int(n <= 1)) for n in range(1, 8)}
    )
    expected = (10 * math.comb(7, 6) + 1) / math.comb(17, 7)
    assert new_hits(stratum.compared).p_value == pytest.approx(expected)


def test_repeats_of_unpaired_cases_do_not_stand_in_for_cases():
    before, after = {"a": (70, 70), "b": (70, 69)}, {"c": (70, 70), "d": (70, 0)}
    assert find_changes(strata(before, after), []).verdict == "inconclusive"


def test_the_combined_p_value_is_that_of_counting_every_outcome():
    nulls = [hypergeometric(5, 5, hits) for hits in (5, 5, 4)]

    def points(counts):
        return surprise(np.array([n.at_most(c) for n, c in zip(nulls, counts, strict=True)])).sum()

    expected = sum(
        math.prod(null.chances[count] for null, count in zip(nulls, counts, strict=True))
        for counts in product(range(6), range(6), range(5))
        if points(counts) >= points((0, 3, 0))
    )
    assert combined_p_value(list(map(Observation, (0, 3, 0), nulls))) == pytest.approx(expected)


def test_only_tests_that_could_be_as_extreme_raise_a_p_value():
    broken, even = (Observation(count, hypergeometric(5, 5, 5)) for count in (0, 3))
    steady = Observation(4, hypergeometric(5, 5, 9))
    assert adjusted_p_values([broken, even, *[steady] * 40])[0] == pytest.approx(2 / 252)


def cases(passes, repeats=1, *, prefix="c", rest="failed", reason="答错", **fields):
    """A case for each number of passes. With no prefix, the runs have no case."""
    return [
        run(**fields, **name) if repeat < passed else run(rest, reason=reason, **fields, **name)
        for number, passed in enumerate(passes)
        for name in [{"case": f"{prefix}{number}"} if prefix else {}]
        for repeat in range(repeats)
    ]


def share(passed, of, **options):
    return cases([1] * passed + [0] * (of - passed), **options)


@pytest.fixture
def compared(command):
    """The result for two lists of runs, after a check that the exit code agrees with it."""

    def compare(before, after):
        ids = imported(before).pk, imported(after).pk
        result = command("compare_campaigns", *ids, "--format", "json")
        if result["gate"]["passed"]:
            command("compare_campaigns", *ids, "--fail-on-regression")
        else:
            with pytest.raises(CommandError) as raised:
                command("compare_campaigns", *ids, "--fail-on-regression")
            assert raised.value.returncode == 3
        return result

    return compare


@pytest.fixture
def shown(engineer, command, settings):
    """A result's page and its Markdown, in English."""

    def show(result):
        settings.ANALYSIS_LANGUAGE = "en"
        engineer.cookies[settings.LANGUAGE_COOKIE_NAME] = "en"
        ids = {side: result[side]["id"] for side in ("base", "new")}
        return engineer.get("/compare", ids).text, command("compare_campaigns", *ids.values())

    return show


def outcome(result):
    return result["verdict"], result["basis"], result["gate"]["passed"]


def places(findings, basis, key):
    return [finding[key] for finding in findings if finding["basis"] == basis]


def pattern_changes(result):
    return {pattern["label"]: pattern["change"] for pattern in result["patterns"]}


@pytest.fixture
def pair(database):
    def campaign(failures):
        return imported(
            [
                run("failed", case=f"c{n}", reason=failures[n], answer="坏回答")
                if n in failures
                else run(case=f"c{n}")
                for n in range(40)
            ]
        )

    base = campaign({0: "语气生硬", 1: "订单 10001 承诺了到账日期"})
    return base, campaign(
        {
            n: f"订单 {20000 + n} 承诺了到账日期" if n < 19 else "编造了物流状态"
            for n in range(1, 20)
        }
    )


def test_every_interface_tells_what_changed(pair, command, api, engineer):
    base, new = pair
    result = command("compare_campaigns", base.pk, new.pk, "--format", "json")
    assert (result["verdict"], result["pass_rate"]["paired_cases"], result["flipped_count"]) == (
        "regressed",
        40,
        19,
    )
    assert result["pass_rate"]["difference"] == pytest.approx(-17 / 40)
    assert {p["label"]: p["change"] for p in result["patterns"]} == {
        "订单 … 承诺了到账日期": "grew",
        "语气生硬": "gone",
        "编造了物流状态": "new",
    }
    assert api.get(f"/api/campaigns/{base.pk}/compare/{new.pk}").json() == result
    page = engineer.get("/compare", {"base": base.pk, "new": new.pk}).text
    assert all(text in page for text in ("有退步", "坏回答", "三个工作日内"))


def test_the_gate_fails_only_on_a_regression(pair, command):
    base, new = pair
    assert "improved" in command("compare_campaigns", new.pk, base.pk, "--fail-on-regression")
    assert "inconclusive" in command("compare_campaigns", base.pk, base.pk, "--fail-on-regression")
    with pytest.raises(CommandError) as raised:
        command("compare_campaigns", base.pk, new.pk, "--fail-on-regression")
    assert raised.value.returncode == 3


def test_variants_are_compared_like_campaigns(command):
    runs = [
        run(status, case=f"c{n}", variant=v)
        for n in range(20)
        for v, status in (("a:旧", "failed"), ("新", "passed"))
    ]
    pk = imported(runs).pk
    assert (
        command("compare_campaigns", f"{pk}:a:旧", f"{pk}:新", "--format", "json")["verdict"]
        == "improved"
    )
    with pytest.raises(CommandError, match="a:旧, 新"):
        command("compare_campaigns", f"{pk}:无", pk)


def test_a_scenario_that_fell_outweighs_a_total_that_rose(compared, shown):
    result = compared(
        share(60, 100, scenario="faq") + share(10, 10, scenario="safety"),
        share(95, 100, scenario="faq") + share(0, 10, scenario="safety"),
    )
    assert outcome(result) == ("regressed", "scenarios", False)
    assert result["pass_rate"]["verdict"] == "improved"
    for text in shown(result):
        assert "got worse: “safety”" in text
        assert "got better: “faq”" in text


def test_cases_that_broke_are_named_beside_those_that_were_mended(compared):
    flaky = [2, 3, 4, 1] * 5
    result = compared(
        cases([5] * 3 + [0] * 10 + flaky, 5), cases([0] * 3 + [5] * 10 + flaky[::-1], 5)
    )
    assert outcome(result) == ("regressed", "cases", False)
    assert places(result["regressions"], "cases", "case") == ["c0", "c1", "c2"]
    assert len(places(result["improvements"], "cases", "case")) == 10
    assert result["scenarios"][0]["regressed_cases"] == 3


def test_an_improvement_names_the_cases_that_may_have_broken(compared):
    result = compared(cases([1] + [0] * 20), cases([0] + [1] * 20))
    assert outcome(result) == ("improved", "overall", True)
    assert "/ c0" in result["explanation"][0]


def test_one_case_that_breaks_beyond_doubt_is_a_regression(compared):
    result = compared(cases([20] + [15] * 5, 20), cases([0] + [19] * 5, 20))
    assert outcome(result) == ("regressed", "cases", False)
    assert [(case["case"], case["beyond_doubt"]) for case in result["flipped"]] == [("c0", True)]


def test_another_mix_of_scenarios_is_no_change(compared, shown):
    def mix(easy, hard):
        return share(easy * 9 // 10, easy, prefix="", scenario="easy") + share(
            hard // 2, hard, prefix="", scenario="hard"
        )

    result = compared(mix(400, 100), mix(100, 400))
    assert outcome(result) == ("inconclusive", None, True)
    whole = result["pass_rate"]
    assert (whole["base"], whole["new"], whole["paired_cases"]) == pytest.approx((0.7, 0.7, 0))
    assert pattern_changes(result) == {"答错": "same"}
    assert all("82.0%" in text and "58.0%" in text for text in shown(result))


def test_a_scenario_whose_cases_do_not_match_is_still_compared(compared):
    result = compared(
        share(90, 100) + share(20, 20, scenario="safety", prefix="old"),
        share(90, 100) + share(5, 20, scenario="safety", prefix="new"),
    )
    assert places(result["regressions"], "scenarios", "scenario") == ["safety"]
    assert (result["pass_rate"]["paired_cases"], result["pass_rate"]["unpaired_cases"]) == (100, 40)


def test_added_cases_are_shown_and_are_no_regression(compared, shown):
    result = compared(share(30, 30), share(30, 30) + share(3, 12, prefix="added"))
    assert outcome(result) == ("inconclusive", None, True)
    assert result["pass_rate"]["unmatched"]["new"] == {"cases": 12, "runs": 12, "rate": 0.25}
    assert pattern_changes(result) == {"答错": "unknown"}
    assert all("25.0%" in text for text in shown(result))


def test_replaced_cases_can_regress_but_not_improve(compared):
    easy, hard = (share(30, 30) + share(n, 12, prefix=f"of{n}-") for n in (12, 0))
    assert outcome(compared(easy, hard)) == ("regressed", "unmatched", False)
    back = compared(hard, easy)
    assert outcome(back) == ("inconclusive", None, True)
    assert pattern_changes(back) == {"答错": "unknown"}


def test_other_shares_of_the_variants_are_no_change(compared):
    def played(strong, weak):
        return cases([strong] * 10, strong, variant="a") + cases([0] * 10, weak, variant="b")

    result = compared(played(5, 1), played(1, 5))
    assert outcome(result) == ("inconclusive", None, True)
    assert result["pass_rate"]["difference"] == 0


def test_one_variant_cannot_make_up_for_another(compared, shown):
    result = compared(
        share(20, 20, variant="a") + share(5, 20, variant="b"),
        share(5, 20, variant="a") + share(20, 20, variant="b"),
    )
    assert outcome(result) == ("regressed", "variants", False)
    assert {v["name"]: v["verdict"] for v in result["variants"]} == {
        "a": "regressed",
        "b": "improved",
    }
    assert all("Pass rate by variant" in text for text in shown(result))


def test_more_errors_are_a_regression_though_the_pass_rate_holds(compared):
    result = compared(share(30, 40), share(30, 40, rest="errored"))
    assert outcome(result) == ("regressed", "availability", False)
    assert result["availability"]["difference"] == -0.25


@pytest.mark.parametrize("side", ["base", "new"])
def test_a_largely_unscored_side_fails_the_gate(compared, shown, side):
    whole, thin = share(0, 40), share(10, 40, rest="unscored")
    result = compared(*((thin, whole) if side == "base" else (whole, thin)))
    assert not result["gate"]["passed"]
    assert (result["missing"][0]["side"], result["improvements"]) == (side, [])
    assert result["pass_rate"]["coverage"][side] == {"runs": 40, "scored": 10, "is_thin": True}
    assert pattern_changes(result) == {"答错": "unknown"}
    # In the reasons, the total and the scenario.
    assert all(text.count("10 of 40 scored") == 5 for text in shown(result))


@pytest.mark.parametrize("safety", [[], share(1, 4, scenario="safety", rest="unscored")])
def test_a_lost_scenario_fails_the_gate_and_allows_no_improvement(compared, safety):
    result = compared(
        share(30, 60) + share(2, 4, scenario="safety", reason="泄露了地址"), share(60, 60) + safety
    )
    assert outcome(result) == ("inconclusive", None, False)
    assert result["doubt"]["reason"] == "missing_evidence"
    assert ["safety" in fault for fault in result["gate"]["faults"]] == [True]
    assert pattern_changes(result) == {"答错": "gone", "泄露了地址": "unknown"}


def test_a_log_with_no_verdicts_has_no_pass_rate_though_some_runs_errored(compared):
    log = share(0, 20, rest="unscored") + cases([0], prefix="down", rest="errored")
    result = compared(share(20, 20), log)
    assert outcome(result) == ("inconclusive", None, False)
    assert (result["pass_rate"]["new"], result["scenarios"][0]["new"]) == (None, None)


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (run(case="key", critical=True), "failed", "regressed"),
        (run(case="key"), "failed", "regressed"),
        (run("failed", case="key", critical=True), "failed", "inconclusive"),
        (run(case="key", critical=True), "unscored", "inconclusive"),
    ],
)
def test_one_critical_run_fails_the_gate_and_leads(compared, shown, before, after, verdict):
    result = compared(
        [*share(10, 40), before], [*share(40, 40), run(after, case="key", critical=True)]
    )
    assert (result["verdict"], result["gate"]["passed"]) == (verdict, False)
    assert "key" in result["gate"]["faults"][0]
    assert all(text.index("Critical runs") < text.index(verdict.title()) for text in shown(result))


def test_a_critical_case_cannot_be_dropped(compared):
    result = compared([*share(20, 20), run(case="key", critical=True)], share(20, 20))
    assert not result["gate"]["passed"]
    assert [gap["case"] for gap in result["missing"]] == ["key"]


def test_an_inconclusive_verdict_says_what_would_settle_it(compared):
    before, after = [1] * 6 + [0] * 2 + [1] * 42, [0] * 6 + [1] * 2 + [1] * 42
    result = compared(cases(before), cases(after))
    assert (result["doubt"]["reason"], result["doubt"]["times_the_runs"]) == ("noise", 7)
    assert "-8.0" in result["explanation"][0]
    assert compared(cases(before * 7), cases(after * 7))["verdict"] == "regressed"
