from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from campaigns.forms.library import ScenarioForm
from campaigns.library import additions
from campaigns.models import LibraryCase, LibraryScenario
from campaigns.specs.scenario import CaseSpec
from config.accounts.roles import Role, requires
from config.lib.http import bound_form, download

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
        return redirect(additions.copy_scenario(scenario))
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
    text = additions.scenarios_as_yaml(scenarios)
    return download(request, iter([text]), filename=filename, content_type="application/yaml")


@require_POST
def delete_case(request: HttpRequest, scenario_id: int, case_id: int) -> HttpResponse:
    scenario = get_object_or_404(LibraryScenario, pk=scenario_id)
    if case := scenario.cases.filter(pk=case_id).first():
        messages.success(request, _("“%s” was deleted. Past runs of it stay.") % case.name)
        case.delete()
    return redirect(scenario)
