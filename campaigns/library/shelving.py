"""Adding to the library. Nothing that is there is ever overwritten."""

from collections.abc import Container, Iterable
from itertools import count
from typing import IO

from django.db import transaction

from campaigns.models import LibraryCase, LibraryScenario
from campaigns.models.campaign import MAX_NAME_LENGTH
from campaigns.specs.scenario import CaseSpec, ScenarioFile, ScenarioSpec
from campaigns.specs.yaml_file import read_yaml, write_yaml


def free_name(name: str, taken: Container[str]) -> str:
    numbered = (f"{name[: MAX_NAME_LENGTH - 10]} ({number})" for number in count(2))
    return next(n for n in numbered if n not in taken) if name in taken else name


def stored_spec(case: CaseSpec) -> dict[str, object]:
    return {key: value for key, value in case.as_data().items() if key != "name"}


@transaction.atomic
def add_cases(
    scenario: LibraryScenario, cases: Iterable[CaseSpec], state: str = LibraryCase.State.ACTIVE
) -> list[LibraryCase]:
    """A case that is there already is skipped. Another of the same name gets a number."""
    shelved = dict(scenario.cases.values_list("name", "spec"))
    added = []
    for case in cases:
        if shelved.get(case.name) != (spec := stored_spec(case)):
            name = free_name(case.name, shelved)
            shelved[name] = spec
            added.append(LibraryCase(scenario=scenario, name=name, spec=spec, state=state))
    return LibraryCase.objects.bulk_create(added)


@transaction.atomic
def add_scenarios(scenarios: Iterable[ScenarioSpec]) -> int:
    """Cases go into the scenario of the same name, if there is one. Returns how many were new."""
    added = 0
    for spec in scenarios:
        details = {key: value for key, value in spec.as_data().items() if key != "cases"}
        scenario = LibraryScenario.objects.get_or_create(name=spec.name, defaults=details)[0]
        if spec.critical:  # Also for a scenario that was there, or its gate would be lost.
            LibraryScenario.objects.filter(pk=scenario.pk).update(critical=True)
        added += len(add_cases(scenario, spec.cases))
    return added


@transaction.atomic
def copy_scenario(scenario: LibraryScenario) -> LibraryScenario:
    cases = list(scenario.cases.all())
    scenario.name = free_name(
        scenario.name, set(LibraryScenario.objects.values_list("name", flat=True))
    )
    scenario.pk, scenario.archived = None, False
    scenario.save()
    LibraryCase.objects.bulk_create(
        LibraryCase(scenario=scenario, name=case.name, spec=case.spec, state=case.state)
        for case in cases
    )
    return scenario


def copy_case(case: LibraryCase) -> LibraryCase:
    case.name = free_name(case.name, set(case.scenario.cases.values_list("name", flat=True)))
    case.pk = None
    case.save()
    return case


def scenarios_from_yaml(file: IO[bytes]) -> list[ScenarioSpec]:
    with read_yaml(file) as data:
        return ScenarioFile.from_any_file(data).scenarios


def scenarios_as_yaml(scenarios: Iterable[LibraryScenario]) -> str:
    return write_yaml({"scenarios": [scenario.as_data() for scenario in scenarios]})
