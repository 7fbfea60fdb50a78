"""What a model must answer. The schemas that we send are tight; our own reading is forgiving."""

import re
from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from modelconfigs.gateway.schemas import Schema, array_of, object_of, text_up_to

_LEVELS = {"critical": "high", "严重": "high", "高": "high", "中": "medium", "低": "low"}
SEVERITIES = ("high", "medium", "low")


def _severity(value: Any) -> Any:
    return (
        _LEVELS.get(value.strip().lower(), value.strip().lower())
        if isinstance(value, str)
        else value
    )


def _priority(value: Any) -> Any:
    """Models write "P1" and "high" as readily as 1."""
    if isinstance(value, str) and _severity(value) in SEVERITIES:
        return SEVERITIES.index(_severity(value)) + 1
    return re.sub(r"^[Pp]", "", value) if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str | int) else value


Prose = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=8000)]
Id = Annotated[str, StringConstraints(strip_whitespace=True)]
Ids = Annotated[list[Id], BeforeValidator(_listed), Field(max_length=1000)]


class _Answer(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class Quote(_Answer):
    run_id: Id
    text: str


class Problem(_Answer):
    severity: Annotated[Literal["high", "medium", "low"], BeforeValidator(_severity)]
    title: Prose
    description: Annotated[str, StringConstraints(strip_whitespace=True, max_length=8000)] = ""
    scenario_ids: Ids = []
    evidence_run_ids: Ids = []
    pattern_ids: Ids = []
    quotes: Annotated[list[Quote], BeforeValidator(_listed), Field(max_length=100)] = []


class Suggestion(_Answer):
    priority: Annotated[int, BeforeValidator(_priority), Field(ge=0, le=1000)]
    text: Prose


class ScenarioAnswer(_Answer):
    narrative: Prose
    problems: Annotated[list[Problem], BeforeValidator(_listed), Field(max_length=100)]


class OverallAnswer(_Answer):
    overall: Prose
    problems: Annotated[list[Problem], BeforeValidator(_listed), Field(max_length=1000)]
    suggestions: Annotated[list[Suggestion], BeforeValidator(_listed), Field(max_length=100)]


# Providers refuse schemas with very long enums.
_MAX_ENUM = 200


def _one_of(ids: Collection[str]) -> Schema:
    return {"type": "string", "enum": sorted(ids)} if 0 < len(ids) <= _MAX_ENUM else text_up_to(20)


def answer_schema(
    shape: type[BaseModel],
    *,
    runs: Collection[str],
    scenarios: Collection[str],
    patterns: Collection[str],
) -> Schema:
    """Bounded everywhere: where a server enforces it, even a weak model cannot run on or invent."""
    problem = object_of(
        severity={"type": "string", "enum": list(SEVERITIES)},
        title=text_up_to(100),
        description=text_up_to(500),
        scenario_ids=array_of(_one_of(scenarios), min(len(scenarios), 12)),
        pattern_ids=array_of(_one_of(patterns), min(len(patterns), 8)),
        evidence_run_ids=array_of(_one_of(runs), min(len(runs), 5)),
        quotes=array_of(object_of(run_id=_one_of(runs), text=text_up_to(160)), min(len(runs), 2)),
    )
    if shape is ScenarioAnswer:
        return object_of(narrative=text_up_to(600), problems=array_of(problem, 4))
    suggestion = object_of(
        priority={"type": "integer", "enum": list(range(1, 9))}, text=text_up_to(400)
    )
    return object_of(
        overall=text_up_to(800), problems=array_of(problem, 8), suggestions=array_of(suggestion, 8)
    )
