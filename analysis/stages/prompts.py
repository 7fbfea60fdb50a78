"""The evidence of each stage as JSON, cut down until it fits the model."""

import json
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from django.conf import settings
from django.template.loader import render_to_string

from analysis.schema import Finding
from analysis.stages.facts import Example, Facts, failures
from analysis.stages.transcripts import DETAILS, Detail, conversation, glimpse, without_empty
from analysis.stages.verification import Draft, Given
from campaigns.reporting.gates import critical_faults, warnings_of
from campaigns.reporting.phrases import clock, is_worse
from campaigns.reporting.schema import ScenarioFigures, Shift, VariantFigures
from campaigns.reporting.standing import standing
from config.lib.text import shorten
from modelconfigs.gateway.tokens import estimated_tokens
from modelconfigs.models import ModelConfig

# However large the model, more than this adds cost and no insight.
MOST_SCENARIO_TOKENS = 6000
MOST_OVERALL_TOKENS = 20_000
NAME_LENGTH = 80


@dataclass(frozen=True)
class Prompt:
    stage: str
    evidence: dict[str, Any]

    @cached_property
    def messages(self) -> list[dict[str, str]]:
        # The evidence is a message of its own, and all JSON: nothing in it can pass for our words.
        return [
            {"role": "system", "content": _instructions(self.stage, settings.ANALYSIS_LANGUAGE)},
            {
                "role": "user",
                "content": json.dumps(self.evidence, ensure_ascii=False, separators=(",", ":")),
            },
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


@dataclass(frozen=True)
class Question:
    """A prompt, and what to send in its place if the provider will not take it."""

    prompt: Prompt
    after_overflow: Prompt
    after_filter: Prompt


def scenario_question(
    facts: Facts,
    scenario: ScenarioFigures,
    full: list[Example],
    further: list[Example],
    config: ModelConfig,
) -> Question:
    def at(detail: Detail) -> Prompt:
        patterns = facts.patterns_in(scenario["id"])
        shown = {p["pattern_id"]: p["count"] for p in patterns[: detail.patterns]}
        optional = {
            "campaign_pass_rate": _rounded(facts.report["summary"]["pass_rate"]),
            "shifts": [_shift(facts, shift, shown) for shift in facts.shifts_in(scenario["id"])],
            "dismissed_problems": _dismissed(facts),
            "patterns_left_out": len(patterns) - len(shown),
            "further_examples": [
                glimpse(e, detail)
                for e in further
                if e.run.pattern_id in shown and detail.characters
            ],
        }
        evidence = {
            **_scenario(scenario),
            "patterns": [
                _pattern(facts, key, count, failures(scenario)) for key, count in shown.items()
            ],
            "failed_conversations": [conversation(example, detail) for example in full],
            **without_empty(optional),
        }
        return Prompt("scenario", evidence)

    prompt = _first_that_fits(map(at, DETAILS), _budget(config, MOST_SCENARIO_TOKENS))
    smaller = _first_that_fits(map(at, DETAILS), prompt.tokens // 3)
    # There is one retry, and no telling which passage the filter minded.
    return Question(prompt, after_overflow=smaller, after_filter=at(DETAILS[-1]))


def overall_question(facts: Facts, drafts: dict[str, Draft], config: ModelConfig) -> Question:
    budget = _budget(config, MOST_OVERALL_TOKENS)
    prompt = _first_that_fits(_overall_prompts(facts, drafts, quotes=True), budget)
    return Question(
        prompt,
        after_overflow=_first_that_fits(_overall_prompts(facts, drafts), prompt.tokens // 3),
        after_filter=_first_that_fits(_overall_prompts(facts, drafts), prompt.tokens * 2 // 3),
    )


def _overall_prompts(
    facts: Facts, drafts: dict[str, Draft], *, quotes: bool = False
) -> Iterator[Prompt]:
    """Ever smaller: first shorter drafts, then fewer scenarios, the healthiest going first."""

    def with_first(count: int, characters: int, problems: int) -> Prompt:
        shown, rest = facts.scenarios[:count], facts.scenarios[count:]
        patterns = [p for p in facts.patterns.values() if p["id"] not in facts.dismissed_patterns]
        left_out = {
            "scenarios": len(rest),
            "failures": sum(map(failures, rest)),
        }
        evidence = {
            "campaign": shorten(facts.report["campaign"]["name"], NAME_LENGTH),
            "pass_goal": facts.report["pass_goal"],
            "standing": standing(facts.report),
            "warnings": [*critical_faults(facts.report["critical"]), *warnings_of(facts.report)],
            "figures": _figures(facts.report["summary"]),
            "variants": [_named(variant) for variant in facts.report["variants"][:10]],
            "patterns": [
                _pattern(facts, p["id"], p["count"], failures(facts.report["summary"]))
                | without_empty({"variants": p["variants"]})
                for p in patterns[: characters // 15]
            ],
            "shifts": [
                _shift(facts, shift, facts.patterns)
                for shift in facts.report["shifts"][: characters // 40]
            ],
            "scenarios": [
                {
                    **_scenario(scenario, brief=characters < 600),
                    "narrative": shorten(drafts[scenario["id"]].narrative, characters),
                    "problems": [
                        _drafted(problem, characters, quotes=quotes and characters >= 600)
                        for problem in drafts[scenario["id"]].problems[:problems]
                    ],
                }
                for scenario in shown
            ],
            "dismissed_problems": _dismissed(facts),
            "left_out": left_out if rest else None,
        }
        return Prompt("overall", without_empty(evidence))

    count = len(facts.scenarios)
    yield with_first(count, characters=600, problems=4)
    yield with_first(count, characters=250, problems=3)
    while count:
        yield with_first(count, characters=120, problems=2)
        count = count * 9 // 10


def _dismissed(facts: Facts) -> list[dict[str, Any]]:
    return [
        without_empty({"title": shorten(problem.title, 100), "why": shorten(problem.note, 200)})
        for problem in facts.dismissed[:20]
    ]


def _drafted(problem: Finding, characters: int, *, quotes: bool) -> dict[str, Any]:
    quoted = {quote["run_id"]: quote["text"] for quote in problem["quotes"] if quotes}
    return without_empty(
        {
            "severity": problem["severity"],
            "title": shorten(problem["title"], 100),
            "description": shorten(problem["description"], characters),
            "evidence": [
                without_empty({"run_id": run_id, "quote": shorten(quoted.get(run_id, ""), 200)})
                for run_id in problem["evidence_run_ids"]
            ],
            "patterns": [{"pattern_id": pattern_id} for pattern_id in problem["pattern_ids"]],
        }
    )


def _scenario(scenario: ScenarioFigures, *, brief: bool = False) -> dict[str, Any]:
    return {"scenario_id": scenario["id"], **_named(scenario, brief=brief)}


def _named(group: VariantFigures, *, brief: bool = False) -> dict[str, Any]:
    figures = _figures(group)
    if brief:
        figures = {
            key: figures[key]
            for key in ("runs", "failed", "errored", "unscored", "pass_rate")
            if key in figures
        }
    return {"name": shorten(group["name"], NAME_LENGTH), "figures": figures}


def _rounded(value: Any) -> Any:
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items() if item is not None}
    return round(value, 3) if isinstance(value, float) else value


def _figures(figures: Mapping[str, Any]) -> dict[str, Any]:
    """The report's own figures, rounded as its pages round them."""

    always = ("runs", "cases", "passed", "failed", "errored", "pass_rate", "pass_rate_ci")
    optional = {key: _rounded(figures[key]) for key in ("unscored", "cancelled", "latency_ms")}
    optional["pass_k"] = _rounded(figures["pass_k"]) if len(figures["pass_k"]) > 1 else None
    return {key: _rounded(figures[key]) for key in (*always, "availability")} | without_empty(
        optional
    )


def _pattern(facts: Facts, pattern_id: str, count: int, among: int) -> dict[str, Any]:
    pattern = facts.patterns[pattern_id]
    entry = {"pattern_id": pattern_id, "label": pattern["label"], "count": count}
    return (
        entry
        | {"share_of_failures": _rounded(count / among)}
        | without_empty({"critical": pattern["harmful"]})
    )


def _shift(facts: Facts, shift: Shift, shown_patterns: Container[str]) -> dict[str, Any]:
    return {
        "metric": "median_latency_ms" if shift["metric"] == "latency" else shift["metric"],
        "in": shorten(
            facts.scenario_names.get(shift["scenario_id"] or "", "all scenarios"), NAME_LENGTH
        ),
        "from": "about " * shift["gradual"] + clock(facts.report, shift["at"]),
        "until": clock(facts.report, shift["until"]) if shift["until"] else "the end",
        "before": _rounded(shift["before"]),
        "after": _rounded(shift["after"]),
        "grew": [{"pattern_id": key} for key in shift["pattern_ids"] if key in shown_patterns],
    } | without_empty({"gradual": shift["gradual"], "improvement": not is_worse(shift)})


def _budget(config: ModelConfig, most: int) -> int:
    # The last quarter is kept for a repair request, which repeats the faulty answer.
    return min(config.prompt_tokens * 3 // 4, most)


def _first_that_fits(prompts: Iterable[Prompt], tokens: int) -> Prompt:
    """Or the last, if none does."""
    for prompt in prompts:
        if prompt.tokens <= tokens:
            break
    return prompt


@cache
def _instructions(stage: str, language: str) -> str:
    return render_to_string(f"analysis/prompts/{stage}.txt", {"language": language}).strip()
