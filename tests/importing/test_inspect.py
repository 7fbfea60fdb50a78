import io
import json

import pytest

from campaigns.ingest.files import archives
from campaigns.reporting.report import report_of
from config.lib.errors import Refusal
from tests.support.factories import imported, runs_in

pytestmark = pytest.mark.usefixtures("database")

HEADER = {"status": "success", "eval": {"task": "support", "model_args": {"api_key": "secret"}}}


def sample(number=1, epoch=1, reply="三天", **scores):
    return {
        "id": number,
        "epoch": epoch,
        "target": "七天",
        "messages": [{"role": "user", "content": "多久"}, {"role": "assistant", "content": reply}],
        "scores": {name: {"value": value, "answer": reply} for name, value in scores.items()},
    }


def log(*samples):
    return {**HEADER, "samples": samples}


def archive(samples, method):
    file = io.BytesIO()
    with archives.zipfile.ZipFile(file, "w", method) as zipped:
        zipped.writestr("header.json", json.dumps(HEADER))
        for one in samples:
            zipped.writestr(f"samples/{one['id']}_epoch_{one['epoch']}.json", json.dumps(one))
    return file.getvalue()


@pytest.mark.parametrize("method", ["ZIP_DEFLATED", "ZIP_ZSTANDARD"])
def test_epochs_are_repeats_of_a_case(method):
    samples = [sample(n, epoch, match="CI"[n == epoch == 2]) for n in (1, 2) for epoch in (1, 2)]
    report = report_of(imported(archive(samples, getattr(archives.zipfile, method))))
    assert (report["summary"]["cases"], report["summary"]["pass_k"]) == (2, {"1": 0.75, "2": 0.5})
    assert [scenario["name"] for scenario in report["scenarios"]] == ["support"]


def test_each_kind_of_score():
    values = ["C", "I", "P", True, 0.0, float("nan")]
    crashed = {**sample(9), "error": {"message": "Timeout"}}
    runs = runs_in(log(*(sample(n, match=value) for n, value in enumerate(values)), crashed))
    assert [(run.status, run.score) for run in runs] == [
        *[("passed", 1), ("failed", 0), ("failed", 0.5), ("passed", 1), ("failed", 0)],
        *[("unscored", None), ("errored", None)],
    ]
    assert runs[1].reason == "期望「七天」，实际为「三天」。"


def test_every_scorer_must_pass_unless_one_is_chosen():
    both = log(sample(match="C", tone="I"))
    assert runs_in(both)[0].status == "failed"
    assert runs_in(both, mapping={"status": "match"})[0].status == "passed"


def test_scores_on_another_scale_need_a_threshold():
    rated = log(sample(1, stars=5), sample(2, stars=2))
    with pytest.raises(Refusal, match="--pass-threshold"):
        runs_in(rated)
    assert [run.status for run in runs_in(rated, pass_threshold=4)] == ["passed", "failed"]


def test_an_attachment_takes_its_references_place():
    attached = {**sample(reply="attachment://a1", match="C"), "attachments": {"a1": "很长的回答"}}
    assert runs_in(log(attached))[0].turns.get().reply == "很长的回答"


def test_a_log_with_no_samples_is_refused():
    with pytest.raises(Refusal, match="没有样本"):
        runs_in(log())


def test_an_archive_that_is_cut_off_or_unpacks_too_far_is_refused(monkeypatch):
    content = archive([sample(reply="长" * 10_000)], archives.zipfile.ZIP_DEFLATED)
    with pytest.raises(Refusal, match="截断"):
        imported(content[:-30])
    monkeypatch.setattr(archives, "MAX_MEMBER_BYTES", 10_000)
    with pytest.raises(Refusal, match="GiB"):
        imported(content)
