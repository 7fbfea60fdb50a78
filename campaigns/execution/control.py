"""Pausing, resuming and cancelling. These only record the wish: the job carries it out."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import transaction
from django.utils.translation import gettext as _

from campaigns.jobs import PLAY
from campaigns.models import Campaign, CampaignStatus, Playback, Target
from campaigns.models.campaign import TERMINAL
from config.lib.errors import Refusal
from config.security import vault
from config.security.addresses import origin


class AlreadyEnded(Refusal):
    pass


def pause(campaign: Campaign) -> None:
    with _unfinished(campaign):
        campaign.status = CampaignStatus.PAUSED


def resume(campaign: Campaign, *, key: str = "") -> None:
    with _unfinished(campaign):
        _renew_key(campaign.playback, key)
        if campaign.status == CampaignStatus.PAUSED:
            started = campaign.runs.exists()
            campaign.status = CampaignStatus.RUNNING if started else CampaignStatus.PLANNED


def pass_key_on(target: Target) -> int:
    """Gives its key to its unfinished campaigns that call the same host. Returns their number."""
    unfinished = Playback.objects.filter(library_target=target, campaign__hidden=False).exclude(
        campaign__status__in=TERMINAL
    )
    host = origin(target.spec["base_url"])
    reached = [one.pk for one in unfinished if origin(one.target["base_url"]) == host]
    return Playback.objects.filter(pk__in=reached).update(sealed_key=target.sealed_key)


def _renew_key(playback: Playback, typed: str) -> None:
    """A restore may have left the key out, and the campaign would then fail for good."""
    url, library = playback.target["base_url"], playback.library_target
    candidates = [vault.seal(typed, url=url)] if typed else [playback.sealed_key]
    candidates += [library.sealed_key] if library and library.sealed_key else []
    for sealed in candidates:
        with suppress(vault.UnusableKey):
            vault.unseal(sealed, url=url)
            Playback.objects.filter(pk=playback.pk).update(sealed_key=sealed)
            return
    advice = _(
        "The target's key cannot be read. Type it again beside Resume, or run: "
        "yanpan run_campaign --resume %s --api-key-env VAR"
    )
    raise Refusal(advice % playback.pk)


def cancel(campaign: Campaign) -> None:
    with _unfinished(campaign):
        Playback.objects.filter(campaign=campaign).update(cancel_requested=True)


ACTIONS = {"pause": pause, "resume": resume, "cancel": cancel}


@contextmanager
def _unfinished(campaign: Campaign) -> Iterator[None]:
    with transaction.atomic():
        campaign.refresh_from_db(from_queryset=Campaign.objects.select_for_update(no_key=True))
        if campaign.is_terminal:
            raise AlreadyEnded(_("The campaign has already ended."))
        yield
        campaign.save(update_fields=["status"])
        PLAY.submit(campaign.pk)
