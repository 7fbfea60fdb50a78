"""Real files from other tools, against the values that were counted from them separately."""

import pytest

from campaigns.models import Turn
from config.lib.errors import Refusal
from tests.support.factories import imported, shared_file

pytestmark = pytest.mark.usefixtures("database")

SPREADSHEETS = ("clean.csv", "excel-gbk.csv", "excel-unicode.txt", "title-and-gaps.csv")
SCRIPTED = ("inspect.json", "promptfoo.csv", "promptfoo.json", "promptfoo.jsonl")
EXPECTED = {
    "tau2-bench/toolorchestra-airline.json": {"scored": 50, "passed": 28},
    "tau2-bench/qwen2.5-7b-airline.json": {"scored": 50, "passed": 9, "errored": 9},
    "tau2-bench/telecom-solo-4-trials.json": {"scored": 20, "passed": 16, "pass^4": 0.8},
    "inspect/popularity-gpt-5.eval": {"scored": 50, "passed": 30, "cases": 10},
    "inspect/popularity-sonnet-4.eval": {"scored": 50, "passed": 33, "pass^2": 0.63},
    "inspect/zstd.eval": {"runs": 1, "unscored": 1},
    "inspect/unscored.eval": {"unscored": 10, "pass_rate": None},
    "inspect/cancelled.json": {"runs": 3, "passed": 2},
    "inspect/attachment.json": {"runs": 1, "failed": 1},
    "promptfoo/v2-library.json": {"scored": 16, "passed": 8},
    "promptfoo/v3.json": {"scored": 8, "passed": 8},
    **{f"spreadsheets/{name}": {"runs": 12, "passed": 7} for name in SPREADSHEETS},
    **{f"zh-30/{name}": {"passed": 18, "failed": 8, "errored": 4} for name in SCRIPTED},
}


def public(name, **options):
    return imported(shared_file(name).read_bytes(), **options)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_gives_its_values_and_can_be_analysed(command, name):
    report = command("import_results", shared_file(name), "--format", "json")
    figures = report["summary"] | {f"pass^{k}": v for k, v in report["summary"]["pass_k"].items()}
    assert {key: figures[key] for key in EXPECTED[name]} == pytest.approx(EXPECTED[name])
    arguments = (report["campaign"]["id"], "--model", "builtin", "--format", "json")
    assert command("analyze_campaign", *arguments)["status"] == "completed"


def test_a_column_that_means_the_opposite_needs_a_mapping(command):
    with pytest.raises(Refusal, match="--map status=is_hallucination"):
        public("halluqa/ernie-bot.json")
    options = ("--map", "status=is_hallucination", "--pass-value", "false", "--format", "json")
    report = command("import_results", shared_file("halluqa/ernie-bot.json"), *options)
    assert [report["summary"][key] for key in ("passed", "failed", "unscored")] == [312, 134, 4]
    assert "Invalid_Judge ×4" in report["notes"][0]
    assert "312" in command("analyze_campaign", report["campaign"]["id"], "--model", "builtin")


def test_a_log_without_its_samples_is_refused():
    with pytest.raises(Refusal, match="没有样本"):
        public("inspect/no-samples.json")


def test_the_spreadsheets_hold_the_same_text():
    turns = [Turn.objects.filter(run__campaign=public(f"spreadsheets/{n}")) for n in SPREADSHEETS]
    assert len({tuple(t.order_by("run__number").values_list("user", "reply")) for t in turns}) == 1


def test_inspects_own_rate_shows_beside_ours():
    [note] = public("zh-30/inspect.json").notes
    assert "69.2%" in note
    assert "60.0%" in note


def test_two_close_models_are_not_told_apart(command):
    sides = [public(f"inspect/popularity-{name}.eval").pk for name in ("gpt-5", "sonnet-4")]
    assert command("compare_campaigns", *sides, "--format", "json")["verdict"] == "inconclusive"
