"""A page of a campaign's runs. Paged by run number, so that its cost does not grow with them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext as _

from campaigns.models import Campaign, Run, Turn
from campaigns.reporting.report import Report
from campaigns.vocabulary import Critical, RunStatus
from config.text import as_id, shorten, storable

PAGE_SIZE = 25
# Past this, a scenario or pattern is chosen from its table.
MENU_SIZE = 100
FILTERS = ("run_status", "critical", "scenario", "pattern", "variant", "case", "find")


@dataclass(frozen=True)
class RunPage:
    runs: list[Run]
    has_previous: bool
    has_next: bool


def run_page(campaign: Campaign, query: Mapping[str, object]) -> RunPage:
    wanted = {
        key: storable(str(query.get(key, ""))).strip() for key in (*FILTERS, "after", "before")
    }
    runs = campaign.runs.select_related("scenario").defer("checks")
    if wanted["run_status"]:
        runs = runs.filter(status=wanted["run_status"])
    if wanted["critical"]:
        runs = runs.filter(critical=wanted["critical"])
    if wanted["scenario"]:
        runs = runs.filter(scenario_id=as_id(wanted["scenario"]) or 0)
    if wanted["pattern"]:
        runs = runs.filter(pattern_id=wanted["pattern"])
    if wanted["variant"]:
        runs = runs.filter(variant=wanted["variant"])
    if wanted["case"]:
        runs = runs.filter(case_name=wanted["case"])
    if text := wanted["find"]:
        named = (
            Q(case_name__icontains=text)
            | Q(source_id=text)
            | Q(pk=as_id(text.removeprefix("#")) or 0)
        )
        said = Turn.objects.filter(
            Q(user__icontains=text) | Q(reply__icontains=text), run=OuterRef("pk")
        )
        runs = runs.filter(named | Q(reason__icontains=text) | Q(Exists(said)))

    if before := as_id(wanted["before"]):
        found = list(runs.filter(number__lt=before).order_by("-number")[: PAGE_SIZE + 1])
        return RunPage(found[:PAGE_SIZE][::-1], len(found) > PAGE_SIZE, has_next=True)
    after = as_id(wanted["after"]) or 0
    found = list(runs.filter(number__gt=after).order_by("number")[: PAGE_SIZE + 1])
    return RunPage(found[:PAGE_SIZE], after > 0, len(found) > PAGE_SIZE)


def filter_menus(report: Report, query: Mapping[str, object]) -> list[dict[str, Any]]:
    menus: dict[str, tuple[str, list[tuple[str, Any]]]] = {
        "run_status": (_("Any result"), list(RunStatus.choices)),
        "critical": (
            _("Critical or not"),
            [c for c in Critical.choices if report["critical"][c[0]]],
        ),
        "scenario": (_("Any scenario"), [(s["id"], s["name"]) for s in report["scenarios"]]),
        "pattern": (_("Any pattern"), [(p["id"], p["label"]) for p in report["patterns"]]),
        "variant": (_("Any variant"), [(v["name"], v["name"]) for v in report["variants"]]),
        "case": (_("Any case"), [(str(query["case"]), query["case"])] if query.get("case") else []),
    }
    return [
        {
            "key": key,
            "any": any_label,
            "chosen": query.get(key),
            "choices": [
                (value, shorten(str(label), 60))
                for index, (value, label) in enumerate(choices)
                if index < MENU_SIZE or value == query.get(key)
            ],
        }
        for key, (any_label, choices) in menus.items()
        if choices
    ]
