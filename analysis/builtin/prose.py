"""The rule-based verdict and narratives."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from analysis.inputs.facts import Facts, failures
from analysis.inputs.signals import Signals
from analysis.schema import Finding
from campaigns.reporting.gates import critical_faults, scored_share, warnings_of
from campaigns.reporting.phrases import shift_text
from campaigns.reporting.ranking import worst_first
from campaigns.reporting.schema import Figures, ScenarioFigures, Shift, VariantFigures
from campaigns.reporting.standing import standing
from config.templatetags.formats import interval, milliseconds, percent

NAMED_SHIFTS = 3


def overall(facts: Facts, first_problem: Finding | None, signals: Signals | None) -> str:
    """A line each for the verdict, the figures, the changes, the causes and what was not read."""
    report, summary = facts.report, facts.report["summary"]
    figures = [pass_rate(summary), *warnings_of(report), _variants(report["variants"])]
    changes = _shifts(facts, report["shifts"]) or [_stability(summary), _outages(summary)]
    sentences = []
    if len(facts.scenarios) > 1 and report["patterns"]:
        worst = worst_first(facts.scenarios)[0]
        sentences.append(
            _("“%(name)s” has the most failures: %(failures)d, at a pass rate of %(rate)s.")
            % {
                "name": worst["name"],
                "failures": failures(worst),
                "rate": _rate(worst),
            }
        )
    if facts.dismissed:
        sentences.append(_("The figures include the runs of problems that were dismissed."))
    if first_problem and first_problem["affected_runs"]:
        sentences.append(
            ngettext(
                "Start with “%(label)s”: %(count)d of the %(failures)d failure.",
                "Start with “%(label)s”: %(count)d of the %(failures)d failures.",
                failures(summary),
            )
            % {
                "label": first_problem["title"],
                "count": first_problem["affected_runs"],
                "failures": failures(summary),
            }
        )
    lines = (
        [standing(report)],
        critical_faults(report["critical"]),
        figures,
        changes,
        sentences,
        [_unread(summary), _signals(signals)],
    )
    return "\n".join(filter(None, map(paragraph, lines)))


def _signals(signals: Signals | None) -> str:
    if signals is None:
        return ""
    if found := [(signal["label"], signal["count"]) for signal in signals.entries()]:
        return _("Signals, which are hints and not failures: %s.") % counted(found)
    return _("Rules found no signal in the conversations, which does not show that they are right.")


def narrative(facts: Facts, scenario: ScenarioFigures) -> str:
    own = [shift for shift in facts.shifts_in(scenario["id"]) if shift["scenario_id"]]
    sentences = [pass_rate(scenario), *_shifts(facts, own)]
    if entries := facts.patterns_in(scenario["id"]):
        found = [
            (facts.patterns[entry["pattern_id"]]["label"], entry["count"]) for entry in entries
        ]
        sentences.append(_("The main failures: %s.") % counted(found))
    elif scenario["scored"] and not failures(scenario):
        sentences.append(_("No failure was found."))
    if (latency := scenario["latency_ms"])["p50"] is not None:
        shown = {"p50": milliseconds(latency["p50"]), "p95": milliseconds(latency["p95"])}
        sentences.append(_("Latency is %(p50)s at p50 and %(p95)s at p95.") % shown)
    return paragraph(sentences)


def _unread(summary: Figures) -> str:
    sentence = ngettext(
        "Nobody has read the %(failed)d failed conversation for this report: rules "
        "count it, and cannot tell how serious it is.",
        "Nobody has read the %(failed)d failed conversations for this report: rules "
        "count them, and cannot tell how serious they are.",
        summary["failed"],
    )
    return sentence % summary if summary["failed"] else ""


def _rate(figures: Figures) -> str:
    share = scored_share(figures)
    return percent(figures["pass_rate"]) + (_(" (%s)") % share if share else "")


def _variants(variants: list[VariantFigures]) -> str:
    ranked = sorted((v for v in variants if v["scored"]), key=lambda v: -(v["pass_rate"] or 0))
    rates = [f"{v['name']} {_rate(v)}" for v in ranked[:6]]
    return (
        _("That pools several variants, whose own pass rates are: %s.") % _joined(rates)
        if rates
        else ""
    )


def _shifts(facts: Facts, shifts: list[Shift]) -> list[str]:
    return [
        pgettext("sentence", "%s.") % shift_text(facts.report, s) for s in shifts[:NAMED_SHIFTS]
    ]


def _outages(figures: Figures) -> str:
    shown = {"errored": figures["errored"], "rate": percent(figures["availability"])}
    return (
        ngettext(
            "%(errored)d run got no answer, so availability is %(rate)s.",
            "%(errored)d runs got no answer, so availability is %(rate)s.",
            figures["errored"],
        )
        % shown
        if figures["errored"]
        else ""
    )


def pass_rate(figures: Figures) -> str:
    if figures["pass_rate"] is None:
        return (
            ngettext(
                "The %(runs)d run has no verdict, so there is no pass rate.",
                "None of the %(runs)d runs has a verdict, so there is no pass rate.",
                figures["runs"],
            )
            % figures
        )
    shown = {"rate": _rate(figures), "range": interval(figures["pass_rate_ci"])}
    sentences = [
        ngettext(
            "%(passed)d of %(scored)d run passed: %(rate)s (interval %(range)s).",
            "%(passed)d of %(scored)d runs passed: %(rate)s (interval %(range)s).",
            figures["scored"],
        )
        % (figures | shown)
    ]
    if (figures["unscored"] or figures["cancelled"]) and not scored_share(figures):
        left_out = _(
            "Runs that are not counted: %(unscored)d unscored and %(cancelled)d cancelled."
        )
        sentences.append(left_out % figures)
    return paragraph(sentences)


def _stability(figures: Figures) -> str:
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
