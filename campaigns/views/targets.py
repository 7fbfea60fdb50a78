from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST, require_safe

from campaigns.execution.control import pass_key_on
from campaigns.forms.target import KIND_LABELS, TargetForm, TrialForm
from campaigns.models import Target
from campaigns.specs.target import CODE_KINDS, TargetSpec
from config.accounts.roles import Role, has_role, requires
from config.lib.http import bound_form
from config.lib.text import storable


@require_safe
def target_list(request: HttpRequest) -> HttpResponse:
    targets = [(t, KIND_LABELS[t.spec["kind"]], "folder" in t.spec) for t in Target.objects.all()]
    may_name_code = has_role(request.user, Role.ADMINISTRATOR)
    kinds = {k: label for k, label in KIND_LABELS.items() if may_name_code or k not in CODE_KINDS}
    return render(request, "campaigns/targets/list.html", {"targets": targets, "kinds": kinds})


def _form(form_class: type[TargetForm], request: HttpRequest, target_id: int | None) -> TargetForm:
    target = Target() if target_id is None else get_object_or_404(Target, pk=target_id)
    kind = target.spec["kind"] if target.pk else request.GET.get("kind", "openai")
    if kind not in KIND_LABELS:
        raise Http404
    may_name_code = has_role(request.user, Role.ADMINISTRATOR)
    has_code = kind in CODE_KINDS or (target.pk and TargetSpec.parse(target.spec).names_code)
    if has_code and not may_name_code:
        raise PermissionDenied
    return bound_form(form_class, request, target=target, kind=kind, may_name_code=may_name_code)


@requires(Role.ENGINEER)
def edit(request: HttpRequest, target_id: int | None = None) -> HttpResponse:
    form = _form(TargetForm, request, target_id)
    if form.is_valid():
        with transaction.atomic():
            form.target.save()
            reached = pass_key_on(form.target) if form.has_new_key else 0
        messages.success(request, _("Saved."))
        if reached:
            told = ngettext(
                "%d unfinished campaign takes the new key when it is resumed.",
                "%d unfinished campaigns take the new key when they are resumed.",
                reached,
            )
            messages.info(request, told % reached)
        return redirect(form.target)
    context = {"form": form, "target": form.target, "kind_label": KIND_LABELS[form.kind]}
    return render(request, "campaigns/targets/edit.html", context)


@require_POST
def try_it(request: HttpRequest, target_id: int | None = None) -> HttpResponse:
    """With what the form holds now, saved or not."""
    from campaigns.targets.trial import Trial, try_target  # Slow to import.

    form, message = _form(TrialForm, request, target_id), storable(request.POST.get("message", ""))
    faults = [f"{field.label}: {field.errors[0]}" for field in form if field.errors]
    faults += map(str, form.non_field_errors())
    if not message.strip():
        faults.append(f"{_('Message')}: {_('This is required.')}")
    trial = Trial(failure=" ".join(faults)) if faults else try_target(form.target, message)
    return render(request, "campaigns/targets/edit.html#trial", {"trial": trial})


@requires(Role.ENGINEER)
def delete(request: HttpRequest, target_id: int) -> HttpResponse:
    target = get_object_or_404(Target, pk=target_id)
    if request.method != "POST":
        context = {"doomed": target, "consequence": _("Its campaigns and their results stay.")}
        return render(request, "campaigns/delete.html", context)
    target.delete()
    return redirect("targets")
