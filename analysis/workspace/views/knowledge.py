"""The knowledge browser, and the health of everything that an answer depends on."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from analysis.workspace.knowledge.entries import KINDS
from analysis.workspace.knowledge.installation import add_example, source_faults
from analysis.workspace.knowledge.library import Library, rebuild
from analysis.workspace.runners.registry import runners
from analysis.workspace.views.shared import highlighted
from config.accounts.roles import Role, requires
from config.lib.http import fragment_target


def browse(request: HttpRequest, entry_id: str = "") -> HttpResponse:
    library = Library()
    if entry_id and entry_id not in library.entries:
        raise Http404
    text, kind, domain = (request.GET.get(key, "") for key in ("q", "kind", "domain"))
    found = (
        library.search(text[:1000])
        if text.strip()
        else sorted(library.entries.values(), key=lambda entry: list(KINDS).index(entry.kind))
    )
    found = [e for e in found if kind in ("", e.kind) and domain in ("", str(e.spec.domain))]
    shown = library.entries[entry_id] if entry_id else next(iter(found), None)
    context = {
        "found": found,
        "shown": shown,
        "sql": highlighted(shown.spec.sql) if shown and shown.kind == "metric" else "",
        "base": shown and library.base(shown.base),
        "kinds": KINDS,
        "domains": sorted({str(e.spec.domain) for e in library.entries.values() if e.spec.domain}),
    }
    return render(
        request,
        f"workspace/knowledge.html{'#entries' if fragment_target(request) else ''}",
        context,
    )


def status(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        rebuild()
        return redirect("workspace-status")
    bases = Library().bases
    context = {
        "bases": [(base, source_faults(base.folder, base.source)) for base in bases.values()],
        "runners": runners(),
        "has_example": "example" in bases,
    }
    return render(request, "workspace/status.html", context)


@requires(Role.ADMINISTRATOR)
@require_POST
def example(request: HttpRequest) -> HttpResponse:
    add_example()
    return redirect("entry", "example/metric/conversion")
