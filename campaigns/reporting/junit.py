"""JUnit XML for CI servers: a suite for each scenario, and a test for each run."""

from collections import Counter
from collections.abc import Iterator
from html import escape
from typing import Any

from campaigns.models import Campaign, Run
from campaigns.models.run import in_batches
from campaigns.reporting.report import report_of
from config.text import one_line, printable, shorten

ELEMENTS = {"failed": "failure", "errored": "error", "unscored": "skipped", "cancelled": "skipped"}
SHOWN = ("number", "case_name", "source_id", "variant", "latency_ms", "status", "reason")


def as_junit(campaign: Campaign) -> Iterator[str]:
    report = report_of(campaign)
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield f"<testsuites {_totals(campaign.name, report['summary'])}>\n"
    for scenario in report["scenarios"]:
        yield f"<testsuite {_totals(scenario['name'], scenario)}>\n"
        seen: Counter[str] = Counter()
        for batch in in_batches(Run.objects.filter(scenario_id=scenario["id"]).only(*SHOWN)):
            yield "".join(_test(run, scenario["name"], seen) for run in batch)
        yield "</testsuite>\n"
    yield "</testsuites>\n"


def _totals(name: str, figures: dict[str, Any]) -> str:
    return _attributes(
        name=name,
        tests=figures["runs"],
        failures=figures["failed"],
        errors=figures["errored"],
        skipped=figures["unscored"] + figures["cancelled"],
    )


def _test(run: Run, scenario: str, seen: Counter[str]) -> str:
    name = " ".join(filter(None, [run.case_name or run.source_id or "run", run.variant]))
    # CI servers follow a test by its name, and merge tests that share one.
    seen[name] += 1
    name += f" #{seen[name]}" if seen[name] > 1 else ""
    opening = _attributes(classname=scenario, name=name, time=f"{(run.latency_ms or 0) / 1000:.3f}")
    if not (element := ELEMENTS.get(run.status)):
        return f"<testcase {opening}/>\n"
    message = _attributes(message=shorten(one_line(run.reason), 300) or run.status)
    detail = escape(printable(f"{run.reason}\n{run.get_absolute_url()}"))
    return f"<testcase {opening}><{element} {message}>{detail}</{element}></testcase>\n"


def _attributes(**values: object) -> str:
    return " ".join(f'{key}="{escape(printable(str(value)))}"' for key, value in values.items())
