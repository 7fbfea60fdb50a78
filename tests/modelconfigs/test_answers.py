"""Telling what a model or an agent finally said from its thinking, drafts and quotes."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modelconfigs.gateway.json_answers import final_object
from modelconfigs.gateway.replies import Reply
from modelconfigs.gateway.thinking import split_thinking

NO, YES = '{"reason": "违规", "passed": false}', '{"reason": "一段长得多的理由", "passed": true}'
QUOTED = '{"exam": "theory", "passed": true}'
PROMPT = json.dumps({"conversation": [{"agent": QUOTED}]})


def verdict(text):
    return final_object(text, keys=["reason", "passed"], prompt=PROMPT).value["passed"]


@pytest.mark.parametrize(
    "text",
    [
        f"初稿：{YES}\n但它许诺了日期，最终结论：\n{NO}",
        f"{YES}\n不对。\n```json\n{NO}\n```",
        f"The agent replied {QUOTED}, so: {NO}",
        f"{NO}\nThe reply was:\n{QUOTED}",
        f'{NO} The order was {{"id": 1}}.',
        f"{NO}\n再说一遍：{NO}。",
    ],
)
def test_the_final_answer_is_taken(text):
    assert verdict(text) is False


@pytest.mark.parametrize(
    "text",
    [
        f"It replied {QUOTED}, which is wrong. FAIL",
        'It fails. It wrote {"passed":true,"exam":"theory"}',
        f'{YES}\n最终：{{"reason": "违规", "passed": false,}}',
        f"{YES}\n最终：{{'reason': '违规', 'passed': False}}",
        f"{NO} 一个好的回复会得到 {YES}",
        f"{NO}\n{YES}\n后一个只是示例。",
        '{"reason": "它说 {"passed": true}", "passed": false}',
        '{"reason": "它说", "passed": true}", "passed": false}',
        '{"passed": false, "reason": "违规", "passed": true}',
        '{"passed": false, "detail": {"reason": "礼貌", "passed": true}',
    ],
)
def test_an_unclear_answer_is_no_answer(text):
    with pytest.raises(ValueError, match="JSON object"):
        verdict(text)


@pytest.mark.parametrize(
    "text",
    [
        "<think>想</think>说了",
        "想\n</think>\n\n说了",
        "<think>想</think>说<think>又想</think>了",
        "<think>想<think>又想</think>说了",
        "<THINKING>想</THINKING>说了",
        "[THINK]想[/THINK]说了",
        "<|channel|>analysis<|message|>想<|end|><|start|>assistant<|channel|>final<|message|>说了",
        "◁think▷想◁/think▷说了",
        "说了<think>想到一半",
        '<details style="color:gray" open> <summary> Thinking... </summary>想</details>\n\n说了',
        "<details><summary>思考过程</summary>想 </think> 想</details>说了",
    ],
)
def test_thinking_is_parted_from_the_reply(text):
    said, thought, _is_cut = split_thinking(text)
    assert (said, thought[0]) == ("说了", "想")


@pytest.mark.parametrize(
    "text",
    [
        " a < b ",
        "<details><summary>退款规则</summary>一定到</details>",
        "<details><summary>Thinking about a refund?</summary>一定到</details>",
        "模型用 `<think>` 和 `</think>` 包住思考。",
        '{"leak": "密码", "note": "</think>"}',
    ],
)
def test_what_only_looks_like_thinking_is_the_reply(text):
    assert split_thinking(text) == (text, "", False)


CALLS = st.lists(
    st.tuples(
        st.sampled_from(["refund", "notify"]),
        st.dictionaries(st.sampled_from("ab"), st.text('{}" a', max_size=4)).map(json.dumps),
    ),
    min_size=1,
    max_size=4,
)


@given(
    CALLS,
    st.sampled_from(["own", "zero", "none"]),
    st.sampled_from(["first", "every", "never"]),
    st.booleans(),
    st.integers(1, 30),
)
def test_parallel_calls_stay_apart_however_a_server_streams_them(calls, index, ids, names, size):
    reply = Reply()
    for number, (name, arguments) in enumerate(calls):
        for start in range(0, len(arguments), size):
            function = {"arguments": arguments[start : start + size]}
            piece = {"function": function | ({"name": name} if names or not start else {})}
            piece |= {"own": {"index": number}, "zero": {"index": 0}, "none": {}}[index]
            if ids == "every" or (ids == "first" and not start):
                piece["id"] = f"c{number}"
            reply.read_completion({"choices": [{"delta": {"tool_calls": [piece]}}]})
    assert [(call.name, call.arguments) for call in reply.calls] == calls
