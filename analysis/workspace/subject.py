"""The campaign that a conversation is about. It is known by id, also after it was deleted."""

from typing import NamedTuple

from django.utils.translation import gettext as _

from analysis.workspace.knowledge.library import OWN
from analysis.workspace.models import Artifact, Conversation
from campaigns.models import Campaign


class Subject(NamedTuple):
    id: int
    campaign: Campaign | None

    @property
    def fault(self) -> str:
        message = _("Campaign #%d, which this conversation is about, has been deleted.")
        return "" if self.campaign else message % self.id


def subject_of(conversation: Conversation) -> Subject | None:
    """That of the report that it was opened from, or else that of its last standard figure."""
    queries = conversation.artifacts.filter(kind=Artifact.Kind.SQL, entry__startswith=f"{OWN}/")
    campaign_id = conversation.campaign_id
    if campaign_id is None and (last := queries.last()):
        campaign_id = last.content["parameters"]["campaign"]
    if campaign_id is None:
        return None
    return Subject(campaign_id, Campaign.objects.filter(pk=campaign_id).first())
