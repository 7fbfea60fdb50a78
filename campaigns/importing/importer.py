"""From a file to a completed campaign, all or nothing."""

from collections.abc import Iterable
from itertools import islice
from pathlib import PurePath
from typing import IO

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _

from campaigns.importing import native, tau_bench
from campaigns.importing.source import Source
from campaigns.models import Campaign, CampaignStatus
from campaigns.models.campaign import MAX_NAME_LENGTH
from campaigns.records import RunRecord
from campaigns.removal import REMOVAL, clear_campaign
from campaigns.reporting.report import stored_report
from campaigns.storage import RunWriter
from config.errors import Refusal
from config.text import one_line, printable, shorten, storable
from modelconfigs.models import ModelConfig

# Each has `recognises(source)` and `read(source)`. The first that recognises a file reads it.
FORMATS = {"tau-bench": tau_bench, "native": native}

BATCH = 1000


def import_file(
    file: IO[bytes], *, filename: str, name: str = "", analysis_model: ModelConfig | None = None
) -> Campaign:
    if file.seek(0, 2) > settings.MAX_IMPORT_BYTES:
        raise Refusal(_("The file is larger than 2 GiB. Split it."))
    source = Source(file)
    if not source.head:
        raise Refusal(_("The file is empty."))
    for format_name, reader in FORMATS.items():
        if reader.recognises(source):
            title = one_line(printable(storable(name.strip() or PurePath(filename).stem)))
            campaign = Campaign(name=shorten(title, MAX_NAME_LENGTH), source=format_name)
            campaign.set_analysis_model(analysis_model)
            return import_records(campaign, reader.read(source))
    raise Refusal(
        _("The format is not recognised. Yanpan reads JSON Lines with a run a line, and tau-bench.")
    )


def import_records(campaign: Campaign, records: Iterable[RunRecord]) -> Campaign:
    """Save the campaign with these runs.

    One long transaction would lock out every other writer. So the campaign stays hidden while
    it fills, and a removal job waits behind our lease in case this process dies.
    """
    campaign.status, campaign.hidden = CampaignStatus.COMPLETED, True
    with transaction.atomic():
        campaign.save()
        lease = REMOVAL.hold(campaign.pk)
    with lease.kept_alive():
        try:
            writer, numbered = RunWriter(campaign), enumerate(records, 1)
            while batch := list(islice(numbered, BATCH)):
                with lease.write():
                    writer.write(batch)
            if not stored_report(campaign).summary["runs"]:
                raise Refusal(_("The file holds no runs."))
        except BaseException:
            clear_campaign(lease)
            raise
        with lease.finish():
            campaign.hidden = False
            campaign.save(update_fields=["hidden"])
    return campaign
