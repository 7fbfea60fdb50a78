import random

import numpy as np
import pytest
from django.core.management import CommandError

from benchmarks.planting import planted_pair
from campaigns.reporting.comparison import judge_change
from campaigns.reporting.differences import paired
from tests.support.factories import imported, run


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cases": 200, "repeats": 1},
        {"redrawn": True, "repeats": 20},
        {"redrawn": True, "renamed": True},
    ],
)
def test_noise_reads_as_inconclusive(options):
    verdicts = [
        judge_change(*planted_pair(random.Random(seed), **options))["verdict"]
        for seed in range(200)
    ]
    assert verdicts.count("inconclusive") >= 190


def test_the_paired_interval_is_students():
    trials = np.full(5, 10_000)
    found = paired((trials, np.full(5, 5000)), (trials, np.array([6000, 7000, 5000, 8000, 4000])))
    # A mean of 0.1, a standard error of 0.0707, and t = 2.776 at four degrees of freedom.
    assert (found.low, found.high, found.p_value) == pytest.approx(
        (-0.0963, 0.2963, 0.2302), abs=2e-4
    )


def test_one_case_that_breaks_beyond_doubt_is_a_regression():
    before = {("s", n): (50, 49) for n in range(20)}
    result = judge_change(before, {**before, ("s", 0): (50, 0)})
    assert (result["verdict"], result["basis"]) == ("regressed", "cases")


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


def test_a_campaign_with_no_verdicts_is_inconclusive(command):
    pks = [imported([run(status)]).pk for status in ("unscored", "failed")]
    assert "inconclusive" in command("compare_campaigns", *pks)
