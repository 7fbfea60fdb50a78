"""The list of conversations, and the dialogue."""

from functools import partial
from typing import Any

from django.contrib import messages
from django.db import connection
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from analysis.report import finding_of
from analysis.workspace import event_stream, events, turn_job
from analysis.workspace.answers import citations
from analysis.workspace.answers.basis import Basis
from analysis.workspace.knowledge.library import Library
from analysis.workspace.knowledge.parameters import fill
from analysis.workspace.models import Conversation, Exchange
from analysis.workspace.runners.registry import runners_for
from analysis.workspace.subject import subject_of
from analysis.workspace.views.artifacts import panel
from analysis.workspace.views.shared import own_conversation, posted_parameters
from campaigns.models import Campaign
from config.lib.errors import Refusal
from config.lib.http import fragment_target
from config.lib.text import as_id, one_line, shorten, storable

LISTED = 200
FRAGMENTS = ("conversations", "dialogue", "artifacts")
PROBLEM_KEYS = ("title", "description", "scenario_ids", "pattern_ids", "evidence_run_ids")


def page(request: HttpRequest, conversation_id: int | None = None) -> HttpResponse:
    conversation = own_conversation(request, conversation_id) if conversation_id else None
    library, target = Library(), fragment_target(request)
    wanted = [target] if target in FRAGMENTS else FRAGMENTS
    context: dict[str, Any] = {"conversation": conversation}
    if target not in FRAGMENTS:
        context |= _composer(request, conversation)
    if "conversations" in wanted:
        context["listed"] = _listed(request)
    if conversation and "dialogue" in wanted:
        context |= _dialogue(conversation, library)
    if conversation and "artifacts" in wanted:
        context |= panel(request, conversation, library)
    return render(request, f"workspace/{target if target in FRAGMENTS else 'page'}.html", context)


def _composer(request: HttpRequest, conversation: Conversation | None) -> dict[str, Any]:
    """After a refusal, it holds what was posted. A runner that is gone stays chosen."""
    last = conversation.exchanges.last() if conversation else None
    runners = runners_for(request.user)
    chosen = request.POST.get("runner") or (last.runner if last else runners[0].name)
    return {
        "runners": runners,
        "chosen": chosen,
        "chosen_is_gone": chosen not in [runner.name for runner in runners],
        "draft": request.POST.get("question", ""),
        "subject": conversation and subject_of(conversation),
    }


def _listed(request: HttpRequest) -> Any:
    found = Conversation.objects.filter(owner=request.user.pk, archived="archived" in request.GET)
    if text := storable(request.GET.get("q", "").strip()):
        found = found.filter(Q(title__icontains=text) | Q(exchanges__question__icontains=text))
    return found.distinct()[:LISTED]


def _dialogue(conversation: Conversation, library: Library) -> dict[str, Any]:
    exchanges, seq = list(conversation.exchanges.all()), None
    if exchanges and exchanges[-1].ended_at is None:
        # The text and the seq come from one read, so that the stream goes on from exactly here.
        so_far = list(exchanges[-1].events.values_list("data", flat=True))
        exchanges[-1].parts, seq = events.folded(so_far), so_far[-1]["seq"]
    as_html = partial(citations.as_html, conversation=conversation, library=library)
    for exchange in exchanges:
        for part in exchange.parts:
            is_growing = exchange.ended_at is None and part is exchange.parts[-1]
            if part["type"] == "text" and not is_growing:
                part["html"] = as_html(
                    part["text"], unmatched=exchange.parts[-1].get("unmatched", ())
                )
            elif part["type"] == "final":
                part["line"] = Basis(**part.get("basis", {})).line(exchange.runner)
    last: Exchange | None = exchanges[-1] if exchanges else None
    form = last.parts[-1].get("form") if last and last.parts else None
    return {"exchanges": exchanges, "seq": seq, "last": last, "form": form and _form(form, library)}


def _form(stored: events.Json, library: Library) -> dict[str, Any] | None:
    try:
        entry = library.entry(stored["metric"], "metric")
        base = library.base(entry.base)
        parameters = fill(entry.spec, base.source, stored["values"])
    except Refusal:  # The knowledge base has changed since.
        return None
    return {"entry": entry, "base": base, "parameters": parameters}


@require_POST
def ask(request: HttpRequest, conversation_id: int | None = None) -> HttpResponse:
    """A suggestion or a retry is `offered`, and goes with the runner that the composer shows."""
    question = request.POST.get("offered") or request.POST.get("question", "")
    runner, parameters = request.POST.get("runner", ""), posted_parameters(request)
    if conversation_id:
        conversation = own_conversation(request, conversation_id)
    else:
        conversation = Conversation.objects.create(owner_id=request.user.pk or 0)
    failed = conversation.exchanges.last()
    if failed and (failed.state, failed.question, failed.runner) == ("failed", question, runner):
        parameters = parameters or failed.parameters
    try:
        turn_job.ask(conversation, question, runner, parameters)
    except Refusal as refusal:
        messages.error(request, str(refusal))
        if not conversation_id:
            conversation.delete()
        return page(request, conversation_id)
    return redirect(conversation)


@require_POST
def follow_up(request: HttpRequest, campaign_id: int) -> HttpResponse:
    campaign, problem = get_object_or_404(Campaign, pk=campaign_id), None
    if problem_id := request.POST.get("problem"):
        try:
            found = finding_of(campaign, problem_id)
        except Refusal:
            raise Http404 from None
        problem = {key: found.get(key) for key in PROBLEM_KEYS}
    title = shorten(found["title"] if problem else campaign.name, 200)
    return redirect(
        Conversation.objects.create(
            owner_id=request.user.pk or 0, campaign=campaign, problem=problem, title=title
        )
    )


@require_POST
def change(request: HttpRequest, conversation_id: int) -> HttpResponse:
    conversation = own_conversation(request, conversation_id)
    row = Conversation.objects.filter(pk=conversation.pk)
    match request.POST.get("action"):
        case "stop":
            turn_job.stop(conversation)
        case "allow" | "refuse" as action:
            turn_job.answer_permission(
                conversation, request.POST.get("request_id", ""), allowed=action == "allow"
            )
        case "delete":
            turn_job.delete(conversation)
            return redirect("workspace")
        case "pin":
            row.update(pinned=not conversation.pinned)
        case "archive":
            row.update(archived=not conversation.archived)
        case "rename" if title := one_line(storable(request.POST.get("title", ""))):
            row.update(title=shorten(title, 200))
    return HttpResponse(status=204) if fragment_target(request) else redirect(conversation)


def stream(request: HttpRequest, conversation_id: int) -> StreamingHttpResponse:
    conversation = own_conversation(request, conversation_id)
    seq = as_id(request.headers.get("Last-Event-ID") or request.GET.get("after")) or 0
    connection.close()  # Or each open stream would hold one.
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(
        event_stream.stream(conversation.pk, seq), content_type="text/event-stream", headers=headers
    )
