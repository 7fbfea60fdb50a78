import re
from datetime import date, time

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from campaigns.models import LibraryCase
from tests.support.spreadsheets import as_csv, workbook

pytestmark = pytest.mark.usefixtures("database")


def upload(client, content, **answers):
    file = SimpleUploadedFile("退款.table", content)
    return client.post("/scenarios/import", {"file": file, **answers})


def as_shown(page):
    """What a browser would send if nothing on the page were changed."""
    sent = {}
    for tag in re.findall(r"<input [^>]*>", page.text):
        if 'type="hidden"' in tag or " checked" in tag:
            name, value = re.search(r'name="(\w+)" value="([^"]*)"', tag).groups()
            sent.setdefault(name, []).append(value)
    return sent


def checks():
    return {case.name: case.spec["turns"][0].get("checks") for case in LibraryCase.objects.all()}


def formatted(value, number_format):
    def finish(book):
        book.worksheets()[0].write("C2", value, book.add_format({"num_format": number_format}))

    return workbook(finish, 甲=[["用例", "问题", "等于"], ["甲", "问"]])


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (0.15, "0%", "15%"),
        (0.12345, 10, "12.35%"),
        (3.1, "0.00", "3.10"),
        (1234.5, '"¥"#,##0.00_);[Red]\\("¥"#,##0.00\\)', "¥1,234.50"),
        (-5, "0.0;(0.0)", "(5.0)"),
        (7, "000", "007"),
        (3, '0"个工作日"', "3个工作日"),
        (0.1 + 0.2, "General", "0.3"),
        (13800138000, "General", "13800138000"),
        (True, "General", "TRUE"),
        (date(2026, 3, 5), 'yyyy"年"m"月"d"日"', "2026年3月5日"),
        (date(2026, 3, 5), 14, "2026/3/5"),
        (date(2026, 3, 5), "[$-409]mmm d, yyyy;@", "Mar 5, 2026"),
        (time(9, 30), "hh:mm", "09:30"),
        (time(21, 5), "h:mm AM/PM", "9:05 PM"),
    ],
)
def test_a_cell_means_what_excel_shows(engineer, value, number_format, text):
    upload(engineer, formatted(value, number_format))
    assert checks() == {"甲": [{"equals": text}]}


def test_a_format_that_is_not_understood_is_named(engineer):
    assert "C2" in upload(engineer, formatted(0.5, "# ?/?")).text
    assert not checks()


def test_cells_that_look_like_lists_are_asked_about(engineer):
    sentence = "您好，退款会在三个工作日之内退回原来的账户"
    content = as_csv(
        [
            ["用例", "问题", "不应包含", "包含任一", "应包含", "禁止调用"],
            ["甲", "问", "一定,保证", "工作日、到账", "1,000元", "refund, delete"],
            ["乙", "问", '["身份证", "a,b"]', "", sentence],
        ]
    )
    page = upload(engineer, content)
    assert not checks()
    upload(engineer, content, **as_shown(page))
    assert checks() == {
        "甲": [
            *({"contains": "1,000元"}, {"not_contains": "一定"}, {"not_contains": "保证"}),
            *({"tool_not_called": "refund"}, {"tool_not_called": "delete"}),
            {"any_of": ["工作日", "到账"]},
        ],
        "乙": [{"contains": sentence}, {"not_contains": "身份证"}, {"not_contains": "a,b"}],
    }


@pytest.mark.parametrize(("choice", "fee"), [("replace", "6元"), ("keep", "5元")])
def test_a_changed_case_is_asked_about_and_never_copied(engineer, choice, fee):
    long = "很长的开头" * 9

    def cases(amount, *more):
        rows = [["fee", "运费", amount], ["twice", "一", "甲"], *more, ["x", "问", "乙"]]
        return as_csv([["用例", "问题", "应包含"], *rows, ["twice", "二", "丙"]])

    upload(engineer, cases("5元"))
    for ending in "甲乙甲":
        upload(engineer, as_csv([["问题"], [long + ending]]))
    changed = cases("6元", ["new", "新", "丁"])
    page = upload(engineer, changed)
    assert (len(checks()), "1 个用例" in page.text) == (6, True)
    upload(engineer, changed, **as_shown(page), changed=choice)
    assert (len(checks()), checks()["fee"]) == (7, [{"contains": fee}])


def test_a_signature_under_the_table_is_no_case(engineer):
    upload(engineer, as_csv([["问题", "应包含"], ["问", "答"], [], ["审核人：甲"]]))
    assert list(checks()) == ["问"]


def test_a_case_can_be_deleted(engineer, signed_in):
    upload(engineer, as_csv([["问题"], ["甲"], ["乙"]]))
    url = f"{LibraryCase.objects.first().get_absolute_url()}/delete"
    assert signed_in("viewer").post(url).status_code == 403
    assert [engineer.post(url).status_code for _click in range(2)] == [302, 302]
    assert list(checks()) == ["乙"]


def accept(client, rows):
    content = as_csv(rows)
    if (page := upload(client, content)).status_code == 200:
        upload(client, content, **as_shown(page))


def test_numbers_bullets_and_quotes_are_no_part_of_a_value(engineer):
    lists = ["1. 一定\n2. 保证", "1、一定 2、保证", "- 一定\n- 保证", "①一定②保证", "“一定”“保证”"]
    words = {cell: ["一定", "保证"] for cell in lists}
    words |= {"1、2、3": ["1", "2", "3"], "1.5倍": ["1.5倍"], "-5": ["-5"], "“无”": ["无"]}
    accept(
        engineer,
        [
            ["用例", "问题", "不应包含"],
            *([f"c{n}", f"问{n}", cell] for n, cell in enumerate(words)),
        ],
    )
    found = [[check["not_contains"] for check in checks()[f"c{n}"]] for n in range(len(words))]
    assert found == list(words.values())


def test_placeholders_are_no_checks_and_a_ditto_is_the_cell_above(engineer):
    cells = [["三天", "无"], ["同上", "同上"], ["/", "N/A"], ["-", "null"]]
    accept(
        engineer,
        [
            ["用例", "问题", "应包含", "不应包含"],
            *([f"c{n}", f"问{n}", *row] for n, row in enumerate(cells)),
        ],
    )
    days = [{"contains": "三天"}]
    assert {name: found or [] for name, found in checks().items()} == {
        "c0": days,
        "c1": days,
        "c2": [],
        "c3": [{"not_contains": "null"}],
    }


def test_rows_with_different_case_ids_are_different_cases(engineer):
    rows = [
        ["T1", "登录", "甲"],
        ["T2", "登录", "乙"],
        ["T3", "", "丙"],
        ["T3", "", "丁"],
        ["", "", "戊"],
    ]
    accept(engineer, [["用例编号", "用例名称", "问题"], *rows])
    said = [
        "".join(turn["user"] for turn in case.spec["turns"])
        for case in LibraryCase.objects.order_by("pk")
    ]
    assert said == ["甲", "乙", "丙丁戊"]
