import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from campaigns.execution.blueprint import plan_again
from campaigns.execution.removal import REMOVAL
from campaigns.ingest import importer
from campaigns.ingest.uploads import IMPORT
from campaigns.models import Agent, Campaign, LibraryScenario, Target, Upload
from campaigns.signals import campaign_moved
from config.lib.errors import Refusal
from tests.support.factories import json_lines, run
from tests.support.live import case, definition, started

JSON = {"content_type": "application/json"}


def imported(**details):
    return importer.import_file(io.BytesIO(json_lines([run()])), filename="r", **details)


def latest():
    campaign = Campaign.objects.first()
    return campaign.agent.name, campaign.release, campaign.pass_goal


def names():
    return {agent.name for agent in Agent.objects.all()}


@pytest.fixture
def strict(database):
    """An agent with a goal of its own."""
    return Agent.objects.create(name="Bot", key="bot", pass_goal=0.97)


def test_every_way_in_takes_the_agent_its_goal_and_the_release(
    strict, api, engineer, command, target, tmp_path
):
    given, file = {"agent": " ＢＯＴ", "release": "2.10"}, tmp_path / "file"
    spec = definition(target)["target"]
    library = Target.objects.create(name="staging", spec=spec)
    scenario = LibraryScenario.objects.create(name="s")
    scenario.cases.create(name="c", spec=case("c"))

    def upload(**more):
        content = json_lines([run(case=str(Campaign.objects.count()))])
        return {"file": SimpleUploadedFile("r.jsonl", content), **given, **more}

    def from_yaml():
        lines = [f"{key}: {json.dumps(value)}" for key, value in definition(target).items()]
        file.write_text("\n".join([*lines, "agent: bot", "release: 2.10"]))
        command("run_campaign", file)

    def from_command():
        file.write_bytes(json_lines([run()]))
        command("import_results", file, "--agent", "bot", "--release", "2.10")

    as_number = json.dumps(definition(target, **given)).replace('"2.10"', "2.10")
    ways = [
        from_yaml,
        from_command,
        lambda: api.post("/api/campaigns", as_number, **JSON),
        lambda: api.post("/api/campaigns/import", upload()),
        lambda: IMPORT.run_once(
            int(api.post("/api/campaigns/import", upload(wait=False)).json()["id"])
        ),
        lambda: engineer.post("/campaigns/import", upload()),
        lambda: engineer.post(
            "/campaigns/new", {"target": library.pk, "scenario_ids": [scenario.pk], **given}
        ),
    ]
    for count, way in enumerate(ways, 1):
        way()
        assert (Campaign.objects.count(), *latest()) == (count, "Bot", "2.10", 0.97)
    # A form that came filled with 90% would state that goal for the user.
    assert not engineer.get("/campaigns/new").context["form"]["pass_goal"].value()
    for goal in (0.9, 0):
        assert started(definition(target, pass_goal=goal, **given)).pass_goal == goal
        assert imported(pass_goal=goal, **given).pass_goal == goal


def test_left_out_the_agent_is_the_targets_name_or_else_the_campaigns(database, target):
    spec = definition(target)["target"]
    library = Target.objects.create(name="staging", spec=spec)
    campaigns = [
        started(definition(target) | {"target": None, "target_id": library.pk}),
        started(definition(spec | {"name": "inline"})),
        started(definition(spec | {"name": "inline"}, agent="stated")),
        started(definition(target, agent=" ")),
        imported(name="nightly"),
    ]
    assert [c.agent.name for c in campaigns] == ["staging", "inline", "stated", "试跑", "nightly"]


def test_running_again_keeps_the_agent_and_may_change_the_release(api, engineer, target):
    first = started(definition(target, agent="a", release="1", pass_goal=0.5))
    page = f"/campaigns/{first.pk}/again"
    assert engineer.get(page).context["form"]["release"].value() == "1"
    for again, release in [
        (lambda: api.post(f"/api{page}"), "1"),
        (lambda: api.post(f"/api{page}", '{"release": 1.10}', **JSON), "1.10"),
        (lambda: api.post(f"/api{page}", {"release": None}, **JSON), ""),
        (lambda: api.post(f"/api{page}", {"release": "2"}), "2"),
        (lambda: engineer.post(page, {"release": "3"}), "3"),
        (lambda: plan_again(first, release=None).start(), ""),
    ]:
        again()
        assert latest() == ("a", release, 0.5)
    other = {"target": definition(target)["target"]}
    assert api.post(f"/api{page}", other, **JSON).status_code == 400


def test_what_is_refused_or_fails_leaves_no_agent(
    strict, api, command, target, tmp_path, monkeypatch
):
    monkeypatch.setattr(importer, "BATCH", 1)
    (file := tmp_path / "runs").write_bytes(json_lines([run(), run()]) + b"{broken\n")
    for agent in ("new", "bot"):
        with pytest.raises(CommandError):
            command("import_results", file, "--agent", agent)
    for path, data in [("/preview", {}), ("", {"repeats": 0}), ("", {"release": "x" * 201})]:
        api.post(f"/api/campaigns{path}", definition(target, agent="new", **data), **JSON)
    long = {"file": SimpleUploadedFile("r", json_lines([run()])), "agent": "x" * 201, "wait": False}
    assert "agent" in api.post("/api/campaigns/import", long).json()["detail"]
    assert (names(), Campaign.with_hidden.count(), Upload.objects.count()) == ({"Bot"}, 0, 0)


def test_a_campaign_moves_and_an_empty_agent_stays_only_for_its_goal(strict, api, engineer):
    campaign, heard = imported(agent="bot", release="1"), []
    url = f"/api/campaigns/{campaign.pk}"

    def receiver(campaign, former_agent, **kwargs):
        heard.append((Agent.objects.get(pk=former_agent.pk).name, campaign.agent.name))
        if campaign.agent.name == "refused":
            raise Refusal("no")

    campaign_moved.connect(receiver)
    try:
        assert api.patch(url, {"agent": "a"}, **JSON).json()["release"] == "1"
        assert (latest(), names()) == (("a", "1", 0.97), {"Bot", "a"})
        form = {"name": "n", "agent": "b", "release": "2"}
        engineer.post(f"/campaigns/{campaign.pk}/rename", form)
        for agent in ("refused", " "):
            assert api.patch(url, {"agent": agent, "release": "3"}, **JSON).status_code == 400
        assert (latest(), names()) == (("b", "2", 0.97), {"Bot", "b"})
        assert api.patch(url, {"agent": "B", "release": None}, **JSON).json()["release"] is None
    finally:
        campaign_moved.disconnect(receiver)
    assert heard == [("Bot", "a"), ("a", "b"), ("b", "refused")]

    api.delete(url)
    assert [agent["name"] for agent in api.get("/api/agents").json()] == ["Bot"]
    REMOVAL.run_once(campaign.pk)
    assert names() == {"Bot"}


def test_an_agent_is_found_by_name_before_id_and_can_be_changed(api, engineer, signed_in):
    first = imported(agent="客服").agent
    numeric = imported(agent=str(first.pk)).agent
    assert [Agent.objects.named(t) for t in ("客服。", str(first.pk), str(numeric.pk))] == [
        first,
        numeric,
        numeric,
    ]
    missing = api.get("/api/agents/no%00body")
    assert missing.status_code == 404
    assert "客服" in missing.json()["detail"]

    changed = api.patch("/api/agents/客服", {"pass_goal": 0.8}, **JSON).json()
    assert changed == {"id": str(first.pk), "name": "客服", "pass_goal": 0.8}
    for bad in ({"pass_goal": 80}, {"name": numeric.name}, {"name": " "}, {"goal": 1}):
        assert api.patch("/api/agents/客服", bad, **JSON).status_code == 400
    page, edit = first.get_absolute_url(), {"name": "Bot", "pass_goal": "70%"}
    assert signed_in("viewer").post(page, edit).status_code == 403
    assert "已有同名" in engineer.post(page, {"name": numeric.name}).text
    engineer.post(page, edit)
    assert api.get("/api/agents/BOT").json()["pass_goal"] == 0.7
    assert [campaign.pass_goal for campaign in first.campaigns.all()] == [0.9]


def test_agent_and_release_show_wherever_a_campaign_does(api, engineer, command):
    made = [imported(agent="Bot", release=release) for release in ("2.9", "2.10", "", "2.9")]
    other, campaign = imported(agent="Other"), made[1]
    for path in ("/", "/compare", campaign.agent.get_absolute_url()):
        assert "2.10" in engineer.get(path).text
    drawer = engineer.get(
        f"/campaigns/{campaign.pk}", headers={"HX-Request": "true", "HX-Target": "drawer"}
    )
    for text in (drawer.text, command("list_campaigns"), command("campaign_report", campaign.pk)):
        assert "Bot" in text
        assert "2.10" in text
    heading = api.get(f"/api/campaigns/{campaign.pk}/report").json()["campaign"]
    assert (heading["agent"], heading["release"]) == ("Bot", "2.10")
    assert list(engineer.get("/", {"agent": other.agent_id}).context["page"]) == [other]
    by_release = engineer.get(campaign.agent.get_absolute_url()).context["page"]
    assert list(by_release) == [made[3], made[0], made[2], made[1]]
    assert [agent.campaign_count for agent in engineer.get("/agents").context["page"]] == [4, 1]

    sql = (
        "SELECT agent, release FROM campaigns WHERE release IS NULL OR release = '2.10' ORDER BY id"
    )
    rows = command("query_data", sql, "--format", "json")["rows"]
    assert rows == [["Bot", "2.10"], ["Bot", None], ["Other", None]]
    with pytest.raises(CommandError):
        command("query_data", "SELECT * FROM campaigns_agent")
