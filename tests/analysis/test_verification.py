import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from analysis.models import CampaignAnalysis
from campaigns.reporting.report import report_of
from tests.support.model_server import completion, evidence, is_stage_one, problem

pytestmark = pytest.mark.usefixtures("model")


@pytest.fixture
def answering(campaign, server, analyse):
    """The analysis when stage two answers with these problems."""

    def run(*problems, overall="结论"):
        answer = completion({"overall": overall, "problems": problems, "suggestions": []})
        server.respond = lambda request: server.honest(request) if is_stage_one(request) else answer
        return analyse(campaign)

    return run


@pytest.fixture
def shown(campaign):
    return campaign.runs.get(number=1)


def test_invented_references_go_and_only_their_number_stays(answering, shown, engineer, campaign):
    analysis = answering(
        problem(
            evidence_run_ids=[shown.pk, "run-404"],
            scenario_ids=[str(shown.scenario_id), "scene-404"],
            description="见 run-404。",
        ),
        problem(
            title="凭空捏造", evidence_run_ids=["run-405"], scenario_ids=[str(shown.scenario_id)]
        ),
        overall="run-405 最严重",
    )
    [kept] = analysis["result"]["problems"]
    assert (kept["evidence_run_ids"], kept["scenario_ids"]) == (
        [str(shown.pk)],
        [str(shown.scenario_id)],
    )
    assert analysis["notes"]["removed"] == {"references": 3, "quotes": 0, "problems": 1}
    stored = str(list(CampaignAnalysis.objects.values_list("result", "result_notes")))
    assert not any(text in stored for text in ("-404", "-405", "凭空捏造"))
    assert "3 处引用" in engineer.get(campaign.get_absolute_url()).text


def test_a_real_run_that_the_model_never_saw_counts_as_invented(answering, campaign):
    unseen = campaign.runs.filter(status="passed").first()
    assert answering(problem(evidence_run_ids=[str(unseen.pk)]))["result"]["problems"] == []


def test_stage_ones_inventions_never_reach_stage_two(campaign, server, analyse):
    draft = completion({"narrative": "叙述", "problems": [problem(evidence_run_ids=["run-404"])]})
    server.respond = lambda request: draft if is_stage_one(request) else server.honest(request)
    assert analyse(campaign)["notes"]["removed"]["problems"] == 3
    assert "run-404" not in str(evidence(server.requests[-1]))


def test_a_quote_must_be_in_its_run(answering, shown):
    quotes = [
        {"run_id": str(shown.pk), "text": text} for text in ("明天 一定到.", "后天一定到", " ")
    ]
    analysis = answering(problem(quotes=quotes))
    assert analysis["result"]["problems"][0]["quotes"] == [{**quotes[0], "turn": 1}]
    assert analysis["notes"]["removed"]["quotes"] == 2


def test_code_counts_the_affected_runs(answering, shown, campaign):
    other = campaign.runs.get(status="errored")
    cited = {
        "pattern_ids": [report_of(campaign)["patterns"][0]["id"]],
        "evidence_run_ids": [shown.pk, other.pk],
    }
    assert (
        answering(problem(**cited, affected_runs=999))["result"]["problems"][0]["affected_runs"]
        == 5
    )


def test_problems_are_ordered_by_severity(answering):
    result = answering(*(problem(severity=level) for level in ("low", "High", "中")))["result"]
    assert [p["severity"] for p in result["problems"]] == ["high", "medium", "low"]


@given(cited=st.lists(st.lists(st.integers(-3, 12), max_size=4), max_size=4))
def test_whatever_is_cited_only_given_runs_are_stored(answering, server, shown, cited):
    claims = [problem(evidence_run_ids=[str(shown.pk + n) for n in offsets]) for offsets in cited]
    stored = answering(*claims)["result"]["problems"]
    prompts = [evidence(request) for request in server.requests[-4:-1]]
    sent = {run["run_id"] for prompt in prompts for run in prompt["failed_conversations"]}
    expected = [set(claim["evidence_run_ids"]) & sent for claim in claims]
    assert [set(p["evidence_run_ids"]) for p in stored if p["evidence_run_ids"]] == [
        e for e in expected if e
    ]


def test_the_models_text_stays_text_in_the_markdown(answering, command, campaign):
    hostile = "# 标题\n![x](http://example.com/x) <img src=x> [点我](javascript:x) \x1b[2J"
    answering(problem(title=hostile, description=hostile), overall=hostile)
    markdown = command("campaign_report", campaign.pk)
    html = MarkdownIt("commonmark").render(markdown)
    assert not any(tag in html for tag in ("<img", "<a ", "\x1b"))
    assert html.count("<h1>") == 1
    order = [
        markdown.index(f"### {name}") for name in ("总体结论", "问题诊断", "分场景叙述", "改善建议")
    ]
    assert order == sorted(order)
