import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.lib.text import middle_cut, shorten
from config.security.personal_data import Masks

VALUES = {
    "MOBILE": [
        "13912340000",
        "139 123 40000",
        "139 - 1234 - 0000",
        "139** 1234 **0000",
        "139\\-1234\\-0000",
        "+86 139-1234-0000",
        "１３９１２３４００００",
        "139\u20111234\u20110000",
    ],
    "PHONE": [
        *("(212)5550147", "01062345678", "+12125550147"),
        *("(212) 555-0147", "212-555-0147", "212.555.0147", "+1 (212) 555-0147"),
        *("+44 20 7946 0958", "+44 (0)20 7946 0958", "0044 20 7946 0958", "020 7946 0958"),
        *("07700 900123", "+852 9123 4567", "090-1234-5678", "010-62345678", "06 12 34 56 78"),
    ],
    "ID_CARD": [
        "11010519491231002X",
        "110105 1949 1231 002X",
        "1101 0519 4912 3100 2X",
        "110105491231002",
    ],
    "BANK_CARD": ["6222 0212 3456 7890 123", "4111111111111111"],
    "EMAIL": [
        "a.b@example.com",
        "a.b＠example.com",
        "rené@müller.de",
        "a\\_b@example.com",
        "欧阳峰@例子.中国",
    ],
}
EVERY = [(kind, value) for kind, values in VALUES.items() for value in values]


@pytest.mark.parametrize(("kind", "value"), EVERY)
def test_a_value_is_masked_in_prose_in_a_list_and_in_escaped_json(kind, value):
    for before, after in (("号码", "。"), ("1.", " 2."), ("第一行\n", "\t")):
        if kind == "EMAIL" and before == "1.":
            continue  # That is part of an address.
        text, hidden = before + value + after, f"{before}[{kind}_1]{after}"
        assert Masks().hide(text) == hidden
        twice = "结果：" + json.dumps(json.dumps({"备注": text}))
        assert json.loads(json.loads(Masks().hide(twice)[3:])) == {"备注": hidden}


@pytest.mark.parametrize(
    "text",
    [
        "2026-11-03 14:20:05+08:00",
        "03-05-2026 09:30",
        "HAT002 (2024-05-21)",
        "订单 202611030000123456",
        "电话是 138****5678",
        "余额 +1 200 000.50",
        "请拨 400-820-8820",
        "0.13812345678 和 3.141592653589793",
        "1,234,567.89 元，+12.5%",
        '{"at": 1792972800, "score": 0.4222021234567890}',
    ],
)
def test_other_numbers_are_left_alone(text):
    assert Masks().hide(text) == text


def test_one_value_has_one_placeholder_and_it_can_be_restored():
    masks = Masks()
    said = ["A@x.cn 或 139 1234 0000", {"to": "b@x.cn", "cc": "a@x.cn", "n": 13912340000}]
    hidden = masks.hide([*said, "[EMAIL_1]"])
    assert hidden == [
        "[EMAIL_2] 或 [MOBILE_1]",
        {"to": "[EMAIL_3]", "cc": "[EMAIL_2]", "n": "[MOBILE_1]"},
        "[EMAIL_1]",
    ]
    assert masks.restore("写给【EMAIL_3】或 [EMAIL_1]") == "写给b@x.cn或 [EMAIL_1]"


def test_bare_digits_get_the_placeholder_of_the_phone_number_that_they_spell():
    said = ["2125550147", "**(212) 555-0147**", "2125550148"]
    assert Masks().hide(said) == ["[PHONE_1]", "**[PHONE_1]**", "2125550148"]


def test_json_stays_valid_where_a_number_is_masked():
    assert json.loads(Masks().hide('{"phone": 13912340000}')) == {"phone": "[MOBILE_1]"}


@given(st.sampled_from(EVERY), st.integers(3, 90), st.sampled_from([shorten, middle_cut]))
def test_cutting_a_text_leaves_no_half_of_a_value(found, limit, cut):
    text = cut(f"请联系{found[1]}，" * 6, limit)
    assert len(text) <= limit
    assert set(Masks().hide(text).replace(f"[{found[0]}_1]", "")) <= set("请联系，…")
