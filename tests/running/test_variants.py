import pytest

from campaigns.jobs import PLAY
from campaigns.models import Campaign, LibraryScenario, Target
from campaigns.reporting.report import report_of
from campaigns.specs.base import SpecFault
from tests.support.live import case, definition, played, started
from tests.support.model_server import completion

pytestmark = pytest.mark.usefixtures("database")


@pytest.fixture
def targets(target):
    """The new model refuses the cases whose names start with 难."""

    def respond(request):
        is_hard = request.body["messages"][-1]["content"].startswith("难")
        return completion("<b>不会</b>" if is_hard and request.body["model"] == "new" else "好的")

    target.respond = respond
    prices = {"input_price": 2, "output_price": 8}
    return [
        {
            "name": "旧",
            "base_url": target.url,
            "model": "old",
            "api_key": "sk-old-0123456789",
            **prices,
        },
        {"name": "新", "base_url": target.url, "model": "new", "api_key": "sk-new-0123456789"},
    ]


def side_by_side(targets, **fields):
    cases = [case(f"{kind}{n}", {"contains": "好"}) for kind in "易难" for n in range(8)]
    return definition({}, *cases, **fields) | {"target": None, "targets": targets}


def test_each_target_plays_every_case_with_its_own_key_and_again(target, targets, api):
    campaign = played(side_by_side(targets, repeats=2))
    again = api.post(f"/api/campaigns/{campaign.pk}/again").json()
    PLAY.run_to_end(int(again["id"]))
    for one in Campaign.objects.all():
        variants = report_of(one)["variants"]
        assert [(v["name"], v["runs"], v["passed"]) for v in variants] == [
            ("旧", 32, 32),
            ("新", 32, 16),
        ]
    sent = {(r.body["model"], r.headers["authorization"][10:13]) for r in target.requests}
    assert sent == {("old", "old"), ("new", "new")}


def test_the_grid_leads_with_the_comparison_and_filters_to_disagreements(targets, engineer):
    url = f"/campaigns/{played(side_by_side(targets)).pk}/variants"
    page = engineer.get(url)
    assert [pair["result"]["verdict"] for pair in page.context["comparisons"]] == ["regressed"]
    spent = [spending for _figures, spending in page.context["variants"]]
    assert [(s.prompt_tokens, s.cost) for s in spent] == [
        (1600, (1600 * 2 + 160 * 8) / 1e6),
        (1600, None),
    ]
    assert page.text.index("status regressed") < page.text.index("&lt;b&gt;不会")
    rows = engineer.get(url, {"only": "disagreements"}).context["rows"]
    assert [row.case for row, _scenario in rows] == [f"难{n}" for n in range(8)]


def test_targets_need_names_of_their_own(targets):
    for name in ("", "旧"):
        with pytest.raises(SpecFault, match="名"):
            started(side_by_side([targets[0], {**targets[1], "name": name}]))


def test_the_form_takes_further_targets(target, engineer):
    spec = {"kind": "openai", "base_url": target.url, "model": "m"}
    first, second = (Target.objects.create(name=name, spec=spec) for name in "甲乙")
    scenario = LibraryScenario.objects.create(name="s")
    scenario.cases.create(name="c", spec={"turns": case()["turns"]})
    given = {
        "target": first.pk,
        "further_targets": [first.pk, second.pk],
        "scenario_ids": scenario.pk,
    }
    engineer.post("/campaigns/new", given)
    PLAY.run_to_end((campaign := Campaign.objects.get()).pk)
    assert sorted(campaign.runs.values_list("variant", flat=True)) == ["乙", "甲"]
