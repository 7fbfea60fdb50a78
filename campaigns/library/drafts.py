"""Cases that the generation model proposes. They are stored only once the user accepts them."""

import asyncio

from django.utils.translation import gettext as _
from pydantic import BaseModel, Field

from campaigns.models import LibraryScenario
from campaigns.scoring.helper_models import HelperFailure, Helpers
from config.lib.errors import Refusal
from modelconfigs.gateway.schemas import array_of, object_of, text_up_to
from modelconfigs.gateway.tokens import estimated_tokens
from modelconfigs.models import ModelConfig, Purpose

NAMES_SHOWN = 100


class Proposal(BaseModel):
    name: str = Field(min_length=1, max_length=200)
    messages: list[str] = Field(min_length=1, max_length=20)
    rubric: str = Field(min_length=1)
    reference: str | None = None


class _Proposals(BaseModel):
    cases: list[Proposal] = Field(min_length=1)


def draft_cases(scenario: LibraryScenario, *, document: str, count: int) -> list[Proposal]:
    if not (document or scenario.description):
        raise Refusal(
            _(
                "Describe the scenario, or paste a document, so that there is something to "
                "draft from."
            )
        )
    config = ModelConfig.objects.for_purpose(Purpose.GENERATION, scenario.generation_model)
    if estimated_tokens([{"content": document}]) > config.prompt_tokens * 3 // 4:
        raise Refusal(
            _("The document is too long for the model's context window. Paste a part of it.")
        )
    evidence = {
        "scenario": scenario.name,
        "description": scenario.description or None,
        "document": document or None,
        "existing_cases": list(scenario.cases.values_list("name", flat=True)[:NAMES_SHOWN]),
        "wanted": count,
    }
    case = object_of(
        name=text_up_to(40),
        messages=array_of(text_up_to(300), 4),
        rubric=text_up_to(300),
        reference={"type": "string", "maxLength": 400},
    )
    model = config.snapshot()
    helpers = Helpers([model])

    async def ask() -> _Proposals:
        async with helpers:
            return await helpers.ask(
                model, "draft", evidence, _Proposals, object_of(cases=array_of(case, count))
            )

    try:
        return asyncio.run(ask()).cases[:count]
    except HelperFailure as failure:
        raise Refusal(str(failure)) from failure
