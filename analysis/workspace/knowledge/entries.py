"""What the files of a knowledge base may hold."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from django.urls import reverse
from django.utils.translation import get_language, gettext_lazy
from pydantic import AfterValidator, BeforeValidator, model_validator

from analysis.workspace.answers.charts import ChartSpec
from campaigns.specs.base import Spec, Text, fault_at

KINDS = {
    "metric": gettext_lazy("Metric"),
    "term": gettext_lazy("Term"),
    "table": gettext_lazy("Table"),
    "skill": gettext_lazy("Skill"),
}


class _Wordings(Spec):
    zh: Text
    en: Text

    def __str__(self) -> str:
        return self.en if get_language() == "en" else self.zh


# One text, or one for each language.
Words = Annotated[
    _Wordings, BeforeValidator(lambda v: {"zh": v, "en": v} if isinstance(v, str) else v)
]


# YAML reads [甲，乙] as one item, since the comma is Chinese.
Names = Annotated[
    list[Text],
    AfterValidator(
        lambda names: [n.strip() for text in names for n in re.split("[，、]", text) if n.strip()]
    ),
]


class Choice(Spec):
    value: str
    label: Words
    aliases: Names = []


class Parameter(Spec):
    label: Words
    type: Literal["text", "integer", "number", "date", "time", "choice", "lookup"]
    # With neither of these, the user is asked, unless one of the choices is empty.
    default: str | None = None
    first_by_default: bool = False
    choices: list[Choice] = []
    # For a lookup: a query that gives each option's value and label.
    options: str = ""

    @model_validator(mode="after")
    def _complete(self) -> "Parameter":
        for kind, key in (("choice", "choices"), ("lookup", "options")):
            if self.type == kind and not getattr(self, key):
                raise fault_at(key, str(gettext_lazy("This is required.")))
        return self


class Column(Spec):
    label: Words
    format: Literal["plain", "percent", "ms"] = "plain"


class Settings(Spec):
    """base.yaml: what the folder's metrics share."""

    name: Words
    parameters: dict[str, Parameter] = {}
    subqueries: dict[str, Text] = {}
    columns: dict[str, Column] = {}


class Term(Spec):
    name: Words
    definition: Words
    aliases: Names = []
    # They help the search, but do not name the entry outright.
    keywords: list[Text] = []
    domain: Words | None = None
    owner: str = ""


class Table(Term):
    fields: dict[str, Words]


class Metric(Term):
    grain: Words
    sql: Text
    # The columns that answer the question. The others support them.
    figures: list[str]
    parameters: dict[str, Parameter] = {}
    defaults: dict[str, str] = {}
    chart: ChartSpec | None = None


@dataclass(frozen=True)
class Entry:
    base: str
    kind: str
    key: str
    file: str
    spec: Any

    @property
    def id(self) -> str:
        return f"{self.base}/{self.kind}/{self.key}"

    @property
    def kind_label(self) -> str:
        return str(KINDS[self.kind])

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([self.spec.name.zh, self.spec.name.en, *self.spec.aliases]))

    def get_absolute_url(self) -> str:
        return reverse("entry", args=[self.id])
