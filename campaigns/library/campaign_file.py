"""A campaign file on the command line, where it may name other files and the environment."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from campaigns.specs.base import Path as Place
from campaigns.specs.base import SpecFault
from campaigns.specs.scenario import ScenarioFile, ScenarioSpec
from campaigns.specs.yaml_file import read_yaml
from config.lib.errors import Refusal
from config.lib.text import shorten
from config.management.base import opened

_YAML = (".yaml", ".yml", ".json")
Tell = Callable[[str], None]


@contextmanager
def read_campaign_file(file: Path, tell: Tell) -> Iterator[Any]:
    """Its data, with the scenarios and cases of the files that it names."""
    with opened(file) as content, read_yaml(content, os.environ) as data:
        if isinstance(data, dict):
            for index, scenario in enumerate(_listed(data.get("scenarios"))):
                if isinstance(scenario, dict):
                    _take_in(scenario, "cases", file.parent, ("scenarios", index), tell)
            _take_in(data, "scenarios", file.parent, (), tell)
        yield data


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _take_in(holder: dict[str, Any], key: str, folder: Path, place: Place, tell: Tell) -> None:
    items = _listed(holder.get(key))
    if not any(isinstance(item, str) for item in items):
        return
    holder[key] = []
    for item in items:
        if not isinstance(item, str):
            holder[key].append(item)
            continue
        try:
            scenarios = _scenarios_in(folder / item, tell)
        except Refusal as refusal:
            raise SpecFault((*place, key), f"{item}: {refusal}") from None
        holder[key] += (
            [c for s in scenarios for c in s.played_cases()] if key == "cases" else scenarios
        )


def _scenarios_in(file: Path, tell: Tell) -> list[ScenarioSpec]:
    """A bare list of cases is one scenario, with the file's name."""
    with opened(file) as content:
        if file.suffix.lower() not in _YAML:
            return _table(content, file, tell)
        with read_yaml(content, os.environ) as data:
            if isinstance(data, list) and not any(_is_scenario(item) for item in data):
                return [ScenarioSpec.parse({"name": file.stem, "cases": data})]
            if _is_scenario(data):
                return [ScenarioSpec.parse({"name": file.stem, **data})]
            return ScenarioFile.from_any_file(
                {"scenarios": data} if isinstance(data, list) else data
            ).scenarios


def _is_scenario(data: Any) -> bool:
    return isinstance(data, dict) and "cases" in data


def _table(content: Any, file: Path, tell: Tell) -> list[ScenarioSpec]:
    # These load the spreadsheet libraries.
    from campaigns.ingest.options import Extent
    from campaigns.library.additions import free_name
    from campaigns.library.case_table import CaseTable
    from campaigns.library.list_cells import ListCells

    table = CaseTable(Extent(), ListCells(ticked=()))
    scenarios = table.scenarios(content, default_scenario=file.stem)
    for cell in table.lists.found.values():
        advice = _(
            "“%s” may be one text or a list. Put each item on a line of its own in the cell, "
            "or import the table on the page, which asks."
        )
        raise Refusal(f"{cell.column}: {advice % shorten(cell.text, 80)}")
    for note in table.notes:
        tell(f"{file.name}: {note.text}")
    for scenario in scenarios:
        taken: set[str] = set()
        for case in scenario.cases:
            taken.add(name := free_name(case.name, taken))
            case.name = name
    return scenarios
