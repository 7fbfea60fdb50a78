"""What people do in sheets: ticks, two header rows, subtotals, dittos, and units set apart."""

import pytest

from config.lib.errors import Refusal
from tests.support.factories import runs_in
from tests.support.spreadsheets import as_csv, workbook

pytestmark = pytest.mark.usefixtures("database")

SAID = [["多久到账", "三天"], ["能退吗", "可以"], ["运费谁出", "商家"], ["到哪了", "在路上"]]
WORDS = ["通过", "通过", "不通过", "通过"]
TICKED, UNTICKED = ["√", "√", "", "√"], ["", "", "√", ""]


def table(columns, said=SAID):
    rows = zip(said, *columns.values(), strict=True)
    return [["问题", "回答", *columns], *([*pair, *cells] for pair, *cells in rows)]


def initials(content, **options):
    return "".join(run.status[0] for run in runs_in(content, **options))


def latencies(content, **options):
    return [run.latency_ms for run in runs_in(content, **options)]


def formatted(columns, code):
    def finish(book):
        style = book.add_format({"num_format": code})
        book.worksheets()[0].write_column(1, len(columns) + 1, [*columns.values()][-1], style)

    return workbook(finish, 甲=table(columns))


def test_a_tick_needs_a_header_that_says_which_way_it_points():
    assert initials(as_csv(table({"是否通过": "√√×√"}))) == "ppfp"
    content, mapping = as_csv(table({"是否有幻觉": "××√×"})), {"status": "是否有幻觉"}
    with pytest.raises(Refusal, match="--pass-value"):
        runs_in(content, mapping=mapping)
    assert initials(content, mapping=mapping, pass_values=["×"]) == "ppfp"


@pytest.mark.parametrize("options", [{}, {"pass_values": ["√"]}])
def test_a_blank_beside_ticks_is_asked_about(options):
    content = as_csv(table({"通过": TICKED}))
    with pytest.raises(Refusal, match="--verdict =STATUS"):
        runs_in(content, **options)
    assert initials(content, verdicts={"": "failed"}, **options) == "ppfp"


def test_two_header_rows_are_joined():
    header, *rows = table({"是否通过": TICKED, "": UNTICKED})
    content = as_csv([header, ["", "", "是", "否"], *rows])
    with pytest.raises(Refusal, match=r"status=是否通过 是.*status=是否通过 否"):
        runs_in(content)
    assert initials(content, mapping={"status": "是否通过 是"}, verdicts={"": "failed"}) == "ppfp"
    with pytest.raises(Refusal, match="√=STATUS"):
        runs_in(content, mapping={"status": "是否通过 否"}, verdicts={"": "passed"})


def test_a_header_of_merged_cells_is_joined_too():
    def finish(book):
        for cells, name in {"A1:A2": "问题", "B1:B2": "回答", "C1:C2": "结果"}.items():
            book.worksheets()[0].merge_range(cells, name)

    header, *rows = table({"结果": WORDS, "耗时": [12] * 4})
    assert latencies(workbook(finish, 甲=[header, ["", "", "", "秒"], *rows])) == [12000] * 4


def test_a_first_run_with_gaps_is_no_second_header_row():
    header, *rows = table({"结果": WORDS})
    assert initials(as_csv([header, ["", "", "超时"], *rows])) == "eppfp"


def test_a_unit_outside_the_header_cell_is_read_or_asked_about():
    columns = {"结果": WORDS, "耗时": [12, 13.5, 14, 15]}
    header, *rows = table(columns)
    expected = [12000, 13500, 14000, 15000]
    assert latencies(as_csv([header, ["", "", "", "(秒)"], *rows])) == expected
    assert latencies(formatted(columns, '0"秒"')) == expected
    for around in ([["报告（单位：秒）"], header, *rows], [header, *rows, ["注：耗时以秒计"]]):
        with pytest.raises(Refusal, match="--latency-unit s"):
            runs_in(as_csv(around))
        assert latencies(as_csv(around), latency_unit="s") == expected


@pytest.mark.parametrize(
    ("title", "latency"), [("单位：毫秒", 80), ("秒杀", 80), ("30秒超时", 900)]
)
def test_milliseconds_are_not_asked_about(title, latency):
    rows = table({"结果": WORDS, "耗时": [latency] * 4})
    assert latencies(as_csv([[title], *rows])) == [latency] * 4


def test_each_sheet_keeps_its_unit():
    def sheet(index, header, latency):
        return table({"结果": ["通过"], header: [latency]}, SAID[index : index + 1])

    sheets = {"甲": sheet(0, "耗时(秒)", 2), "乙": sheet(1, "耗时(ms)", 2000)}
    assert latencies(workbook(**sheets)) == [2000] * 2
    content = workbook(**sheets, 丙=sheet(2, "耗时", 2))
    with pytest.raises(Refusal, match="--latency-unit s"):
        runs_in(content)
    assert latencies(content, latency_unit="s") == [2000] * 3


def test_a_sheet_with_its_own_verdict_column_is_not_left_unscored():
    content = workbook(甲=table({"是否通过": "是是否是"}), 乙=table({"是否失败": "否否是否"}))
    with pytest.raises(Refusal, match=r"是否失败.*--sheet 甲"):
        runs_in(content, sheets=["甲", "乙"])


def test_a_renumbered_copy_of_the_failures_is_not_counted_twice():
    copy = table({"序号": [1], "结果": ["不通过"], "原因": ["答错"]}, SAID[2:3])
    content = workbook(全部=table({"序号": [1, 2, 3, 4], "结果": WORDS}), badcase=copy)
    with pytest.raises(Refusal, match="--sheet 全部"):
        runs_in(content)
    assert initials(content, sheets=["全部"]) == "ppfp"


@pytest.mark.parametrize(
    "subtotal",
    [
        ["退款小计", "5条", "通过4条", "80%"],
        ["小计", "5条", "通过4条", "80%"],
        ["退款", "小计", "4/5", "80%"],
        ["退款合计", 5, 4, "通过"],
        ["Refunds total", 5, "", ""],
    ],
)
def test_subtotals_are_no_runs_and_runs_that_speak_of_totals_are(subtotal):
    rows = [
        ["场景", "问题", "回答", "结果"],
        ["退款", *SAID[0], "通过"],
        ["退款", "1到5的合计", 15, "不通过"],
        subtotal,
        ["数据汇总", *SAID[1], ""],
        ["数据汇总", *SAID[2], "通过"],
        subtotal,
    ]
    assert initials(as_csv(rows)) == "pfup"


@pytest.mark.parametrize(
    "code", ['"不通过";;"通过"', '[=0]"通过";[=1]"不通过"', '[Red][>0]"×";"√"']
)
def test_a_number_that_is_shown_as_a_verdict_means_that_verdict(code):
    assert initials(formatted({"是否通过": [0, 0, 1, 0]}, code)) == "ppfp"


def test_a_ditto_is_the_name_above():
    runs = runs_in(as_csv(table({"场景": ["退款", "同上", "物流", "〃"], "结果": WORDS})))
    assert [run.scenario.name for run in runs] == ["退款", "退款", "物流", "物流"]
    with pytest.raises(Refusal, match="同上"):
        runs_in(as_csv(table({"场景": ["同上", "退款", "退款", "退款"], "结果": WORDS})))
