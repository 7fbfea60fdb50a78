"""The panel beside the dialogue: one artifact, where it came from, and what can be made of it."""

from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from analysis.workspace.answers import citations
from analysis.workspace.answers.cells import shown_table
from analysis.workspace.knowledge.library import Library
from analysis.workspace.knowledge.parameters import fill
from analysis.workspace.models import Artifact, Conversation
from analysis.workspace.runners.catalogue import standard_chart
from analysis.workspace.tools import Toolbox
from analysis.workspace.views.shared import highlighted, own_conversation, posted_parameters
from config.lib.errors import Refusal
from config.lib.http import download, fragment_target
from config.lib.text import as_id, csv_text, markdown_text

PAGE_ROWS = 50
Kind = Artifact.Kind


def panel(
    request: HttpRequest, conversation: Conversation, library: Library, shown_id: int | None = None
) -> dict[str, Any]:
    made = conversation.artifacts.all()
    shown_id = shown_id or as_id(request.GET.get("artifact"))
    shown = get_object_or_404(made, pk=shown_id) if shown_id else made.last()
    if shown is None:
        return {}
    lineage = shown.lineage()
    entries = dict.fromkeys(artifact.entry for artifact in [shown, *lineage])
    context: dict[str, Any] = {
        "made": made.defer("content").reverse(),
        "shown": shown,
        "lineage": lineage,
        "entries": [library.entries[key] for key in entries if key in library.entries],
    }
    if shown.kind == Kind.REPORT:
        return context | {
            "report": citations.as_html(
                shown.content["markdown"], conversation, library, shown.content.get("unmatched", ())
            )
        }
    by_kind = {artifact.kind: artifact for artifact in [shown, *lineage]}
    query = by_kind[Kind.SQL]
    context |= {"query": query, "sql": highlighted(query.content["sql"])}
    if result := by_kind.get(Kind.RESULT):
        rows = Paginator(result.content["rows"], PAGE_ROWS).get_page(request.GET.get("page"))
        labels, cells = shown_table(result.content, list(rows))
        context |= {"result": result, "rows": rows, "labels": labels.values(), "cells": cells}
    # The metric may be gone, or have other parameters by now. The stored result still shows.
    with suppress(Refusal):
        entry = library.entry(query.entry, "metric")
        context["parameters"] = fill(
            entry.spec, library.base(entry.base).source, query.content["parameters"]
        )
    return context


def _own(request: HttpRequest, conversation_id: int, artifact_id: int) -> Artifact:
    return get_object_or_404(own_conversation(request, conversation_id).artifacts, pk=artifact_id)


@require_POST
def run_again(request: HttpRequest, conversation_id: int, artifact_id: int) -> HttpResponse:
    """With other parameters it is still the standard definition. With edited SQL it is not."""
    query = _own(request, conversation_id, artifact_id)
    if query.kind != Kind.SQL:
        raise Http404
    box = Toolbox(query.conversation)
    try:
        if "sql" in request.POST:
            kept = {key: query.content[key] for key in ("source", "parameters")}
            box.call("run_sql", {**kept, "sql": request.POST["sql"]})
        else:
            given = posted_parameters(request)
            ran = box.call("run_metric", {"id": query.entry, "parameters": given})
            with suppress(Refusal):  # Too many series for a chart is no reason to hide the table.
                if arguments := standard_chart(box.library.entry(query.entry), ran):
                    box.call("make_chart", arguments)
    except Refusal as refusal:
        return _show(request, box, query, str(refusal))
    return _show(request, box, box.made[-1])


@require_POST
def chart(request: HttpRequest, conversation_id: int, artifact_id: int) -> HttpResponse:
    result = _own(request, conversation_id, artifact_id)
    box = Toolbox(result.conversation)
    spec = {key: request.POST.get(key) for key in ("kind", "x", "series")}
    try:
        box.call("make_chart", {**spec, "y": request.POST.getlist("y"), "result_id": result.pk})
    except Refusal as refusal:
        return _show(request, box, result, str(refusal))
    return _show(request, box, box.made[-1])


def _show(request: HttpRequest, box: Toolbox, artifact: Artifact, error: str = "") -> HttpResponse:
    if not fragment_target(request):
        if error:
            messages.error(request, error)
        return redirect(artifact)
    context = panel(request, box.conversation, box.library, artifact.pk)
    context |= {
        "conversation": box.conversation,
        "error": error,
        "edited": error and request.POST.get("sql"),
    }
    response = render(request, "workspace/artifacts.html", context)
    response["HX-Replace-Url"] = artifact.get_absolute_url()
    return response


def export(request: HttpRequest, conversation_id: int, artifact_id: int) -> StreamingHttpResponse:
    artifact = _own(request, conversation_id, artifact_id)
    if artifact.kind == Kind.RESULT:
        rows = [artifact.content["columns"], *artifact.content["rows"]]
        content, extension, kind = "\ufeff" + csv_text(rows), "csv", "text/csv"
    elif artifact.kind == Kind.REPORT:
        site = request.build_absolute_uri("/").rstrip("/")
        body = citations.as_markdown(
            artifact.content["markdown"],
            artifact.conversation,
            Library(),
            site,
            artifact.content.get("unmatched", ()),
        )
        content, extension, kind = (
            f"# {markdown_text(artifact.title)}\n\n{body}\n",
            "md",
            "text/markdown",
        )
    else:
        raise Http404
    return download(
        request, iter([content]), filename=f"{artifact.title}.{extension}", content_type=kind
    )
