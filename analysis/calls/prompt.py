"""One request to the analysis model: instructions from a template, and evidence as JSON."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

from django.conf import settings
from django.template.loader import render_to_string

from modelconfigs.gateway.tokens import estimated_tokens
from modelconfigs.models import ModelConfig

ID_KEYS = ("run_id", "scenario_id", "pattern_id", "problem_id")
# A tool's definition or a passage may have a key such as "run_id" of its own.
_FOREIGN = ("tool_definitions", "retrieved_passages", "expected", "user_feedback")


@dataclass(frozen=True)
class Given:
    """The ids in a prompt."""

    runs: frozenset[str] = frozenset()
    scenarios: frozenset[str] = frozenset()
    patterns: frozenset[str] = frozenset()
    problems: frozenset[str] = frozenset()

    @classmethod
    def found_in(cls, evidence: object) -> Self:
        found: dict[str, set[str]] = {key: set() for key in ID_KEYS}
        pending: list[Any] = [evidence]
        while pending:
            value = pending.pop()
            if isinstance(value, list):
                pending += value
            elif isinstance(value, dict):
                pending += (item for key, item in value.items() if key not in _FOREIGN)
                for key in found.keys() & value.keys():
                    found[key].add(value[key])
        return cls(*(frozenset(found[key]) for key in ID_KEYS))


@dataclass(frozen=True)
class Prompt:
    # The name of its template in templates/analysis/prompts.
    step: str
    evidence: dict[str, Any]
    has_times: bool = False

    @cached_property
    def messages(self) -> list[dict[str, str]]:
        # The evidence is a message of its own, and all JSON: nothing in it can pass for our words.
        instructions = _instructions(self.step, settings.ANALYSIS_LANGUAGE, self.has_times)
        return [
            {"role": "system", "content": instructions},
            {"role": "user", "content": as_json(self.evidence)},
        ]

    @cached_property
    def given(self) -> Given:
        return Given.found_in(self.evidence)

    @property
    def characters(self) -> int:
        return sum(len(message["content"]) for message in self.messages)

    @cached_property
    def tokens(self) -> int:
        return estimated_tokens(self.messages)

    def fingerprint(self, config: ModelConfig) -> str:
        asked = [config.url, config.model, config.extra_body, self.messages]
        return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()


def as_json(evidence: object) -> str:
    return json.dumps(evidence, ensure_ascii=False, separators=(",", ":"))


def tokens_of(evidence: object) -> int:
    return estimated_tokens([{"content": as_json(evidence)}]) + 1


def prompt_room(config: ModelConfig) -> int:
    # The last quarter is kept for a repair request, which repeats the faulty answer.
    return config.prompt_tokens * 3 // 4


def first_that_fits(prompts: Iterable[Prompt], tokens: int) -> Prompt:
    """Or the last, if none does."""
    for prompt in prompts:
        if prompt.tokens <= tokens:
            break
    return prompt


@cache
def _instructions(step: str, language: str, has_times: bool) -> str:
    context = {"language": language, "has_times": has_times}
    return render_to_string(f"analysis/prompts/{step}.txt", context).strip()
