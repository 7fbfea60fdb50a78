"""Editing and deleting campaigns, and dismissing an import that failed."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from campaigns.execution.removal import delete_campaign
from campaigns.forms.campaign import DetailsForm
from campaigns.jobs import IMPORT
from campaigns.models import Campaign, Upload
from campaigns.reporting.standing import goal_text
from config.accounts.roles import Role, requires
from config.lib.http import bound_form


@requires(Role.ENGINEER)
def rename(request: HttpRequest, campaign_id: int) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=campaign_id)
    initial = {
        "name": campaign.name,
        "agent": campaign.agent.name,
        "release": campaign.release,
        "pass_goal": goal_text(campaign.pass_goal),
    }
    form = bound_form(DetailsForm, request, initial=initial)
    if form.is_valid():
        form.apply(campaign)
        return redirect(campaign)
    return render(request, "campaigns/rename.html", {"campaign": campaign, "form": form})


@requires(Role.ENGINEER)
def delete(request: HttpRequest, campaign_id: int) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=campaign_id)
    if request.method != "POST":
        consequence = _("Its runs, report and analysis go with it. This cannot be undone.")
        return render(
            request, "campaigns/delete.html", {"doomed": campaign, "consequence": consequence}
        )
    delete_campaign(campaign)
    messages.success(request, _("Deleted “%s”.") % campaign.name)
    return redirect("campaigns")


@require_POST
def dismiss_upload(request: HttpRequest, upload_id: int) -> HttpResponse:
    with transaction.atomic():
        if Upload.objects.filter(pk=upload_id, state=Upload.State.FAILED).delete()[0]:
            IMPORT.cancel(upload_id)
    return redirect("campaigns")
