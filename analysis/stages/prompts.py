"""The evidence of each stage, cut down until it fits the model."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping
from typing import Any

from analysis.calls.prompt import Prompt, first_that_fits
from analysis.diagnosis.counting import Counted
from analysis.inputs.examples import Example
from analysis.inputs.facts import Facts, failures
from analysis.inputs.transcripts import Json, brief, ever_shorter, with_shared_first, without_empty
from analysis.schema import Finding
from analysis.stages.plan import Plan
from analysis.stages.selection import MOST_PATTERNS
from analysis.stages.verification import Draft
from campaigns.reporting.gates import critical_faults, warnings_of
from campaigns.reporting.phrases import clock, is_worse
from campaigns.reporting.schema import ScenarioFigures, Shift, VariantFigures
from campaigns.reporting.standing import standing
from config.lib.text import middle_cut, shorten

NAME_LENGTH = 80
MOST_PROBLEMS = 16
GLIMPSE_CHARACTERS = 200


def scenario_prompt(plan: Plan, scenario: ScenarioFigures, tokens: int) -> Prompt:
    """As many whole conversations as fit. Only where none does is one cut."""
    failed = plan.unexplained[scenario["id"]]
    # Patterns and problems may take half of the room.
    for most in (MOST_PATTERNS, 12, 3):
        if _scenario_prompt(plan, scenario, [], failed, most).tokens <= tokens // 2:
            break

    def with_these(shown: list[Json]) -> Prompt:
        return _scenario_prompt(plan, scenario, shown, failed, most)

    shown: list[Json] = []
    for example in failed[: 2 * plan.most_conversations]:
        entry = _with_pattern(next(ever_shorter(example)), example, plan)
        if len(shown) < plan.most_conversations and with_these([*shown, entry]).tokens <= tokens:
            shown.append(entry)
    if shown or not failed:
        return with_these(shown)
    cut = (with_these([_with_pattern(e, failed[0], plan)]) for e in ever_shorter(failed[0]))
    return first_that_fits(cut, tokens)


def bare_scenario_prompt(plan: Plan, scenario: ScenarioFigures) -> Prompt:
    """With no text of any conversation: there is no telling which passage a filter minded."""
    return _scenario_prompt(plan, scenario, [], [], 3, diagnoses=0)


def _scenario_prompt(
    plan: Plan,
    scenario: ScenarioFigures,
    conversations: list[Json],
    failed: list[Example],
    most: int,
    diagnoses: int = 3,
) -> Prompt:
    facts, key = plan.facts, scenario["id"]
    patterns = [] if plan.diagnosed.has_causes else facts.patterns_in(key)
    counts = {p["pattern_id"]: p["count"] for p in patterns[:most]}
    problems = [p for p in plan.diagnosed.problems if p.by_scenario[key]]
    problems = sorted(problems, key=lambda p: -p.by_scenario[key])[: min(most, MOST_PROBLEMS)]
    optional = {
        "campaign_pass_rate": _rounded(facts.report["summary"]["pass_rate"]),
        "shifts": [_shift(plan, shift, counts, problems) for shift in facts.shifts_in(key)],
        "dismissed_problems": _dismissed(plan),
        "problems": [_counted(plan, p, min(diagnoses, most // 3), scenario) for p in problems],
        "patterns": [_pattern(facts, p, count, failures(scenario)) for p, count in counts.items()],
        "patterns_left_out": len(patterns) - len(counts),
        "further_examples": _glimpses(plan, failed, conversations, most),
    }
    evidence = with_shared_first(
        "failed_conversations", conversations, **_scenario(scenario), **without_empty(optional)
    )
    return Prompt("scenario", evidence, facts.has_times)


def _glimpses(plan: Plan, failed: list[Example], shown: list[Json], most: int) -> list[Json]:
    """A few lines of each pattern that has no conversation."""
    ids, found = {entry["run_id"] for entry in shown}, []
    seen = {e.run.pattern_id for e in failed if e.id in ids}
    for example in (e for e in failed if e.id not in ids):
        if (
            example.run.pattern_id not in seen
            or example.run.pattern_id in plan.facts.mixed_patterns
        ):
            seen.add(example.run.pattern_id)
            found.append(example)
    characters = GLIMPSE_CHARACTERS if most == MOST_PATTERNS else GLIMPSE_CHARACTERS // 3
    return [_with_pattern(brief(e, characters), e, plan) for e in found[:most] if most > 3]


def _with_pattern(entry: Json, example: Example, plan: Plan) -> Json:
    run, found = example.run, plan.diagnosed.diagnoses.get(example.id)
    return entry | without_empty(
        {
            "status": run.status,
            "pattern_id": None if plan.diagnosed.has_causes else run.pattern_id,
            "diagnosis": found and found.cause,
        }
    )


def overall_prompts(plan: Plan, drafts: dict[str, Draft], *, quotes: bool) -> Iterator[Prompt]:
    """Ever smaller: first shorter drafts, then fewer scenarios, the healthiest going first."""
    facts, diagnosed = plan.facts, plan.diagnosed
    patterns = [p for p in facts.patterns.values() if p["id"] not in facts.dismissed_patterns]
    patterns = [] if diagnosed.has_causes else patterns
    rules = Counter(filter(None, (e.system_prompt for e in plan.examples.values()))).most_common(1)

    def with_first(count: int, characters: int, problems: int, rules_room: int = 0) -> Prompt:
        shown, rest = facts.scenarios[:count], facts.scenarios[count:]
        counted = diagnosed.problems[: 4 * problems]
        has_quotes = quotes and characters >= 600
        evidence = {
            "system_prompt": middle_cut(rules[0][0], rules_room) if rules and quotes else "",
            "campaign": shorten(facts.report["campaign"]["name"], NAME_LENGTH),
            "pass_goal": facts.report["pass_goal"],
            "standing": standing(facts.report),
            "warnings": [*critical_faults(facts.report["critical"]), *warnings_of(facts.report)],
            "figures": _figures(facts.report["summary"]),
            "variants": [_named(variant) for variant in facts.report["variants"][:10]],
            "problems": [_counted(plan, problem, 3 * has_quotes) for problem in counted],
            "patterns": [
                _pattern(facts, p["id"], p["count"], failures(facts.report["summary"]))
                | without_empty({"variants": p["variants"]})
                for p in patterns[: characters // 15]
            ],
            "signals": [
                {"signal": signal["label"], "runs": signal["count"]}
                for signal in (diagnosed.signals.entries() if diagnosed.signals else ())
            ],
            "shifts": [
                _shift(plan, shift, [p["id"] for p in patterns], counted)
                for shift in facts.report["shifts"][: characters // 40]
            ],
            "scenarios": [
                {
                    **_scenario(scenario, brief=characters < 600),
                    "narrative": shorten(drafts[scenario["id"]].narrative, characters),
                    "problems": [
                        _drafted(problem, characters, quotes=has_quotes)
                        for problem in drafts[scenario["id"]].problems[:problems]
                    ],
                }
                for scenario in shown
            ],
            "dismissed_problems": _dismissed(plan),
            "left_out": rest and {"scenarios": len(rest), "failures": sum(map(failures, rest))},
        }
        return Prompt("overall", without_empty(evidence), facts.has_times)

    count = len(facts.scenarios)
    yield with_first(count, characters=600, problems=4, rules_room=200_000)
    yield with_first(count, characters=600, problems=4, rules_room=3000)
    yield with_first(count, characters=250, problems=3)
    while count:
        yield with_first(count, characters=120, problems=2)
        count = count * 9 // 10


def _counted(
    plan: Plan, problem: Counted, diagnoses: int, scenario: ScenarioFigures | None = None
) -> Json:
    """In one scenario, or in the whole campaign."""
    finding, read = problem.finding, plan.diagnosed.diagnoses
    count = problem.by_scenario[scenario["id"]] if scenario else len(problem.run_ids)
    run_ids = [
        key
        for key in dict.fromkeys([*finding["evidence_run_ids"], *problem.run_ids[:200]])
        if key in plan.examples
        and (scenario is None or scenario["id"] == str(plan.examples[key].run.scenario_id))
    ]
    run_ids = [key for key in run_ids if key in read] or run_ids
    entry: Json = {
        "problem_id": problem.id,
        "title": finding["title"],
        "description": finding["description"] if diagnoses else "",
        "blamed_on": finding.get("fault"),
        "critical": any(plan.facts.patterns[key]["harmful"] for key in finding["pattern_ids"]),
        "read_as_harmful": finding.get("harmful"),
        "runs": count,
    }
    if rate := finding.get("rate"):
        entry |= (
            {} if scenario else {"runs": None, "share_of_conversations": _rounded(rate["value"])}
        )
    elif estimate := finding.get("estimate"):
        entry |= {"runs": None if scenario else estimate["runs"], "runs_are_estimated": True}
    elif not problem.claim.observed:
        among = failures(scenario or plan.facts.report["summary"])
        entry["share_of_failures"] = _rounded(count / among)
    entry["variants"] = None if scenario else plan.variants_of(problem)
    entry["evidence"] = [
        without_empty({"run_id": key, **_diagnosis(plan, key)} if diagnoses else {"run_id": key})
        for key in run_ids[: diagnoses or 1]
    ]
    return without_empty(entry)


def _diagnosis(plan: Plan, run_id: str) -> Json:
    if found := plan.diagnosed.diagnoses.get(run_id):
        return {"diagnosis": found.cause, "quote": found.quote}
    return {"reason": shorten(plan.examples[run_id].run.reason, GLIMPSE_CHARACTERS)}


def _dismissed(plan: Plan) -> list[Json]:
    notes = {problem.title: problem.note for problem in plan.facts.dismissed}
    known = filter(None, (problem.claim.problem for problem in plan.diagnosed.dismissed))
    notes |= {problem.title: problem.review_note for problem in known}
    return [
        without_empty({"title": shorten(title, 100), "why": shorten(note, 200)})
        for title, note in list(notes.items())[:20]
    ]


def _drafted(problem: Finding, characters: int, *, quotes: bool) -> Json:
    quoted = {quote["run_id"]: quote["text"] for quote in problem["quotes"] if quotes}
    return without_empty(
        {
            "problem_id": problem.get("id"),
            "blamed_on": problem.get("fault"),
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


def _scenario(scenario: ScenarioFigures, *, brief: bool = False) -> Json:
    return {"scenario_id": scenario["id"], **_named(scenario, brief=brief)}


def _named(group: VariantFigures, *, brief: bool = False) -> Json:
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


def _figures(figures: Mapping[str, Any]) -> Json:
    """The report's own figures, rounded as its pages round them."""

    always = ("runs", "cases", "passed", "failed", "errored", "pass_rate", "pass_rate_ci")
    optional = {key: _rounded(figures[key]) for key in ("unscored", "cancelled", "latency_ms")}
    optional["pass_k"] = _rounded(figures["pass_k"]) if len(figures["pass_k"]) > 1 else None
    return {key: _rounded(figures[key]) for key in (*always, "availability")} | without_empty(
        optional
    )


def _pattern(facts: Facts, pattern_id: str, count: int, among: int) -> Json:
    pattern = facts.patterns[pattern_id]
    entry = {"pattern_id": pattern_id, "label": pattern["label"], "count": count}
    return (
        entry
        | {"share_of_failures": _rounded(count / among)}
        | without_empty({"critical": pattern["harmful"]})
    )


def _shift(
    plan: Plan, shift: Shift, shown_patterns: Container[str], problems: list[Counted]
) -> Json:
    facts = plan.facts
    within = [
        {"problem_id": problem.id, "runs_in_this_period": count}
        for problem in problems
        if (count := plan.runs_within(problem, shift))
    ]
    return {
        "metric": "median_latency_ms" if shift["metric"] == "latency" else shift["metric"],
        "in": shorten(
            facts.scenario_names.get(shift["scenario_id"] or "", "all scenarios"), NAME_LENGTH
        ),
        "from": "about " * shift["gradual"] + clock(facts.report, shift["at"]),
        "until": clock(facts.report, shift["until"]) if shift["until"] else "the end",
        "before": _rounded(shift["before"]),
        "after": _rounded(shift["after"]),
    } | without_empty(
        {
            "grew": [{"pattern_id": key} for key in shift["pattern_ids"] if key in shown_patterns],
            "problems": within,
            "gradual": shift["gradual"],
            "improvement": not is_worse(shift),
        }
    )
