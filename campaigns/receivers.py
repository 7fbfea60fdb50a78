"""A restored copy must not start calling targets and judges: the original may still be at it."""

from typing import Any

from django.dispatch import receiver

from campaigns.execution.control import PLAY
from campaigns.execution.removal import REMOVAL
from campaigns.models import Campaign, CampaignStatus, Judging
from campaigns.models.campaign import UNDER_WAY
from config.backup.signals import restored


@receiver(restored)
def pause_everything(**kwargs: Any) -> None:
    Campaign.objects.filter(status__in=UNDER_WAY).update(status=CampaignStatus.PAUSED)
    Judging.objects.update(active=False)
    paused = Campaign.objects.filter(status=CampaignStatus.PAUSED)
    for campaign in paused.filter(playback__cancel_requested=True):
        PLAY.submit(campaign.pk)
    for campaign in Campaign.with_hidden.filter(hidden=True):  # Half imported, or half deleted.
        REMOVAL.submit(campaign.pk)
