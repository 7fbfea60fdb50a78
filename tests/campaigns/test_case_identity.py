"""A case stays itself through a rename, and a comparison says when it was edited."""

import pytest

from campaigns.library.additions import add_scenarios
from campaigns.models import LibraryCase, LibraryScenario
from campaigns.specs.scenario import ScenarioSpec
from tests.support.factories import imported, run
from tests.support.live import case, definition, played

pytestmark = pytest.mark.usefixtures("database")


def compared(command, base, new):
    result = command("compare_campaigns", base.pk, new.pk, "--format", "json")
    changes = [(c["case"], c["former_name"], c["content_changed"]) for c in result["changed_cases"]]
    return result["pass_rate"]["paired_cases"], changes


def test_cases_in_a_file_are_known_by_name_or_by_content(target, command, engineer):
    base = played(definition(target, case("甲"), case("乙"), case("丙"), case("丁")))
    edited = definition(
        target, case("甲"), case("二", say="乙"), case("丙", {"contains": "无"}), case("戊")
    )
    new = played(edited)
    assert compared(command, base, new) == (3, [("丙", None, True), ("二", "乙", False)])
    assert "原名“乙”" in engineer.get("/compare", {"base": base.pk, "new": new.pk}).text
    assert "原名“乙”" in command("compare_campaigns", base.pk, new.pk)
    edited["scenarios"][0]["name"] = "退钱"
    assert compared(command, new, played(edited)) == (4, [])


def test_a_library_case_is_known_whatever_was_edited(target, command):
    add_scenarios([ScenarioSpec.parse({"name": "退款", "cases": [case("甲"), case("乙")]})])
    data = definition(target) | {
        "scenarios": [],
        "scenario_ids": [LibraryScenario.objects.get().pk],
    }
    base = played(data)
    LibraryCase.objects.filter(name="甲").update(name="一", spec={"turns": case("别的话")["turns"]})
    assert compared(command, base, played(data)) == (2, [("一", "甲", True)])


def test_a_renamed_case_can_prove_a_fix(command):
    def campaign(name, status):
        return imported([run(status, case=name, ask="多久", reason="乱承诺"), run(case="乙")])

    base = campaign("甲", "failed")
    command("analyze_campaign", base.pk, "--model", "builtin")
    assert compared(command, base, campaign("一", "passed")) == (2, [("一", "甲", False)])
    assert command("list_problems", "售后客服", "--format", "json")[0]["status"] == "fixed"
