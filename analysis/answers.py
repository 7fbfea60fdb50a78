"""What a model must answer. The schemas that we send are tight; our own reading is forgiving."""

import re
from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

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


Schema = dict[str, Any]
# Providers refuse schemas with very long enums.
_MAX_ENUM = 200


def _object(**properties: Schema) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _array(items: Schema, most: int) -> Schema:
    return {"type": "array", "items": items, "maxItems": most}


def _text(longest: int) -> Schema:
    return {"type": "string", "minLength": 1, "maxLength": longest}


def _one_of(ids: Collection[str]) -> Schema:
    return {"type": "string", "enum": sorted(ids)} if 0 < len(ids) <= _MAX_ENUM else _text(20)


def answer_schema(
    shape: type[BaseModel],
    *,
    runs: Collection[str],
    scenarios: Collection[str],
    patterns: Collection[str],
) -> Schema:
    """Bounded everywhere: where a server enforces it, even a weak model cannot run on or invent."""
    problem = _object(
        severity={"type": "string", "enum": list(SEVERITIES)},
        title=_text(100),
        description=_text(500),
        scenario_ids=_array(_one_of(scenarios), min(len(scenarios), 12)),
        pattern_ids=_array(_one_of(patterns), min(len(patterns), 8)),
        evidence_run_ids=_array(_one_of(runs), min(len(runs), 5)),
        quotes=_array(_object(run_id=_one_of(runs), text=_text(160)), min(len(runs), 2)),
    )
    if shape is ScenarioAnswer:
        return _object(narrative=_text(600), problems=_array(problem, 4))
    suggestion = _object(priority={"type": "integer", "enum": list(range(1, 9))}, text=_text(400))
    return _object(
        overall=_text(800), problems=_array(problem, 8), suggestions=_array(suggestion, 8)
    )
