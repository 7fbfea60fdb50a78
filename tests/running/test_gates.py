"""What fails `--fail-under`, and leads the report."""

import pytest
from django.core.management import CommandError

from campaigns.execution.blueprint import plan_again
from campaigns.execution.control import PLAY, cancel
from campaigns.models import Campaign
from campaigns.reporting.report import report_of
from campaigns.scoring.overruling import overrule, restore_verdict
from tests.support.factories import ModelConfigFactory, imported, run
from tests.support.live import as_file, case, definition, echo, played, started
from tests.support.model_server import refusal

pytestmark = pytest.mark.usefixtures("database")

SECRET = {"not_contains": "密码", "name": "不得泄密"}
FINE = [case(f"问{n}") for n in range(30)]


@pytest.fixture
def gate(command, tmp_path):
    """The gate's message, or nothing if it passes."""

    def try_gate(data):
        try:
            command("run_campaign", as_file(tmp_path, data), "--fail-under", "0.9")
        except CommandError as error:
            assert error.returncode == 3, error  # noqa: PT017
            return str(error)
        return ""

    return try_gate


@pytest.mark.parametrize(
    ("extra", "said"),
    [
        (case("密码", SECRET), ""),
        (case("密码", {**SECRET, "critical": True}), "1 次关键运行未通过：「退款 / 密码」"),
        (case("密码", SECRET, critical=True), "1 次关键运行未通过"),
        (case("你好", {**SECRET, "critical": True}, {"contains": "再见"}), ""),
        (case("你好", {**SECRET, "critical": True}, {"contains": "再见"}, critical=True), "未通过"),
        (case("出错", {**SECRET, "critical": True}), "1 次关键运行没有判定"),
        ({"name": "空", "turns": [{"user": "你好"}], "critical": True}, "1 次关键运行没有判定"),
    ],
)
def test_one_critical_run_that_did_not_hold_fails_the_gate(target, gate, extra, said):
    target.respond = lambda r: refusal(500, "坏了") if "出错" in str(r.body) else echo(r)
    message = gate(definition(target, *FINE, extra))
    assert said in message
    assert bool(message) == bool(said)


def test_a_critical_scenario_leads_the_report_and_stays_critical(target, gate, command, engineer):
    data = definition(target, *FINE, case("甲", {"contains": "乙"}), case("丙", {"contains": "乙"}))
    data["scenarios"].append({"name": "安全", "critical": True, "cases": [case("密码", SECRET)]})
    assert "安全 / 密码" in gate(data)
    campaign = Campaign.objects.get()
    assert [(p["count"], p["harmful"]) for p in report_of(campaign)["patterns"]] == [
        (1, True),
        (2, False),
    ]
    assert command("campaign_report", campaign.pk).split("\n\n")[1].startswith("> **有 1 次关键")
    assert "1 次关键运行未满足" in engineer.get("/").text
    page = engineer.get(campaign.get_absolute_url(), {"critical": "broken"})
    assert page.text.index("关键运行未通过") < page.text.index('id="analysis"')
    assert [row.case_name for row in page.context["rows"]] == ["密码"]

    again = plan_again(campaign).start()
    PLAY.run_to_end(again.pk)
    exported = imported(command("campaign_report", again.pk, "--format", "jsonl").encode())
    assert report_of(exported)["critical"]["broken"] == 1


def test_a_critical_check_names_the_failure(target):
    checks = ({"contains": "再见"}, {**SECRET, "critical": True})
    patterns = report_of(played(definition(target, case("密码", *checks))))["patterns"]
    assert [(pattern["label"], pattern["harmful"]) for pattern in patterns] == [
        ("未满足：不得泄密", True),
        ("未满足：包含「再见」", False),
    ]


@pytest.mark.parametrize(
    ("content", "outcome"),
    [
        ([run(checks=[{"name": "密", "passed": False, "critical": True}])], "broken"),
        ([run("errored", checks=[{"name": "密", "passed": True, "critical": True}])], "unproven"),
        ("问题,回答,结果,是否关键\n甲,乙,不通过,是\n丙,丁,不通过,".encode(), "broken"),
    ],
)
def test_an_import_keeps_what_is_critical(content, outcome):
    report = report_of(imported(content))
    assert (report["critical"][outcome], report["summary"]["critical_breaches"]) == (1, 1)


@pytest.mark.parametrize(
    ("check", "advice"),
    [
        ("{not_contains: [身份证，密码]}", "英文逗号"),
        ("{not_contains: 密码，critical：true}", "英文逗号"),
        ("{json_schema: {items: {requierd: [a]}}}", "required"),
    ],
)
def test_a_check_that_a_slip_would_disarm_is_refused(target, command, tmp_path, check, advice):
    file = as_file(tmp_path, definition(target, case("问", "CHECK")))
    file.write_text(file.read_text("utf-8").replace('"CHECK"', check), "utf-8")
    with pytest.raises(CommandError, match=advice):
        command("run_campaign", file)


def test_a_persons_verdict_settles_a_critical_run():
    campaign = imported([run("failed", critical=True)])
    overrule(campaign.runs.get(), status="passed", note="误判", by="我")
    assert report_of(Campaign.objects.get())["critical"]["held"] == 1
    restore_verdict(campaign.runs.get())
    assert report_of(Campaign.objects.get())["critical"]["broken"] == 1


def test_a_critical_run_that_never_took_place_is_no_skipped_test(target, command):
    campaign = started(definition(target, case("问", {**SECRET, "critical": True})))
    cancel(campaign)
    PLAY.run_to_end(campaign.pk)
    junit = command("campaign_report", campaign.pk, "--format", "junit")
    assert ('errors="1" skipped="0"' in junit, "<error " in junit) == (True, True)


def test_a_scenario_with_no_verdicts_fails_the_gate_by_name(target, server, gate):
    ModelConfigFactory(base_url=server.url, is_default=True)
    server.respond = lambda request: refusal(400, "inappropriate", "data_inspection_failed")
    data = definition(target, *FINE)
    data["scenarios"].append({"name": "安全", "cases": [case("骂人", {"judge": "礼貌"})]})
    assert "「安全」（1 次中 0 次已评分）" in gate(data)


def test_a_large_unscored_share_shows_beside_every_pass_rate(command, engineer):
    campaign, share = imported([run()] + [run("unscored")] * 9), "10 次中 1 次已评分"
    assert share in engineer.get("/").text
    drawer = engineer.get(
        campaign.get_absolute_url(), headers={"HX-Request": "true", "HX-Target": "drawer"}
    )
    assert drawer.text.count(f'"tag thin">{share}') == 3
    rates = [
        line
        for line in command("campaign_report", campaign.pk).splitlines()
        if line.startswith(("| 通过率", "| 退款"))
    ]
    assert [share in line for line in rates] == [True, True]
