"""Where the table is in its file: sheets, the header, the footer and what lies between."""

import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.lib.errors import Refusal
from tests.support.factories import imported, runs_in
from tests.support.spreadsheets import as_csv, as_xlsx, rewritten, workbook

pytestmark = pytest.mark.usefixtures("database")

HEADER = ["序号", "场景", "问题", "回答", "结果"]
OWN_HEADER = ["行", "条线", "他说", "它说", "咋样"]
OWN_NAMES = {"scenario": "条线", "input": "他说", "output": "它说", "status": "咋样"}
ASKED = ["多久到账", "能退吗", "运费谁出", "到哪了", "改地址", "丢件了", "抬头", "专票", "重开"]
ROWS = [
    [n + 1, ["退款", "物流", "发票"][n // 3], asked, f"关于{asked}", "不通过" if n % 4 else "通过"]
    for n, asked in enumerate(ASKED)
]
WHOLE = [(row[1], row[2], "passed" if row[4] == "通过" else "failed") for row in ROWS]
ABOVE = [
    [],
    [["十二月质检记录"]],
    [["记录"], ["日期", "2026-12-08", "模型", "qwen", "分类", "客服"], []],
    [["模型", "qwen", "场景", "售后", "状态", "终稿"]],
    [["通过", 3], ["不通过", 6], []],
]
BELOW = [
    [],
    [[], ["测试人：甲", "", "审核人：乙"], ["通过数", 3], ["不通过数", 6]],
    [["合计", "", "", 9, "33%"]],
    [[10], [11]],
]


def read(content, **options):
    runs = runs_in(content, **options)
    return [(run.scenario.name, run.turns.get().user, run.status) for run in runs]


@given(
    save=st.sampled_from([as_csv, as_xlsx]),
    is_own=st.booleans(),
    above=st.sampled_from(ABOVE),
    below=st.sampled_from(BELOW),
    is_merged=st.booleans(),
)
def test_what_stands_around_the_table_changes_no_run(save, is_own, above, below, is_merged):
    rows = [[n, "" if is_merged and n % 3 != 1 else name, *rest] for n, name, *rest in ROWS]
    content = save([*above, OWN_HEADER if is_own else HEADER, *rows, *below])
    assert read(content, **({"mapping": OWN_NAMES} if is_own else {})) == WHOLE


@pytest.mark.parametrize("above", ABOVE)
@pytest.mark.parametrize("save", [as_csv, as_xlsx])
def test_unknown_headers_are_offered_and_no_other_row(save, above):
    with pytest.raises(Refusal, match=f"{', '.join(OWN_HEADER)}.*--map status=COLUMN"):
        imported(save([*above, OWN_HEADER, *ROWS]))


def test_a_table_with_no_header_loses_no_row():
    with pytest.raises(Refusal, match="--header-row"):
        imported(as_csv(ROWS))
    mapping = {"scenario": "(B)", "input": "(C)", "status": "(E)"}
    assert read(as_csv(ROWS), header_row=0, mapping=mapping) == WHOLE


@pytest.mark.parametrize(
    "footer",
    [[[], ["以上抽样", "", "仅供参考"]], [["", "", "", "", "通过"]], [["小张", "退款", 3]]],
)
def test_rows_that_may_be_a_footer_are_asked_about(footer):
    rows = [HEADER, *ROWS[:-1], [*ROWS[-1][:3], "两\n行", ROWS[-1][4]], *footer]
    with pytest.raises(Refusal, match=f"--last-row 10, --last-row {len(rows)}"):
        imported(as_csv(rows))
    assert read(as_csv(rows), last_row=10) == WHOLE
    assert len(runs_in(as_csv(rows), last_row=len(rows))) == 10


def test_rows_that_wait_for_a_verdict_are_runs():
    waiting = [[10, "发票", "还没测"], [11, "发票", "也没测"]]
    assert [status for *_said, status in read(as_csv([HEADER, *ROWS, *waiting]))][9:] == [
        "unscored"
    ] * 2
    assert len(runs_in(b"id,status\nq1,pass\nq2,\nq3,fail\nq4,\n")) == 4


def test_gaps_among_named_rows_are_not_filled():
    rows = [[n, "" if n == 5 else name, *rest] for n, name, *rest in ROWS]
    assert read(as_csv([HEADER, *rows]))[4][0] == "未分组"


def test_spellings_of_one_name_are_one_scenario():
    names = ["Café 退款", "CAFE\u0301 退款", "Ｃａｆé　退款。", "café 退款.", "Cafe 退款"]
    runs = runs_in(as_csv([["场景", "结果"], *([name, "通过"] for name in names)]))
    assert Counter(run.scenario.name for run in runs) == {"Café 退款": 4, "Cafe 退款": 1}


@pytest.mark.parametrize(
    "text",
    [
        '问题,回答,结果\n多大,"27 寸,失败\n甲,乙,失败\n多大,55",通过\n',
        'question,response,passed\nsize,"Sure,true\nwhich,the 27",false\n',
        '结果,问题,回答\n通过,甲,"好\n失败,乙,坏\n失败,丙,27"\n',
        'input,output\nhi,"hello\nwho,me\nwhy,so\nwhen,now\nsize,27"\n',
    ],
)
def test_stray_quotes_stop_the_import(text):
    with pytest.raises(Refusal, match=r"第 2 行.*引号"):
        imported(text.encode())


@given(
    reply=st.lists(
        st.sampled_from(["Hello, sir", "Yes, no, maybe", "好的,稍等", '{"a": 1, "b": "x"}', ""]),
        min_size=2,
        max_size=8,
        unique=True,
    ).map(lambda lines: "\n".join(lines).strip())
)
def test_a_reply_of_several_lines_is_one_cell(reply):
    rows = [["问题", "回答", "结果"], ["问", reply, "通过"], ["再问", "答", "失败"]]
    assert runs_in(as_csv(rows))[0].turns.get().reply == reply


def test_a_space_after_a_closing_quote_is_no_fault():
    assert len(runs_in(b'input,output\n"hi" ,"hello"\n"bye","see you" ')) == 2


def test_notes_legends_and_summaries_are_not_the_data():
    content = workbook(
        说明=[["结果", "含义"], ["通过", "答对了"], ["不通过", "答错了"]],
        汇总=[["场景", "通过"], ["退款", 1], ["物流", 1]],
        明细=[HEADER, *ROWS],
    )
    assert read(content) == WHOLE
    assert "说明, 汇总" in imported(content).notes[0]


def test_sheets_are_scenarios_whatever_they_call_their_columns():
    content = workbook(
        退款=[["问题", "回答", "是否通过"], ["甲", "好", "是"], ["乙", "坏", "否"]],
        物流=[["提问", "回复", "测试结论"], ["丙", "坏", "不通过"]],
    )
    assert read(content) == [
        ("退款", "甲", "passed"),
        ("退款", "乙", "failed"),
        ("物流", "丙", "failed"),
    ]


def hide_second(book):
    book.worksheets()[1].hide()


@pytest.mark.parametrize(
    ("second", "finish", "cause"),
    [
        ([HEADER, [10, "退款", "问", "答", "不通过"]], hide_second, "隐藏"),
        ([OWN_HEADER, *ROWS], None, "各不相同"),
        ([HEADER, *ROWS[1:4]], None, "相同的行"),
    ],
)
def test_a_second_sheet_in_doubt_is_asked_about(second, finish, cause):
    content = workbook(finish, 甲=[HEADER, *ROWS], 乙=second)
    with pytest.raises(Refusal, match=f"{cause}.*--sheet 甲, --sheet 乙"):
        imported(content)
    assert read(content, sheets=["甲"]) == WHOLE


def test_a_hidden_sheet_is_read_on_request():
    content = workbook(hide_second, 甲=[HEADER, *ROWS[:4]], 乙=[HEADER, *ROWS[4:]])
    assert read(content, sheets=["甲", "乙"]) == WHOLE


def with_formula(cell, value):
    def finish(book):
        book.worksheets()[0].write_formula(cell, '=IF(A2,"通过","")', None, value)

    return workbook(finish, 甲=[HEADER, *ROWS])


@pytest.mark.parametrize("saved", ["<v>0</v>", "<v></v>", "<v/>", ""])
def test_a_formula_with_no_saved_value_is_named(saved):
    def unsaved(cell):
        return rewritten(
            with_formula(cell, 0), lambda xml: xml.replace("</f><v>0</v>", f"</f>{saved}")
        )

    with pytest.raises(Refusal, match="E2 "):
        imported(unsaved("E2"))
    assert read(unsaved("G2")) == read(with_formula("E2", "通过")) == WHOLE


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: xml,
        lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
        lambda xml: re.sub(r'<c (r="\w+") (t="s")', r"<c \2 \1", xml),
    ],
    ids=["plain", "prefixed", "reordered"],
)
def test_what_a_workbook_expands_to_is_bounded(change):
    repeated = as_xlsx([["回答"], *[["长" * 30_000]] * 2400])
    with pytest.raises(Refusal, match="200 MiB"):
        imported(rewritten(repeated, change))
    far = workbook(lambda book: book.worksheets()[0].write("Z999999", " "), 甲=[HEADER, *ROWS])
    with pytest.raises(Refusal, match="Z999999"):
        imported(rewritten(far, change))
    assert read(rewritten(as_xlsx([HEADER, *ROWS]), change)) == WHOLE
