from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import File, Form, Router, Schema, UploadedFile

from campaigns import schemas
from campaigns.forms import RenameForm
from campaigns.importing.importer import import_file
from campaigns.models import Campaign
from campaigns.removal import delete_campaign
from campaigns.reporting.report import heading, report_of
from campaigns.views.browsing import export
from config.errors import Refusal
from config.http import json_response
from config.text import as_id, storable
from modelconfigs.models import ModelConfig

router = Router(tags=["campaigns"])


class CampaignChanges(Schema):
    name: str | None = None
    # A model's id or name. Null follows the analysis default.
    analysis_model_config_id: str | int | None = None


def campaign_or_404(campaign_id: str) -> Campaign:
    return get_object_or_404(Campaign, pk=as_id(campaign_id) or 0)


@router.get("", response=list[schemas.CampaignHeading], summary="List campaigns, newest first")
def list_campaigns(request: HttpRequest) -> HttpResponse:
    return json_response([heading(campaign) for campaign in Campaign.objects.all()])


@router.post("/import", response={201: schemas.Report}, summary="Import a result file")
def import_results(
    request: HttpRequest,
    file: File[UploadedFile],
    name: Form[str] = "",
    analysis_model_config_id: Form[str] = "",
) -> HttpResponse:
    assert file.file is not None
    campaign = import_file(
        file.file,
        filename=file.name or "",
        name=name,
        analysis_model=ModelConfig.objects.by_id_or_name(analysis_model_config_id),
    )
    return json_response(report_of(campaign), status=201)


@router.get("/{campaign_id}/report", response=schemas.Report, summary="Get the report")
def get_report(request: HttpRequest, campaign_id: str) -> HttpResponse:
    return json_response(report_of(campaign_or_404(campaign_id)))


@router.get("/{campaign_id}/export.{extension}", summary="Download as md, json, jsonl or csv")
def download(request: HttpRequest, campaign_id: str, extension: str) -> Any:
    return export(request, campaign_or_404(campaign_id).pk, extension)


@router.patch(
    "/{campaign_id}", response=schemas.CampaignHeading, summary="Rename, or set the analysis model"
)
def change(request: HttpRequest, campaign_id: str, changes: CampaignChanges) -> dict[str, str]:
    campaign = campaign_or_404(campaign_id)
    with transaction.atomic():
        if changes.name is not None:
            form = RenameForm({"name": storable(changes.name)})
            if not form.is_valid():
                raise Refusal(f"name: {form.errors['name'][0]}")
            form.rename(campaign)
        if "analysis_model_config_id" in changes.model_fields_set:
            campaign.set_analysis_model(
                ModelConfig.objects.by_id_or_name(changes.analysis_model_config_id)
            )
    return heading(campaign)


@router.delete("/{campaign_id}", response={204: None}, summary="Delete a campaign")
def delete(request: HttpRequest, campaign_id: str) -> HttpResponse:
    delete_campaign(campaign_or_404(campaign_id))
    return HttpResponse(status=204)
