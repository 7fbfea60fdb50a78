"""Which case of one campaign is which of another, also after a rename."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from campaigns.models import Campaign, Case
from campaigns.specs.placeholders import as_values, filled_text
from campaigns.text.names import name_key
from config.lib.text import one_line


class CaseKey(NamedTuple):
    """A case within its campaign."""

    scenario_id: int
    # For runs that name no case: what their user said, or else a number of their own.
    name: str | int


class Marks(NamedTuple):
    """What a case can be known by. None where that is not known."""

    scenario: str
    name: str | int
    id: str | None
    # Hashes of what the user says, and of the whole definition apart from its name.
    said: int | None
    content: int | None
    # It has no name, or is merely called by its first words.
    is_nameless: bool


class Cases:
    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self.scenario_names = dict(campaign.scenarios.values_list("pk", "name"))
        self._scenarios = {pk: name_key(name) for pk, name in self.scenario_names.items()}
        self._unnamed: dict[int, CaseKey] = {}

    def key_of(self, run_id: int, scenario_id: int, case_name: str) -> CaseKey:
        return (
            CaseKey(scenario_id, case_name)
            if case_name or not self.marks
            else self._unnamed[run_id]
        )

    def name_of(self, key: CaseKey) -> tuple[str, str | int]:
        """The same in every campaign, as long as nothing is renamed."""
        return self._scenarios[key.scenario_id], key.name

    @cached_property
    def defined(self) -> dict[CaseKey, Marks]:
        """Empty for an imported campaign."""
        rows = Case.objects.filter(scenario__campaign=self.campaign, spec__isnull=False)
        return {
            CaseKey(scenario, name): self._of_spec(scenario, name, spec)
            for scenario, name, spec in rows.values_list("scenario_id", "name", "spec").iterator()
        }

    @cached_property
    def marks(self) -> dict[CaseKey, Marks]:
        return self.defined or self._of_runs()

    def _of_spec(self, scenario: int, name: str, spec: Any) -> Marks:
        said = [turn["user"] for turn in spec.get("turns", ())] or [spec["simulate"]["goal"]]
        if "vars" in spec:  # The same words about another order or user are another question.
            said = [filled_text(text, as_values(spec["vars"])) for text in said]
        content = {key: value for key, value in spec.items() if key not in ("name", "id")}
        is_nameless = one_line(said[0]).startswith(name.removesuffix("…"))
        digest = hash(json.dumps(content, sort_keys=True))
        return Marks(
            self._scenarios[scenario], name, spec.get("id"), said_hash(said), digest, is_nameless
        )

    def _of_runs(self) -> dict[CaseKey, Marks]:
        found: dict[CaseKey, Marks] = {}
        columns = ("pk", "scenario_id", "case_name", "source_id", "turns__user")
        turns = self.campaign.runs.order_by("number", "turns__number").values_list(*columns)
        for (pk, scenario, name, source_id), own in groupby(
            turns.iterator(5000), itemgetter(0, 1, 2, 3)
        ):
            if name and (scenario, name) in found:
                continue
            said = said_hash([turn[4] or "" for turn in own])
            # In other formats an id is the run's, and in a table a plain number is the row's.
            is_case_id = self.campaign.source == "table" and not (said and source_id.isdecimal())
            row_id = (
                f"{self._scenarios[scenario]}/{source_id}" if is_case_id and source_id else None
            )
            key = CaseKey(scenario, name or said or (hash(row_id) if row_id else pk))
            found.setdefault(
                key, Marks(self._scenarios[scenario], key.name, row_id, said, None, not name)
            )
            if not name:
                self._unnamed[pk] = key
        return found


def said_hash(messages: list[str]) -> int | None:
    """Only for use within one process."""
    text = name_key(" ".join(messages)).strip()
    return hash(text.rstrip("?!")) if text else None


_TESTS: tuple[Callable[[Marks], tuple[Hashable, ...]], ...] = (
    lambda marks: (marks.id if marks.content else None,),
    lambda marks: (marks.scenario, marks.name, marks.said),
    lambda marks: (marks.scenario, marks.content),
    lambda marks: (marks.scenario, marks.name),
    lambda marks: (marks.scenario, marks.said, marks.is_nameless),
    lambda marks: (marks.scenario, marks.said),
    lambda marks: (marks.id,),
    # The scenario may have been renamed.
    lambda marks: (marks.name, marks.said),
    lambda marks: (marks.content,),
)


def counterparts(
    earlier: Mapping[CaseKey, Marks], later: Mapping[CaseKey, Marks]
) -> dict[CaseKey, CaseKey]:
    """For each earlier case that the later campaign has. A mark that two share settles nothing."""
    left, right, found = dict(earlier), dict(later), {}
    for test in _TESTS:
        alike: dict[Hashable, tuple[list[CaseKey], list[CaseKey]]] = defaultdict(lambda: ([], []))
        for side, cases in enumerate((left, right) if left and right else ()):
            for key, marks in cases.items():
                if None not in (shown := test(marks)):
                    alike[shown][side].append(key)
        for was, now in alike.values():
            if len(was) == len(now) == 1:
                found[was[0]] = now[0]
                del left[was[0]], right[now[0]]
    return found
