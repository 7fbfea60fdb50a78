import asyncio

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from campaigns.forms.target import KIND_LABELS, TargetForm
from campaigns.models import Target
from campaigns.specs.target import TargetSpec
from config.accounts.roles import Role, requires
from config.errors import Refusal
from config.http import bound_form
from config.text import storable


@require_safe
def target_list(request: HttpRequest) -> HttpResponse:
    targets = [(target, KIND_LABELS[target.spec["kind"]]) for target in Target.objects.all()]
    return render(
        request, "campaigns/targets/list.html", {"targets": targets, "kinds": KIND_LABELS}
    )


def _form(request: HttpRequest, target_id: int | None) -> TargetForm:
    target = Target() if target_id is None else get_object_or_404(Target, pk=target_id)
    kind = target.spec["kind"] if target.pk else request.GET.get("kind", "openai")
    if kind not in KIND_LABELS:
        raise Http404
    return bound_form(TargetForm, request, target=target, kind=kind)


@requires(Role.ENGINEER)
def edit(request: HttpRequest, target_id: int | None = None) -> HttpResponse:
    form = _form(request, target_id)
    if form.is_valid():
        form.target.save()
        messages.success(request, _("Saved."))
        return redirect(form.target)
    context = {"form": form, "target": form.target, "kind_label": KIND_LABELS[form.kind]}
    return render(request, "campaigns/targets/edit.html", context)


@require_POST
def try_it(request: HttpRequest, target_id: int | None = None) -> HttpResponse:
    """With what the form holds now, saved or not."""
    from campaigns.running.targets.calling import Caller  # Slow to import.
    from campaigns.running.targets.protocol import OurFault, TargetFailure

    form = _form(request, target_id)
    form.fields["name"].required = False
    if not form.is_valid():
        faults = [f"{field.label}: {field.errors[0]}" for field in form if field.errors]
        return render(request, "campaigns/targets/edit.html#trial", {"failure": " ".join(faults)})
    target = form.target
    history = [{"role": "user", "content": storable(request.POST.get("message", ""))}]

    async def ask(caller: Caller) -> object:
        async with caller:
            return await caller.ask(caller.new_conversation(), history)

    try:
        context = {
            "answer": asyncio.run(ask(Caller(TargetSpec.parse(target.spec), target.sealed_key)))
        }
    except (TargetFailure, OurFault, Refusal) as failure:
        context = {"failure": str(failure)}
    return render(request, "campaigns/targets/edit.html#trial", context)


@requires(Role.ENGINEER)
def delete(request: HttpRequest, target_id: int) -> HttpResponse:
    target = get_object_or_404(Target, pk=target_id)
    if request.method != "POST":
        context = {"doomed": target, "consequence": _("Its campaigns and their results stay.")}
        return render(request, "campaigns/delete.html", context)
    target.delete()
    return redirect("targets")
