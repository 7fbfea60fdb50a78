from pathlib import PurePath

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from campaigns.forms.library import LibraryUploadForm, ScenarioForm
from campaigns.library import shelving
from campaigns.library.case_table import cases_from_table
from campaigns.models import LibraryCase, LibraryScenario
from campaigns.specs.scenario import CaseSpec, ScenarioSpec
from config.accounts.roles import Role, requires
from config.errors import Refusal
from config.http import bound_form, download
from config.text import shorten

PAGE_SIZE = 50


@require_safe
def scenario_list(request: HttpRequest) -> HttpResponse:
    active = Count("cases", filter=Q(cases__state=LibraryCase.State.ACTIVE))
    scenarios = LibraryScenario.objects.filter(archived="archived" in request.GET)
    pages = Paginator(scenarios.annotate(case_count=active).order_by("name"), PAGE_SIZE)
    return render(
        request, "campaigns/library/list.html", {"page": pages.get_page(request.GET.get("page"))}
    )


@require_safe
def detail(request: HttpRequest, scenario_id: int) -> HttpResponse:
    scenario = get_object_or_404(LibraryScenario, pk=scenario_id)
    archived = Q(state=LibraryCase.State.ARCHIVED)
    cases = scenario.cases.filter(archived if "archived" in request.GET else ~archived)
    page = Paginator(cases.order_by("-state", "pk"), PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [(case, CaseSpec.parse(case.as_data())) for case in page]
    return render(
        request,
        "campaigns/library/scenario.html",
        {"scenario": scenario, "page": page, "rows": rows},
    )


@requires(Role.ENGINEER)
def edit(request: HttpRequest, scenario_id: int | None = None) -> HttpResponse:
    scenario = get_object_or_404(LibraryScenario, pk=scenario_id) if scenario_id else None
    form = bound_form(ScenarioForm, request, instance=scenario)
    if form.is_valid():
        return redirect(form.save())
    return render(
        request, "campaigns/library/edit_scenario.html", {"form": form, "scenario": scenario}
    )


@require_POST
def act(request: HttpRequest, scenario_id: int, action: str) -> HttpResponse:
    scenario = get_object_or_404(LibraryScenario, pk=scenario_id)
    if action == "copy":
        return redirect(shelving.copy_scenario(scenario))
    if action not in ("archive", "restore"):
        raise Http404
    scenario.archived = action == "archive"
    scenario.save(update_fields=["archived"])
    return redirect(scenario)


@require_safe
def export(request: HttpRequest, scenario_id: int | None = None) -> HttpResponseBase:
    scenarios = list(LibraryScenario.objects.filter(archived=False))
    if scenario_id:
        scenarios = [get_object_or_404(LibraryScenario, pk=scenario_id)]
    filename = f"{scenarios[0].name if scenario_id else 'scenarios'}.yaml"
    text = shelving.scenarios_as_yaml(scenarios)
    return download(request, iter([text]), filename=filename, content_type="application/yaml")


@requires(Role.ENGINEER)
def upload(request: HttpRequest, scenario_id: int | None = None) -> HttpResponse:
    scenario = get_object_or_404(LibraryScenario, pk=scenario_id) if scenario_id else None
    form = bound_form(LibraryUploadForm, request)
    if form.is_valid():
        file = form.cleaned_data["file"]
        path = PurePath(file.name)
        try:
            if path.suffix.lower() in (".yaml", ".yml", ".json"):
                found, ignored = shelving.scenarios_from_yaml(file.file), list[str]()
            else:
                found, ignored = cases_from_table(
                    file.file, default_scenario=scenario.name if scenario else path.stem
                )
        except Refusal as refusal:
            form.add_error("file", _("Nothing was imported. %s") % refusal)
        else:
            _add_and_tell(request, found, ignored)
            return redirect(scenario or "scenarios")
    return render(request, "campaigns/library/import.html", {"form": form, "scenario": scenario})


def _add_and_tell(request: HttpRequest, found: list[ScenarioSpec], ignored: list[str]) -> None:
    added, cases = (
        shelving.add_scenarios(found),
        [case for scenario in found for case in scenario.cases],
    )
    counts = {"cases": added, "names": ", ".join(scenario.name for scenario in found[:10])}
    messages.success(request, _("Added %(cases)d new cases to: %(names)s.") % counts)
    if added < len(cases):
        messages.info(request, _("%d cases were there already.") % (len(cases) - added))
    if ignored:
        messages.warning(
            request,
            _("These columns or sheets were not read: %s.") % shorten(", ".join(ignored), 300),
        )
    if unchecked := sum(not case.placed_checks() for case in cases):
        messages.warning(
            request, _("%d cases have no check, and will pass on any answer.") % unchecked
        )
