"""The analyst that needs no model: the same report, written by rules from the computed facts."""

from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext

from analysis.facts import Facts, in_turns, load_examples
from analysis.outcome import Outcome
from campaigns.vocabulary import FailureKind
from config.templatetags.formats import interval, milliseconds, percent
from config.text import one_line, shorten

MAX_PROBLEMS = 8
# The share of all scored runs that a problem must touch for each severity.
HIGH_SHARE, MEDIUM_SHARE = 0.05, 0.02
# The pass rates that the verdict calls good, and close to good.
GOOD_RATE, FAIR_RATE = 0.95, 0.8
THIN_RUNS = 30

ADVICE = {
    FailureKind.MISSING_CALL: gettext_lazy(
        "See whether the agent wrongly declined or stopped early. State in its prompt when this "
        "tool must be called, and have it check every request off before it closes."
    ),
    FailureKind.UNEXPECTED_CALL: gettext_lazy(
        "Check the policy's conditions inside the tool and refuse the call when they do not hold, "
        "so that a user's insistence cannot talk the agent into it."
    ),
    FailureKind.WRONG_ARGUMENT: gettext_lazy(
        "Say in the tool's description how this argument is chosen, with an example, and have the "
        "agent check it against the user's request and the looked-up data before calling."
    ),
    FailureKind.REJECTED_CALL: gettext_lazy(
        "Have the tool's error say how to correct the call, and have the agent work the arguments "
        "out again, with a tool for any arithmetic, before it retries."
    ),
    FailureKind.HANDOFF: gettext_lazy(
        "Narrow the rule for handing over: the agent should first do the parts that it may do, and "
        "offer the alternatives that the policy allows."
    ),
    FailureKind.STEP_LIMIT: gettext_lazy(
        "Look for repeated searches and confirmations. Offer a tool that does the look-ups in one "
        "call, and stop retrying after the same error twice."
    ),
    FailureKind.MISSING_ANSWER: gettext_lazy(
        "Have the agent state the figure or fact that the user asked for in its reply, and compute "
        "it with a tool."
    ),
    FailureKind.WRONG_ANSWER: gettext_lazy(
        "Read the cited conversations, write the rule that they break into the prompt or knowledge "
        "base with a right example, and run these cases again."
    ),
    FailureKind.BAD_FORMAT: gettext_lazy(
        "Use the model's structured output, or validate the reply and ask again before sending it."
    ),
    FailureKind.SLOW: gettext_lazy(
        "Time the retrieval, the tools and the model in the cited runs, and cache or "
        "parallelise the slowest."
    ),
    FailureKind.ERROR: gettext_lazy(
        "This is a service fault, and no prompt will mend it. Check the agent's gateway and "
        "upstream "
        "logs at the times of the cited runs, then its timeouts and capacity."
    ),
    FailureKind.UNEXPLAINED: gettext_lazy(
        "Have the evaluation record a reason for each failure, so that they can be grouped. Until "
        "then, start with the cited conversations."
    ),
}


def analyse(facts: Facts) -> Outcome:
    patterns = facts.report["patterns"][:MAX_PROBLEMS]
    problems = [_problem(facts, pattern) for pattern in patterns]
    return Outcome(
        overall=_overall(facts),
        problems=problems,
        narratives={scenario["id"]: _narrative(facts, scenario) for scenario in facts.scenarios},
        suggestions=list(enumerate(_suggestions(facts, patterns), 1)),
    )


def _overall(facts: Facts) -> str:
    summary, patterns = facts.report["summary"], facts.report["patterns"]
    sentences = [_verdict(summary), _pass_rate(summary), _stability(summary), _service(summary)]
    if len(facts.scenarios) > 1 and patterns:
        worst = facts.scenarios[0]
        sentences.append(
            _("“%(name)s” has the most failures: %(failures)d, at a pass rate of %(rate)s.")
            % {
                "name": worst["name"],
                "failures": _failures(worst),
                "rate": percent(worst["pass_rate"]),
            }
        )
    if patterns:
        sentences.append(
            _("Start with “%(label)s”: %(count)d of the %(failures)d failures.")
            % {**patterns[0], "failures": _failures(summary)}
        )
    return _paragraph(sentences)


def _verdict(summary: dict[str, Any]) -> str:
    if summary["pass_rate"] is None:
        return ""
    low, high = summary["pass_rate_ci"]
    if high < FAIR_RATE:
        return _("The agent is not good enough yet.")
    if low >= GOOD_RATE:
        return _("The agent does well on these cases.")
    if summary["scored"] < THIN_RUNS:
        return _("There are too few runs for a firm verdict.")
    if summary["pass_rate"] >= GOOD_RATE:
        return _("The agent looks good, though more cases are needed to be sure.")
    if summary["pass_rate"] >= FAIR_RATE:
        return _("The agent mostly works, but has faults to mend.")
    return _("The agent fails often, and needs work.")


def _pass_rate(figures: dict[str, Any]) -> str:
    if figures["pass_rate"] is None:
        return _("None of the %(runs)d runs has a verdict, so there is no pass rate.") % figures
    shown = {"rate": percent(figures["pass_rate"]), "range": interval(figures["pass_rate_ci"])}
    sentences = [
        _("%(passed)d of %(scored)d runs passed: %(rate)s (interval %(range)s).")
        % (figures | shown)
    ]
    if figures["unscored"] or figures["cancelled"]:
        left_out = _("%(unscored)d unscored and %(cancelled)d cancelled runs are not counted.")
        sentences.append(left_out % figures)
    return _paragraph(sentences)


def _stability(figures: dict[str, Any]) -> str:
    k = len(figures["pass_k"])
    if k < 2 or figures["pass_k"]["1"] - figures["pass_k"][str(k)] < 0.1:
        return ""
    return _(
        "Results vary between repeats: the chance that a case passes %(k)d times out of %(k)d"
        " is %(rate)s."
    ) % {
        "k": k,
        "rate": percent(figures["pass_k"][str(k)]),
    }


def _service(figures: dict[str, Any]) -> str:
    sentences = []
    if figures["errored"]:
        sentences.append(
            _("%(errored)d runs got no answer, so availability is %(rate)s.")
            % {"errored": figures["errored"], "rate": percent(figures["availability"])}
        )
    if figures["latency_ms"]["p50"] is not None:
        shown = {key: milliseconds(value) for key, value in figures["latency_ms"].items()}
        sentences.append(_("Latency is %(p50)s at p50 and %(p95)s at p95.") % shown)
    return _paragraph(sentences)


def _narrative(facts: Facts, scenario: dict[str, Any]) -> str:
    sentences = [_pass_rate(scenario), _stability(scenario), _service(scenario)]
    if entries := facts.patterns_in(scenario["id"]):
        counted = [
            (facts.patterns[entry["pattern_id"]]["label"], entry["count"]) for entry in entries
        ]
        sentences.append(_("The main failures: %s.") % _counted(counted))
    elif scenario["scored"]:
        sentences.append(_("No failure was found."))
    return _paragraph(sentences)


def _problem(facts: Facts, pattern: dict[str, Any]) -> dict[str, Any]:
    places = sorted(
        (
            (scenario_id, entry)
            for scenario_id in pattern["scenario_ids"]
            for entry in facts.patterns_in(scenario_id)
            if entry["pattern_id"] == pattern["id"]
        ),
        key=lambda place: -place[1]["count"],
    )
    run_ids = in_turns([entry["run_ids"] for _scenario, entry in places])
    example = load_examples(run_ids[:1])[run_ids[0]]
    sentences = [
        _("%(count)d runs in %(cases)d cases, %(share)s of all failures.")
        % {**pattern, "share": percent(pattern["share"])}
    ]
    if len(places) > 1:
        counted = [(facts.scenario_names[key], entry["count"]) for key, entry in places]
        sentences.append(_("Mostly in %s.") % _counted(counted))
    reason = one_line(example.run.reason.partition("\n")[0]).removeprefix(pattern["label"])
    if example.run.failure_label and (detail := reason.lstrip(":： ")):
        named = {"run": run_ids[0], "detail": shorten(detail, 220)}
        sentences.append(_("For example, in run #%(run)s: %(detail)s") % named)

    turn = next((t for t in example.run.turns.all() if t.number == example.failing_turn), None)
    # Where calls went wrong the reply is beside the point, and the example above says more.
    quoted = (
        turn.reply[:120].strip() if turn and turn.reply and not example.run.failure_label else ""
    )
    share = pattern["count"] / facts.report["summary"]["scored"]
    return {
        "severity": "high" if share >= HIGH_SHARE else "medium" if share >= MEDIUM_SHARE else "low",
        "title": pattern["label"],
        "description": _paragraph(sentences),
        "scenario_ids": [scenario_id for scenario_id, _entry in places],
        "evidence_run_ids": run_ids,
        "quotes": [{"run_id": run_ids[0], "text": quoted, "turn": example.failing_turn}]
        if quoted
        else [],
        "pattern_ids": [pattern["id"]],
        "affected_runs": pattern["count"],
    }


def _suggestions(facts: Facts, patterns: list[dict[str, Any]]) -> list[str]:
    """One for each kind of failure, since one change tends to mend all its patterns."""
    by_kind: dict[str, list[dict[str, Any]]] = {}
    for pattern in patterns:
        by_kind.setdefault(pattern["kind"], []).append(pattern)
    suggestions = [
        _("%(patterns)s: %(advice)s")
        % {
            "patterns": _counted([(p["label"], p["count"]) for p in alike], most=MAX_PROBLEMS),
            "advice": ADVICE[FailureKind(kind)],
        }
        for kind, alike in sorted(by_kind.items(), key=lambda i: -sum(p["count"] for p in i[1]))
    ]
    summary = facts.report["summary"]
    if summary["unscored"]:
        suggestions.append(
            _("Get verdicts for the %(unscored)d unscored runs: they may hide failures.") % summary
        )
    if not patterns and summary["scored"]:
        suggestions.append(_("Add harder and more varied cases: these ones find no fault."))
    return suggestions


def _failures(figures: dict[str, Any]) -> int:
    return int(figures["failed"] + figures["errored"])


def _counted(items: list[tuple[str, int]], most: int = 3) -> str:
    named = [_("“%(name)s” (%(count)d)") % {"name": n, "count": count} for n, count in items[:most]]
    return pgettext("between list items", ", ").join(named)


def _paragraph(sentences: list[str]) -> str:
    # Chinese puts no space after a full stop.
    return "".join(s if s.endswith("。") else f"{s} " for s in sentences if s).strip()
