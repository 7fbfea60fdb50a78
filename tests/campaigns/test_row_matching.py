"""Rows of two tables pair up by their ids and their questions."""

import pytest

from tests.support.factories import imported
from tests.support.spreadsheets import as_csv

ASKED = ["多久到账", "能退吗", "运费谁出", "到哪了", "改地址", "丢件了"]
CODES, NUMBERS = [f"Q{n}" for n in range(1, 7)], list(range(1, 7))
FIRST_FAILS = ["不通过", *["通过"] * 5]


def sheet(**columns):
    columns = {"结果": ["通过"] * 6} | columns
    return imported(as_csv([list(columns), *zip(*columns.values(), strict=True)])).pk


@pytest.mark.parametrize(
    ("base", "new", "paired", "broken"),
    [
        ({"编号": CODES, "问题": ASKED}, {"编号": CODES, "问题": ASKED}, 6, ["Q1"]),
        ({"编号": CODES}, {"编号": CODES}, 6, ["Q1"]),
        ({"问题": ASKED}, {"问题": [f"{asked}？" for asked in ASKED]}, 6, ["多久到账"]),
        ({"编号": CODES, "问题": ASKED}, {"问题": ASKED}, 6, ["Q1"]),
        ({"用例": CODES, "问题": ASKED}, {"问题": ASKED}, 6, ["Q1"]),
        ({"序号": NUMBERS, "问题": ASKED}, {"序号": NUMBERS, "问题": ASKED[::-1]}, 6, ["丢件了"]),
        (
            {"序号": NUMBERS, "问题": ASKED},
            {"序号": NUMBERS, "问题": ["啥时到", *ASKED[1:]]},
            6,
            ["1"],
        ),
        ({"序号": NUMBERS, "问题": ASKED}, {"序号": NUMBERS, "问题": list("甲乙丙丁戊己")}, 0, []),
        ({"编号": CODES, "问题": ["好"] * 6}, {"编号": CODES, "问题": ["好"] * 6}, 6, ["Q1"]),
        ({"编号": CODES, "场景": ["FAQ"] * 6}, {"编号": CODES, "场景": ["faq。"] * 6}, 6, ["Q1"]),
    ],
    ids=[
        *("both", "ids", "questions", "id on one side", "case on one side", "sorted anew"),
        *("reworded", "other questions", "one question", "scenario respelled"),
    ],
)
def test_rows_pair_up(command, base, new, paired, broken):
    sides = sheet(**base), sheet(**new, 结果=FIRST_FAILS)
    result = command("compare_campaigns", *sides, "--format", "json")
    assert result["pass_rate"]["paired_cases"] == paired
    assert [entry["case"] for entry in result["flipped"]] == broken


def test_variants_pair_by_id(command):
    campaign = sheet(question_id=CODES[:3] * 2, model=list("aaabbb"), 结果=FIRST_FAILS)
    result = command("compare_campaigns", f"{campaign}:a", f"{campaign}:b", "--format", "json")
    assert result["pass_rate"]["paired_cases"] == 3
