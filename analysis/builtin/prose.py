"""The rule-based verdict and narratives."""

from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from analysis.facts import Facts, failures
from analysis.problems import THIN_RUNS
from campaigns.reporting.phrases import shift_text
from campaigns.reporting.report import worst_first
from config.templatetags.formats import interval, milliseconds, percent

# The pass rates that the verdict calls good, and close to good.
GOOD_RATE, FAIR_RATE = 0.95, 0.8
# With fewer of the runs scored than this, the pass rate may mislead.
SCORED_SHARE = 0.8
# A scenario with this many runs, and half of them failing, is broken whatever the total says.
BROKEN_RUNS = 5
NAMED_SHIFTS = 3


def overall(facts: Facts, first_problem: dict[str, Any] | None) -> str:
    report, summary = facts.report, facts.report["summary"]
    sentences = [_verdict(facts), pass_rate(summary), _variants(report["variants"])]
    sentences += _shifts(facts, report["shifts"])
    if not report["shifts"]:
        sentences += [_stability(summary), _outages(summary)]
    if len(facts.scenarios) > 1 and report["patterns"]:
        worst = worst_first(facts.scenarios)[0]
        sentences.append(
            _("“%(name)s” has the most failures: %(failures)d, at a pass rate of %(rate)s.")
            % {
                "name": worst["name"],
                "failures": failures(worst),
                "rate": percent(worst["pass_rate"]),
            }
        )
    if first_problem and first_problem["affected_runs"]:
        sentences.append(
            _("Start with “%(label)s”: %(count)d of the %(failures)d failures.")
            % {
                "label": first_problem["title"],
                "count": first_problem["affected_runs"],
                "failures": failures(summary),
            }
        )
    return paragraph(sentences)


def narrative(facts: Facts, scenario: dict[str, Any]) -> str:
    own = [shift for shift in facts.shifts_in(scenario["id"]) if shift["scenario_id"]]
    sentences = [pass_rate(scenario), *_shifts(facts, own)]
    if entries := facts.patterns_in(scenario["id"]):
        found = [
            (facts.patterns[entry["pattern_id"]]["label"], entry["count"]) for entry in entries
        ]
        sentences.append(_("The main failures: %s.") % counted(found))
    elif scenario["scored"]:
        sentences.append(_("No failure was found."))
    if scenario["latency_ms"]["p50"] is not None:
        shown = {key: milliseconds(value) for key, value in scenario["latency_ms"].items()}
        sentences.append(_("Latency is %(p50)s at p50 and %(p95)s at p95.") % shown)
    return paragraph(sentences)


def is_broken(scenario: dict[str, Any]) -> bool:
    return bool(scenario["scored"] >= BROKEN_RUNS and scenario["pass_rate"] <= 0.5)


def _verdict(facts: Facts) -> str:
    summary = facts.report["summary"]
    if summary["pass_rate"] is None:
        return ""
    low, high = summary["pass_rate_ci"]
    if any(pattern["harmful"] for pattern in facts.report["patterns"]):
        return _("The agent is not good enough yet: it had failures that can harm users.")
    if summary["scored"] < SCORED_SHARE * (summary["runs"] - summary["cancelled"]):
        return _("Too many runs have no verdict for a firm conclusion.")
    if facts.report["variants"]:
        return ""  # One verdict cannot do justice to several agents.
    if high < FAIR_RATE:
        return _("The agent is not good enough yet.")
    if summary["scored"] < THIN_RUNS:
        return _("There are too few runs for a firm verdict.")
    if summary["pass_rate"] < FAIR_RATE:
        return _("The agent fails often, and needs work.")
    if broken := next(filter(is_broken, facts.scenarios), None):
        return _("The agent mostly works, but “%s” does not.") % broken["name"]
    if summary["pass_rate"] < GOOD_RATE or facts.report["shifts"]:
        return _("The agent mostly works, but has faults to mend.")
    if low < GOOD_RATE:
        return _("The agent looks good, though more cases are needed to be sure.")
    return _("The agent does well on these cases.")


def _variants(variants: list[dict[str, Any]]) -> str:
    ranked = sorted((v for v in variants if v["scored"]), key=lambda v: -v["pass_rate"])
    rates = [f"{v['name']} {percent(v['pass_rate'])}" for v in ranked[:6]]
    return (
        _("That pools several variants, whose own pass rates are: %s.") % _joined(rates)
        if rates
        else ""
    )


def _shifts(facts: Facts, shifts: list[dict[str, Any]]) -> list[str]:
    return [
        pgettext("sentence", "%s.") % shift_text(facts.report, s) for s in shifts[:NAMED_SHIFTS]
    ]


def _outages(figures: dict[str, Any]) -> str:
    shown = {"errored": figures["errored"], "rate": percent(figures["availability"])}
    return (
        _("%(errored)d runs got no answer, so availability is %(rate)s.") % shown
        if figures["errored"]
        else ""
    )


def pass_rate(figures: dict[str, Any]) -> str:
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
    return paragraph(sentences)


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


def counted(items: list[tuple[str, int]], most: int = 3) -> str:
    named = [_("“%(name)s” (%(count)d)") % {"name": n, "count": count} for n, count in items[:most]]
    return _joined(named)


def _joined(items: list[str]) -> str:
    return pgettext("between list items", ", ").join(items)


def paragraph(sentences: list[str]) -> str:
    # Chinese puts no space after a full stop.
    return "".join(s if s.endswith("。") else f"{s} " for s in sentences if s).strip()
