"""The analyst that needs no model: the same report, written by rules from the computed facts."""

import re

from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from analysis.builtin import prose
from analysis.builtin.advice import ADVICE, FOR_A_DRIFT, FOR_A_SHIFT, FOR_CRITICAL
from analysis.schema import Finding, Quote
from analysis.stages.answers import SEVERITIES
from analysis.stages.facts import Example, Facts, failures, in_turns, load_examples
from analysis.stages.findings import coverage
from analysis.stages.outcome import Outcome
from campaigns.reporting.phrases import is_worse, shift_text
from campaigns.reporting.schema import Counts, Pattern, PatternInScenario, Shift
from campaigns.reporting.standing import BROKEN_RUNS
from campaigns.vocabulary import FailureKind, RunStatus
from config.lib.text import one_line, shorten
from config.templatetags.formats import case_count, percent

MAX_PROBLEMS = 8
CITED_RUNS = 3
# For each severity, the share of all scored runs that a problem must touch, or of one scenario's.
SHARES = {"high": (0.05, 0.4), "medium": (0.02, 0.1)}
# In these, what the agent said plays no part, so a rare one can be called minor unread.
WEIGHED_BY_COUNT = (FailureKind.ERROR, FailureKind.SLOW)


def analyse(facts: Facts) -> Outcome:
    standing = [p for key, p in facts.patterns.items() if key not in facts.dismissed_patterns]
    severities = {pattern["id"]: _severity(facts, pattern) for pattern in standing}
    chosen = sorted(standing, key=lambda p: SEVERITIES.index(severities[p["id"]]))[:MAX_PROBLEMS]
    problems = [_problem(facts, pattern, severities[pattern["id"]]) for pattern in chosen]
    problems += [
        _slowdown(facts, s)
        for s in facts.report["shifts"]
        if s["metric"] == "latency" and is_worse(s)
    ]
    dismissed = {problem.title for problem in facts.dismissed if not problem.patterns}
    problems = [problem for problem in problems if problem["title"] not in dismissed]
    problems.sort(key=lambda problem: SEVERITIES.index(problem["severity"]))
    pattern_of = {run_id: p["pattern_ids"][0] for p in problems for run_id in p["evidence_run_ids"]}
    return Outcome(
        overall=prose.overall(facts, problems[0] if problems else None),
        problems=problems,
        narratives={
            scenario["id"]: prose.narrative(facts, scenario) for scenario in facts.scenarios
        },
        suggestions=list(enumerate(_suggestions(facts, chosen), 1)),
        coverage=coverage(problems, facts, pattern_of),
    )


def _places(facts: Facts, pattern: Pattern) -> list[tuple[str, PatternInScenario]]:
    """The pattern's scenarios, each with its count and examples there, the largest first."""
    places = [
        (scenario_id, entry)
        for scenario_id in pattern["scenario_ids"]
        for entry in facts.breakdown[scenario_id]
        if entry["pattern_id"] == pattern["id"]
    ]
    return sorted(places, key=lambda place: -place[1]["count"])


def _shifts_of(facts: Facts, pattern: Pattern) -> list[Shift]:
    return [s for s in facts.report["shifts"] if pattern["id"] in s["pattern_ids"] and is_worse(s)]


def _severity(facts: Facts, pattern: Pattern) -> str:
    """By what was declared and what was counted. A rare wrong answer may still be the worst."""
    if pattern["harmful"] or _shifts_of(facts, pattern):
        return "high"

    def share(count: int, figures: Counts) -> float:
        return count / (figures["scored"] or figures["runs"])

    overall = share(pattern["count"], facts.report["summary"])
    local = max(
        (
            share(entry["count"], facts.by_id[key])
            for key, entry in _places(facts, pattern)
            if entry["count"] >= BROKEN_RUNS
        ),
        default=0,
    )
    return next(
        (name for name, (of_all, of_one) in SHARES.items() if overall >= of_all or local >= of_one),
        "low" if pattern["kind"] in WEIGHED_BY_COUNT else "medium",
    )


def _problem(facts: Facts, pattern: Pattern, severity: str) -> Finding:
    places = _places(facts, pattern)
    run_ids = in_turns([entry["run_ids"] for _scenario, entry in places])[:CITED_RUNS]
    example = load_examples(run_ids[:1])[run_ids[0]]
    sentences = [
        _("This was declared critical.") if pattern["harmful"] else "",
        ngettext(
            "%(count)d run in %(cases)s, %(share)s of all failures.",
            "%(count)d runs in %(cases)s, %(share)s of all failures.",
            pattern["count"],
        )
        % {**pattern, "cases": case_count(pattern["cases"]), "share": percent(pattern["share"])},
        *(
            _("It grew in this shift. %s.") % shift_text(facts.report, shift)
            for shift in _shifts_of(facts, pattern)[:1]
        ),
    ]
    if len(places) > 3 and len(places) == len(facts.scenarios):
        sentences.append(_("It occurs in every scenario."))
    elif len(places) > 1:
        sentences.append(
            _("Mostly in %s.")
            % prose.counted([(facts.scenario_names[key], e["count"]) for key, e in places])
        )
    if pattern["variants"]:
        sentences.append(
            _("By variant: %s.")
            % prose.counted(sorted(pattern["variants"].items(), key=lambda item: -item[1]))
        )
    reason = one_line(example.run.reason.partition("\n")[0]).removeprefix(pattern["label"])
    if example.run.failure_label and (detail := reason.lstrip(":： ")):
        sentences.append(
            _("For example, in run #%(run)s: %(detail)s")
            % {"run": run_ids[0], "detail": shorten(detail, 220)}
        )
    return {
        "severity": severity,
        "title": pattern["label"],
        "description": prose.paragraph(sentences),
        "scenario_ids": [scenario_id for scenario_id, _entry in places],
        "evidence_run_ids": run_ids,
        "quotes": _quotes(example),
        "pattern_ids": [pattern["id"]],
        "affected_runs": pattern["count"],
    }


def _quotes(example: Example) -> list[Quote]:
    turn = example.run.telling_turn()
    text = one_line(turn.reply or "") if turn else ""
    if not (turn and text) or example.run.status == RunStatus.ERRORED:
        return []
    # Whole sentences where they fit.
    whole = re.match(r".{20,160}(?:[。！？]|[.!?](?= ))", text) if len(text) > 160 else None
    cut = whole[0] if whole else text[:160].strip()
    return [{"run_id": str(example.run.pk), "text": cut, "turn": turn.number}]


def _slowdown(facts: Facts, shift: Shift) -> Finding:
    return {
        "severity": "medium",
        "title": _("Replies became slower"),
        "description": pgettext("sentence", "%s.") % shift_text(facts.report, shift),
        "scenario_ids": [shift["scenario_id"]] if shift["scenario_id"] else [],
        "evidence_run_ids": [],
        "quotes": [],
        "pattern_ids": [],
        "affected_runs": 0,
    }


def _suggestions(facts: Facts, patterns: list[Pattern]) -> list[str]:
    """Critical failures first, then what changed, then one for each kind of failure."""

    def advise(subject: str, advice: object) -> str:
        return _("%(patterns)s: %(advice)s") % {"patterns": subject, "advice": advice}

    def named(alike: list[Pattern]) -> str:
        return prose.counted([(p["label"], p["count"]) for p in alike], most=MAX_PROBLEMS)

    harmful, summary = [p for p in patterns if p["harmful"]], facts.report["summary"]
    suggestions = [advise(named(harmful), FOR_CRITICAL)] if harmful else []
    for shift in [s for s in facts.report["shifts"] if is_worse(s) and not s["until"]][
        : prose.NAMED_SHIFTS
    ]:
        suggestions.append(
            prose.paragraph(
                [
                    pgettext("sentence", "%s.") % shift_text(facts.report, shift),
                    str(FOR_A_DRIFT if shift["gradual"] else FOR_A_SHIFT),
                ]
            )
        )
    by_kind: dict[str, list[Pattern]] = {}
    for pattern in patterns:
        by_kind.setdefault(pattern["kind"], []).append(pattern)
    for kind, alike in sorted(by_kind.items(), key=lambda item: -sum(p["count"] for p in item[1])):
        suggestions.append(advise(named(alike), ADVICE[FailureKind(kind)]))
    if summary["unscored"]:
        suggestions.append(
            ngettext(
                "Get verdicts for the %(unscored)d unscored run: it may hide a failure.",
                "Get verdicts for the %(unscored)d unscored runs: they may hide failures.",
                summary["unscored"],
            )
            % summary
        )
    if summary["scored"] and not failures(summary):
        suggestions.append(_("Add harder and more varied cases: these ones find no fault."))
    return suggestions
