import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from campaigns.reporting.report import report_of
from config.lib.errors import Refusal
from tests.support.factories import imported, runs_in
from tests.support.spreadsheets import as_csv

pytestmark = pytest.mark.usefixtures("database")


def table(words, header="结果"):
    return as_csv([["回答", header], *([f"答{n}", word] for n, word in enumerate(words))])


def initials(content, **options):
    return "".join(run.status[0] for run in runs_in(content, **options))


@pytest.mark.parametrize(
    ("words", "options", "statuses"),
    [
        (["通过", "基本通过", "不通过", "阻塞"], {"pass_values": ["基本通过"]}, "ppfu"),
        (["是", "否", "基本是"], {"pass_values": ["基本是"]}, "pfp"),
        (["A", "B", "C", ""], {"pass_values": ["a"]}, "pffu"),
        (["success", "fail"], {"pass_values": ["fail"]}, "fp"),
        ([2, 1, 0], {"pass_values": ["2"]}, "pff"),
        (["通过。", "凑合", "挂了"], {"verdicts": {"凑合": "unscored", "挂了": "errored"}}, "pue"),
        (["", "不通过", ""], {"verdicts": {"": "passed"}}, "pfp"),
        ([5, 3, "没法评"], {"pass_threshold": 4, "verdicts": {"没法评": "unscored"}}, "pfu"),
    ],
)
def test_a_word_means_what_the_user_says_and_the_others_keep_their_meaning(
    words, options, statuses
):
    assert initials(table(words), **options) == statuses


def test_all_unknown_words_are_asked_about_at_once():
    words = ["凑合", *["通过"] * 2500, "挂了", "凑合"]
    with pytest.raises(Refusal, match=r"凑合 ×2, 挂了 ×1.*--verdict 凑合=STATUS, --verdict 挂了="):
        imported(table(words))


@pytest.mark.parametrize(
    ("words", "options", "cause"),
    [
        (["success", "fail"], {"verdicts": {"fail": "passed"}}, "success ×1"),
        ([2, 1, 0], {"verdicts": {"2": "passed"}}, "1 ×1, 0 ×1"),
        (["通过", "基本通过"], {"pass_values": ["基本同过"]}, "基本同过"),
    ],
)
def test_a_choice_that_leaves_a_doubt_is_refused(words, options, cause):
    with pytest.raises(Refusal, match=cause):
        imported(table(words), **options)


@pytest.mark.parametrize("header", ["voice_on", "stream", "is_vip", "预期结果", "correct_option"])
def test_a_flag_that_judges_nothing_is_not_suggested(header):
    assert initials(table(["true", "false"], header)) == "uu"


@pytest.mark.parametrize("header", ["is_hallucination", "isCorrectAnswer", "人工评价"])
def test_a_column_is_suggested_by_its_header_and_its_values(header):
    with pytest.raises(Refusal, match=f"--map status={header}"):
        imported(table(["true", "false"], header))
    assert initials(table(["写得很长的一段话", "另一段"], header)) == "uu"


def test_the_users_score_and_threshold_decide():
    text = "response,status,correct_flag,faithfulness\n甲,success,1,0.9\n乙,success,1,0.4\n"
    assert initials(text.encode(), mapping={"score": "faithfulness"}, pass_threshold=0.8) == "pf"


def test_the_command_and_the_api_have_the_pages_choices(command, api, tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes(as_csv([["回答", "结果"], ["回答", "结论"], ["甲", "a=b"], ["乙", "通过"]]))
    flags = ("--header-row", 2, "--last-row", 3, "--verdict", "a=b=errored")
    by_command = command("import_results", path, *flags, "--format", "json")

    def post(**options):
        file = SimpleUploadedFile("a.csv", path.read_bytes())
        sent = {"file": file, "again": True, "options": json.dumps(options)}
        return api.post("/api/campaigns/import", sent).json()

    detail = post(header_row=2)["detail"]
    assert ("verdicts" in detail, "--" in detail) == (True, False)
    by_api = post(header_row=2, last_row=3, verdicts={"a=b": "errored"})
    assert by_command["summary"] == by_api["summary"]
    assert (by_api["summary"]["runs"], by_api["summary"]["errored"]) == (1, 1)


def test_notes_say_that_they_are_of_the_import():
    [note] = report_of(imported(table(["通过", ""])))["notes"]
    assert note.startswith("导入时：")
