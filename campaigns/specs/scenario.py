import re
from typing import Annotated, Any, Self

from django.utils.translation import gettext as _
from pydantic import BeforeValidator, Field, model_validator

from campaigns.specs.base import (
    JsonObject,
    Name,
    Spec,
    SpecFault,
    Text,
    Unquoted,
    Variables,
    require_distinct,
)
from campaigns.specs.check import CheckSpec
from campaigns.specs.placeholders import as_values, filled, filled_text, variables_in

MAX_TURNS = 500
# Under these keys a variable keeps its type. Elsewhere it is text.
_TYPED = ("arguments", "json_schema", "tool_results")


def _one_for_each_item(checks: Any) -> Any:
    """`not_contains: [a, b]` is two checks."""

    def expanded(check: Any) -> list[Any]:
        for kind in ("contains", "not_contains", "retrieved") if isinstance(check, dict) else ():
            if check.get(kind) and isinstance(check[kind], list):
                if any(isinstance(i, Unquoted) and re.search("[，、]", i) for i in check[kind]):
                    raise ValueError(
                        _(
                            "Put an ASCII comma between items, or quotes around one that has "
                            "， or 、."
                        )
                    )
                return [{**check, kind: item} for item in check[kind]]
        return [check]

    return (
        [each for check in checks for each in expanded(check)]
        if isinstance(checks, list)
        else checks
    )


Checks = Annotated[
    list[CheckSpec],
    BeforeValidator(_one_for_each_item),
    Field(default_factory=list, max_length=100),
]


class TurnSpec(Spec):
    user: Text
    checks: Checks


class SimulationSpec(Spec):
    persona: str = ""
    goal: Text
    max_turns: int = Field(6, ge=1, le=MAX_TURNS)


class CaseSpec(Spec):
    name: Name
    # Stays the same when both the name and the content change.
    id: Name | None = None
    critical: bool = False
    vars: Variables = Field(default_factory=dict)
    # By tool name: a result, or a list of {arguments, result or error}.
    tool_results: JsonObject = Field(default_factory=dict)
    turns: list[TurnSpec] = Field(default_factory=list, max_length=MAX_TURNS)
    simulate: SimulationSpec | None = None
    # On the whole conversation.
    checks: Checks

    @model_validator(mode="after")
    def _one_way_to_talk(self) -> Self:
        if bool(self.turns) == bool(self.simulate):
            raise ValueError(_("A case needs either “turns” or “simulate”."))
        return self

    @property
    def has_placeholders(self) -> bool:
        """Far quicker to ask than `with_vars`."""
        return "{{" in self.as_json()

    def with_vars(self) -> "CaseSpec":
        """As it is played. Raises SpecFault if a variable is missing, or makes a check invalid."""
        own = self.model_dump(mode="json", exclude_defaults=True, exclude={"name", "id", "vars"})
        if not (used := variables_in(own)):
            return self
        self.require_vars(used)
        values = as_values(self.vars)

        def fill(item: Any, key: str = "") -> Any:
            if key == "function":  # Data never names code.
                return item
            if key in _TYPED:
                return filled(item, values)
            if isinstance(item, dict):
                return {name: fill(part, name) for name, part in item.items()}
            if isinstance(item, list):
                return [fill(part) for part in item]
            escape = re.escape if key == "regex" else str
            return filled_text(item, values, escape) if isinstance(item, str) else item

        return CaseSpec.parse(fill(own) | {"name": self.name, "id": self.id, "vars": self.vars})

    def require_vars(self, names: set[str]) -> None:
        for name in sorted(names - self.vars.keys()):
            raise SpecFault(("vars",), _("The variable “%s” is used, and has no value.") % name)

    def placed_checks(self) -> list[tuple[int | None, CheckSpec]]:
        """Each check with its turn, or None for the whole conversation."""
        on_turns = [(n, check) for n, turn in enumerate(self.turns, 1) for check in turn.checks]
        return [*on_turns, *((None, check) for check in self.checks)]

    @property
    def has_critical_part(self) -> bool:
        return self.critical or any(check.critical for _turn, check in self.placed_checks())

    @property
    def functions(self) -> list[str]:
        return [check.function for _turn, check in self.placed_checks() if check.function]

    @property
    def judge_calls(self) -> int:
        return sum(check.needs_judge for _turn, check in self.placed_checks())

    @property
    def generation_calls(self) -> int:
        return self.simulate.max_turns if self.simulate else 0


class ScenarioSpec(Spec):
    name: Name
    description: str = ""
    critical: bool = False
    judge_model: Name | None = None
    generation_model: Name | None = None
    cases: list[CaseSpec] = Field(default_factory=list)

    @model_validator(mode="after")
    def _distinct_cases(self) -> Self:
        require_distinct("cases", [case.name for case in self.cases])
        return self

    def played_cases(self) -> list[CaseSpec]:
        """As a campaign keeps them: each case of a critical scenario is itself critical."""
        if not self.critical:
            return self.cases
        return [case.model_copy(update={"critical": True}) for case in self.cases]


class ScenarioFile(Spec):
    scenarios: list[ScenarioSpec] = Field(min_length=1)

    @classmethod
    def from_any_file(cls, data: Any) -> Self:
        """A whole campaign file will do: only its scenarios are read."""
        has_list = isinstance(data, dict) and "scenarios" in data
        return cls.parse({"scenarios": data["scenarios"]} if has_list else data)
