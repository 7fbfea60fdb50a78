"""What runs for each of this app's jobs, and for each signal that it hears."""

from typing import Any

from campaigns.execution.removal import clear_campaign
from campaigns.ingest.uploads import give_up_import, import_upload
from campaigns.jobs import IMPORT, JUDGE, PLAY, PLAY_AT_TERMINAL, REMOVAL, REPORT
from campaigns.models import Campaign, CampaignStatus, Judging
from campaigns.models.campaign import UNDER_WAY
from campaigns.reporting.report_cache import build_if_stale, end_build
from campaigns.scoring.judge_request import give_up_judging
from config.backup.signals import restored
from config.jobs.lease import Lease
from config.lib.language import in_analysis_language


def connect() -> None:
    PLAY.connect(work=play, give_up=give_up_playing)
    JUDGE.connect(work=judge, give_up=give_up_judging)
    PLAY_AT_TERMINAL.connect(work=play, give_up=give_up_playing)
    IMPORT.connect(work=import_upload, give_up=give_up_import)
    REPORT.connect(work=build_if_stale, give_up=end_build)
    # There is no failure to record: however often it was cut short, the rows still have to go.
    REMOVAL.connect(work=clear_campaign, give_up=clear_campaign)
    restored.connect(pause_everything)


# These three import on use, so that only a process that plays or judges loads the libraries.
def play(lease: Lease) -> None:
    from campaigns.execution.campaign_job import Stint

    with in_analysis_language():
        Stint(lease).work()


def give_up_playing(lease: Lease) -> None:
    from campaigns.execution.campaign_job import Stint

    with in_analysis_language():
        Stint(lease).fail(lease.why_given_up())


def judge(lease: Lease) -> None:
    from campaigns.scoring.judge_job import judge_unscored

    with in_analysis_language():
        judge_unscored(lease)


def pause_everything(**kwargs: Any) -> None:
    """A restored copy must not start calling targets and judges: the original may be at it."""
    Campaign.objects.filter(status__in=UNDER_WAY).update(status=CampaignStatus.PAUSED)
    Judging.objects.update(active=False)
    paused = Campaign.objects.filter(status=CampaignStatus.PAUSED)
    for campaign in paused.filter(playback__cancel_requested=True):
        PLAY.submit(campaign.pk)
    for campaign in Campaign.with_hidden.filter(hidden=True):  # Half imported, or half deleted.
        REMOVAL.submit(campaign.pk)
