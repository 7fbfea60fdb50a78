"""Adding to the library. A case that is there is replaced only on request."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import IO, Any

from django.db import transaction
from django.utils.translation import gettext as _

from campaigns.models import LibraryCase, LibraryScenario
from campaigns.specs.scenario import CaseSpec, ScenarioFile, ScenarioSpec
from campaigns.specs.yaml_file import read_yaml, write_yaml
from campaigns.text.names import Spellings
from campaigns.vocabulary import MAX_NAME_LENGTH
from config.lib.errors import Refusal
from config.lib.text import one_line, shorten


def free_name(name: str, taken: Container[str]) -> str:
    numbered = (f"{name[: MAX_NAME_LENGTH - 10]} ({number})" for number in count(2))
    return next(n for n in numbered if n not in taken) if name in taken else name


def refuse_code(cases: Iterable[CaseSpec]) -> None:
    if name := next((case.name for case in cases if case.functions), None):
        raise Refusal(
            _("“%s” has a function check. Only a campaign file on the command line may name code.")
            % name
        )


def stored_spec(case: CaseSpec) -> dict[str, object]:
    refuse_code([case])
    return {key: value for key, value in case.as_data().items() if key not in ("name", "id")}


def name_after(message: str) -> str:
    """For a case that was given no name."""
    return shorten(one_line(message), 40)


@transaction.atomic
def add_cases(
    scenario: LibraryScenario, cases: Iterable[CaseSpec], state: str = LibraryCase.State.ACTIVE
) -> list[LibraryCase]:
    """For cases whose names a program made up: one whose name is taken gets a number."""
    shelved = dict(scenario.cases.values_list("name", "spec"))
    added = []
    for case in cases:
        if (spec := stored_spec(case)) not in shelved.values():
            name = free_name(case.name, shelved)
            shelved[name] = spec
            added.append(LibraryCase(scenario=scenario, name=name, spec=spec, state=state))
    return LibraryCase.objects.bulk_create(added)


@dataclass
class Delivery:
    """A file's scenarios, set against the library. Nothing is stored before `store`."""

    scenarios: list[tuple[LibraryScenario, ScenarioSpec]] = field(default_factory=list)
    new: list[LibraryCase] = field(default_factory=list)
    # The library's cases, each already holding what the file has for it.
    changed: list[LibraryCase] = field(default_factory=list)
    unchanged: int = 0

    @classmethod
    def of(cls, specs: Iterable[ScenarioSpec]) -> "Delivery":
        delivery, shelved = cls(), {s.name: s for s in LibraryScenario.objects.all()}
        spelled = Spellings(tuple(shelved))
        for spec in specs:
            details = {key: value for key, value in spec.as_data().items() if key != "cases"}
            name = spec.name if spelled(spec.name) in delivery._names else spelled(spec.name)
            scenario = shelved.get(name) or LibraryScenario(**details)
            delivery.scenarios.append((scenario, spec))
            delivery._sort_cases(scenario, spec.cases)
        return delivery

    @property
    def _names(self) -> set[str]:
        return {scenario.name for scenario, _spec in self.scenarios}

    def _sort_cases(self, scenario: LibraryScenario, cases: list[CaseSpec]) -> None:
        shelved = list(scenario.cases.all()) if scenario.pk else []
        taken, waiting = {case.name for case in shelved}, dict[str, LibraryCase]()
        for case in shelved:
            waiting[free_name(_identity(case), waiting)] = case
        seen: dict[str, list[Any]] = {}
        keys: set[str] = set()
        for given in cases:
            case = LibraryCase(scenario=scenario, name=given.name, spec=stored_spec(given))
            alike = seen.setdefault(_identity(case), [])
            if case.spec in alike:
                self.unchanged += 1
                continue
            alike.append(case.spec)
            # A name that the file repeats has the same number at each import.
            key = free_name(_identity(case), keys)
            keys.add(key)
            if (known := waiting.pop(key, None)) is None:
                case.name = free_name(case.name, taken)
                taken.add(case.name)
                self.new.append(case)
            elif known.spec == case.spec:
                self.unchanged += 1
            else:
                known.spec = case.spec
                self.changed.append(known)

    @transaction.atomic
    def store(self, *, replace: bool) -> None:
        for scenario, spec in self.scenarios:
            # Also for a scenario that was there, or its gate would be lost.
            scenario.critical |= spec.critical
            scenario.save()
        LibraryCase.objects.bulk_create(self.new)
        LibraryCase.objects.bulk_update(self.changed if replace else [], ["spec"], batch_size=500)


def _identity(case: LibraryCase) -> str:
    """Its name, and for a case that is named after its first message, all of that message."""
    message = str((case.spec.get("turns") or [{}])[0].get("user", ""))
    short = name_after(message)
    is_cut_short = short != one_line(message) and case.name.startswith(short)
    return one_line(message) if is_cut_short else case.name


@transaction.atomic
def add_scenarios(scenarios: Iterable[ScenarioSpec]) -> None:
    Delivery.of(scenarios).store(replace=False)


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
