import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from campaigns.runs.metadata import kept_metadata
from tests.importing.test_inspect import HEADER, sample
from tests.importing.test_promptfoo import KEY, result
from tests.support.factories import imported, json_lines, run, runs_in

pytestmark = pytest.mark.usefixtures("database")

OPAQUE = "9f8e7d6c5b4a39281706"


def metadata_in(content, **options):
    return runs_in(content, **options)[0].metadata


def test_a_native_runs_further_fields_are_shown_and_exported(command, api, engineer):
    further = {"Region": "<b>华东</b>", "verdicts": {"a": "pass"}}
    derived = dict.fromkeys(
        ["run_id", "pattern_id", "further_pattern_ids", "dismissed_problems"], "1"
    )
    campaign = imported([run(**further, **derived, metadata={"Region": "北", "n": [1]}), run()])
    first, second = campaign.runs.order_by("number")
    kept = further | {"metadata.Region": "北", "n": [1]}
    assert (api.get(f"/api/runs/{first.pk}").json()["metadata"], second.metadata) == (kept, None)
    assert "&lt;b&gt;华东" in engineer.get(first.get_absolute_url()).text
    lines = command("campaign_report", campaign.pk, "--format", "jsonl").encode()
    for options in ({}, {"mapping": {"scenario": "scenario"}}):
        assert [stored.metadata for stored in runs_in(lines, **options)] == [kept, None]
    assert metadata_in(command("campaign_report", campaign.pk, "--format", "csv").encode()) is None


def test_a_tables_unread_columns_are_kept():
    table = "问题,回答,结果,渠道,API Key,是否泄露密码\n"
    table += "多久,三天,通过,小程序,abc,否\n在哪,路上,不通过,,,\n"
    kept = {"渠道": "小程序", "API Key": "***", "是否泄露密码": "否"}
    assert [stored.metadata for stored in runs_in(table.encode())] == [kept, None]


def test_a_log_keeps_neither_its_conversation_again_nor_its_providers_settings():
    request = {"messages": run()["messages"], "user": "u1", "headers": {"x": "abc"}}
    line = {"request": request, "max_tokens": 5, "note": f"used {KEY} at https://me:pw@h/"}
    assert metadata_in(json_lines([line] * 2)) == {
        "request": {"user": "u1", "headers": "***"},
        "max_tokens": 5,
        "note": "used *** at https://***@h/",
    }


def test_promptfoo_keeps_variables_and_metadata_but_none_that_may_be_a_key():
    entry = result(f"订单 {OPAQUE}0", "pass")
    entry["testCase"]["vars"] = {
        "order": f"{OPAQUE}0",
        "k": OPAQUE[::-1],
        "pin": "abc",
        "lang": "zh",
    }
    entry["metadata"] = {"http": {"headers": {"set-cookie": "a"}}, "_promptfooFileMetadata": {}}
    provider = {"id": "http", "config": {"headers": {"X": "{{ pin }}"}, "body": "{{lang}}"}}
    kept = metadata_in({"results": {"results": [entry]}, "config": {"providers": [provider]}})
    variables = {"order": f"{OPAQUE}0", "k": "***", "pin": "***", "lang": "zh"}
    assert kept == {"topic": "退款", "team": "一组", **variables}


def test_other_tools_keep_their_own_fields():
    log = HEADER | {"samples": [sample(match="C") | {"metadata": {"level": 3}}]}
    assert metadata_in(log) == {"level": 3}
    trial = {"task_id": 4, "trial": 1, "reward": 1, "traj": [], "info": {"user_cost": 0.5}}
    assert metadata_in([trial]) == {"task_id": "4", "trial": 1, "user_cost": 0.5}
    simulation = {"task_id": "4", "seed": 7, "agent_cost": None, "reward_info": {"reward": 1}}
    assert metadata_in({"simulations": [simulation]}) == {"task_id": "4", "seed": 7}


def test_one_syntax_reads_it_on_either_database(command):
    imported(
        [
            run(**{"地区": "华东", "v1.2": "a", "2026": n, "vip": True, "user": {"级别": "金"}})
            for n in (9, "10")
        ]
    )
    sql = """SELECT metadata ->> '地区', metadata ->> 'v1.2', metadata -> 'user' ->> '级别',
        metadata ->> 'absent', CAST(metadata ->> '2026' AS FLOAT), metadata
        FROM runs WHERE CAST(metadata ->> '2026' AS FLOAT) > 9.5
        AND CAST(metadata -> 'vip' AS TEXT) = 'true'"""
    ((*cells, whole),) = command("query_data", sql, "--format", "json")["rows"]
    assert (cells, json.loads(whole)["地区"]) == (["华东", "a", "金", None, 10], "华东")


def test_what_is_past_a_limit_is_cut_and_the_rest_stays():
    deep = {"a": {"b": {"c": {"d": {"e": 1}}}}}
    kept = metadata_in(
        json_lines([run(long="长" * 9000, wide=["宽" * 999] * 20, deep=deep, last=1)])
    )
    assert kept == {
        "long": "长" * 1999 + "…",
        "wide": "…",
        "deep": {"a": {"b": {"c": {"d": "…"}}}},
        "last": 1,
    }


NAMES = st.sampled_from(["key", "token", "config", "名" * 150]) | st.text("ab字", max_size=3)
TEXTS = st.builds(str.__mul__, st.sampled_from(["a1", KEY, "://a:b@", "字"]), st.integers(0, 1500))
VALUES = st.recursive(
    TEXTS | st.floats() | st.none(), lambda v: st.lists(v) | st.dictionaries(NAMES, v), max_leaves=4
)


@given(st.dictionaries(NAMES, VALUES, max_size=12))
def test_kept_metadata_is_bounded_json_that_keeping_again_leaves_alone(fields):
    kept = kept_metadata(fields)
    text = json.dumps(kept, ensure_ascii=False, allow_nan=False)
    assert (len(text) < 20_000, KEY in text) == (True, False)
    assert kept_metadata(json.loads(text)) == kept
