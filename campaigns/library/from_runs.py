"""Turning what happened in a run into a case that can be played again."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from campaigns.library.additions import add_cases
from campaigns.models import Case, LibraryCase, LibraryScenario, Run
from campaigns.specs.scenario import MAX_TURNS, CaseSpec, ScenarioSpec
from campaigns.vocabulary import RunStatus
from config.lib.errors import Refusal
from config.lib.language import in_analysis_language
from config.lib.text import one_line, shorten

# Of a simulated case, when it becomes a scripted one.
_KEPT = ("critical", "vars", "tool_results")


def own_spec(run: Run) -> dict[str, Any] | None:
    """The case as it was defined. An imported run has none."""
    return (
        Case.objects.filter(scenario=run.scenario_id, name=run.case_name)
        .values_list("spec", flat=True)
        .first()
    )


def replayed(run: Run, checks: list[dict[str, Any]]) -> dict[str, Any] | None:
    """A case that says what the user said. None if the user said nothing."""
    # tau-bench's simulated user ends with a marker that is no message.
    said = [
        text
        for turn in run.turns.all()
        if (text := (turn.user or "").replace("###STOP###", "").strip())
    ]
    if not said:
        return None
    name = shorten(one_line(run.case_name or said[0]), 60)
    return {"name": name, "turns": [{"user": text} for text in said[:MAX_TURNS]], "checks": checks}


@transaction.atomic
def draft_from_run(run: Run, *, scenario_name: str) -> LibraryCase:
    spec = own_spec(run)
    if spec is None or "simulate" in spec:
        checks = spec.get("checks", []) if spec else []
        if not checks and run.status == RunStatus.FAILED and run.reason:
            with in_analysis_language():
                checks = [
                    {
                        "judge": _("The agent does not make this mistake: %s")
                        % shorten(run.reason, 500)
                    }
                ]
        kept = {key: value for key, value in (spec or {}).items() if key in _KEPT}
        spec = (again := replayed(run, checks)) and again | kept
    if spec is None:
        raise Refusal(_("This run has no message from a user, so there is nothing to play again."))
    case = CaseSpec.parse(spec)
    scenario = LibraryScenario.objects.get_or_create(
        name=ScenarioSpec.parse({"name": scenario_name}).name
    )[0]
    added = add_cases(scenario, [case], LibraryCase.State.DRAFT)
    return added[0] if added else scenario.cases.get(name=case.name)
