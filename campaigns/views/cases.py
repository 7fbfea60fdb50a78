from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from campaigns.forms.library import DraftRequestForm, ProposalForm, ProposalFormSet
from campaigns.library import additions
from campaigns.library.case_editor import OFFERED_KINDS, CaseEditor, in_editor_words
from campaigns.library.drafts import draft_cases
from campaigns.models import LibraryCase, LibraryScenario
from campaigns.specs.base import SpecFault
from config.accounts.roles import Role, requires
from config.forms.versions import CHANGED_MEANWHILE, version_of
from config.lib.errors import Refusal
from config.lib.http import bound_form, fragment_target

STATES = {"archive": LibraryCase.State.ARCHIVED, "restore": LibraryCase.State.ACTIVE}


def edit(request: HttpRequest, scenario_id: int, case_id: int | None = None) -> HttpResponse:
    scenario = get_object_or_404(LibraryScenario, pk=scenario_id)
    case = (
        get_object_or_404(scenario.cases, pk=case_id) if case_id else LibraryCase(scenario=scenario)
    )
    error, stored = None, version_of(case.as_data()) if case.pk else ""
    version = request.POST.get("version") or stored
    if request.method != "POST":
        editor = CaseEditor.of(case.as_data()) if case.pk else CaseEditor()
    else:
        editor, action = CaseEditor.posted(request.POST), request.POST.get("action", "")
        editor.apply(action)
        if action == "save" and version != stored:
            error, version = str(CHANGED_MEANWHILE), stored
        elif action == "save" and not (error := _save(case, editor)):
            url = scenario.get_absolute_url()
            return HttpResponseClientRedirect(url) if fragment_target(request) else redirect(url)
    context = {
        "scenario": scenario,
        "case": case,
        "editor": editor,
        "kinds": OFFERED_KINDS,
        "error": error,
        "version": version,
    }
    return render(
        request,
        f"campaigns/library/case.html{'#editor' if fragment_target(request) else ''}",
        context,
    )


def _save(case: LibraryCase, editor: CaseEditor) -> str | None:
    """Returns what is wrong, if anything is."""
    try:
        spec = editor.spec()
        stored = additions.stored_spec(spec)
    except SpecFault as fault:
        return in_editor_words(fault)
    except Refusal as refusal:
        return str(refusal)
    if case.scenario.cases.filter(name=spec.name).exclude(pk=case.pk).exists():
        return _("This name is taken.")
    case.name, case.spec = spec.name, stored
    if case.state == LibraryCase.State.DRAFT:
        case.state = LibraryCase.State.ACTIVE
    case.save()
    return None


@require_POST
def act(request: HttpRequest, scenario_id: int, case_id: int, action: str) -> HttpResponse:
    case = get_object_or_404(LibraryCase, scenario_id=scenario_id, pk=case_id)
    if action == "copy":
        return redirect(additions.copy_case(case))
    if action not in STATES:
        raise Http404
    case.state = STATES[action]
    case.save(update_fields=["state"])
    return redirect(case.scenario)


@requires(Role.ENGINEER)
def draft(request: HttpRequest, scenario_id: int) -> HttpResponse:
    scenario = get_object_or_404(LibraryScenario, pk=scenario_id)
    form, proposals = bound_form(DraftRequestForm, request), None
    if form.is_valid():
        try:
            drafted = draft_cases(scenario, **form.cleaned_data)
            proposals = ProposalFormSet(
                initial=[ProposalForm.initial_for(case) for case in drafted]
            )
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    context = {"scenario": scenario, "form": form, "proposals": proposals}
    return render(request, "campaigns/library/draft.html", context)


@require_POST
def accept_drafts(request: HttpRequest, scenario_id: int) -> HttpResponse:
    scenario, proposals = (
        get_object_or_404(LibraryScenario, pk=scenario_id),
        ProposalFormSet(request.POST),
    )
    if not proposals.is_valid() or "redraw" in request.POST:
        return render(
            request, "campaigns/library/draft.html", {"scenario": scenario, "proposals": proposals}
        )
    added = additions.add_cases(
        scenario, [data["case"] for data in proposals.cleaned_data if "case" in data]
    )
    messages.success(
        request,
        ngettext(
            "Added %(cases)d new case to: %(names)s.",
            "Added %(cases)d new cases to: %(names)s.",
            len(added),
        )
        % {"cases": len(added), "names": scenario.name},
    )
    return redirect(scenario)
