"""Importing cases into the library, with a question wherever the file leaves a doubt."""

import hashlib
from pathlib import PurePath
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django_htmx.http import HttpResponseClientRedirect

from campaigns.forms.library import LibraryUploadForm
from campaigns.ingest.advice import Advice, advice_of
from campaigns.ingest.options import Extent
from campaigns.library.additions import Delivery, refuse_code, scenarios_from_yaml
from campaigns.library.case_table import CaseTable
from campaigns.library.list_cells import ListCells
from campaigns.models import LibraryScenario
from config.accounts.roles import Role, requires
from config.lib.errors import Refusal
from config.lib.http import bound_form, fragment_target


@requires(Role.ENGINEER)
def upload(request: HttpRequest, scenario_id: int | None = None) -> HttpResponse:
    """The file stays in its field while questions are asked, and is sent again with the answers."""
    scenario = get_object_or_404(LibraryScenario, pk=scenario_id) if scenario_id else None
    form, doubts = bound_form(LibraryUploadForm, request), dict[str, Any]()
    if form.is_valid() and not (doubts := _import(request, form.cleaned_data, scenario)):
        url = scenario.get_absolute_url() if scenario else reverse("scenarios")
        return HttpResponseClientRedirect(url) if fragment_target(request) else redirect(url)
    template = f"campaigns/library/import.html{'#doubts' if fragment_target(request) else ''}"
    return render(request, template, {"form": form, "scenario": scenario, **doubts})


def _import(
    request: HttpRequest, data: dict[str, Any], scenario: LibraryScenario | None
) -> dict[str, Any]:
    """Returns what the user must see first, or nothing once the cases are stored."""
    given, file, path = request.POST, data["file"].file, PurePath(data["file"].name)
    sheets = given.getlist("sheets") if given.get("sheets_of") == path.name else []
    extent = Extent(sheets=sheets, header_row=data["header_row"], last_row=data["last_row"])
    table = CaseTable(extent, ListCells(set(given.getlist("split")) if "lists" in given else None))
    shown: dict[str, Any] = {"table": table, "filename": path.name}
    try:
        if path.suffix.lower() in (".yaml", ".yml", ".json"):
            specs = scenarios_from_yaml(file)
        else:
            specs = table.scenarios(file, default_scenario=scenario.name if scenario else path.stem)
        refuse_code(case for spec in specs for case in spec.cases)
    except Refusal as refusal:
        return shown | {"error": advice_of(refusal).for_page()}

    # An answer counts only for the question that it was given to.
    lists = _digest(table.lists.found)
    if table.lists.found and given.get("lists") != lists:
        return shown | {"lists": lists}
    with transaction.atomic():
        delivery = Delivery.of(specs)
        changes = _digest([(case.pk, case.spec) for case in delivery.changed])
        choice = given.get("changed") if given.get("changes") == changes else None
        if delivery.changed and choice not in ("replace", "keep"):
            return shown | {"lists": lists, "changes": changes, "delivery": delivery}
        delivery.store(replace=choice == "replace")
    _tell(request, delivery, table.notes, replaced=choice == "replace")
    return {}


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _tell(request: HttpRequest, delivery: Delivery, notes: list[Advice], *, replaced: bool) -> None:
    counts = {
        "names": ", ".join(scenario.name for scenario, _spec in delivery.scenarios[:10]),
        "new": len(delivery.new),
        "replaced": len(delivery.changed) * replaced,
        "kept": delivery.unchanged + len(delivery.changed) * (not replaced),
    }
    text = _("Cases in %(names)s: %(new)d new, %(replaced)d replaced, %(kept)d left as they were.")
    messages.success(request, text % counts)
    for note in notes:
        messages.warning(request, note.text)
    cases = (case for _scenario, spec in delivery.scenarios for case in spec.cases)
    if unchecked := sum(not case.placed_checks() for case in cases):
        text = ngettext(
            "%d case has no check, so its runs will be unscored.",
            "%d cases have no check, so their runs will be unscored.",
            unchecked,
        )
        messages.warning(request, text % unchecked)
