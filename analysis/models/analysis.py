from django.db import models
from django.utils.translation import gettext_lazy as _

from analysis.schema import Finding
from campaigns.models import Campaign

# How many runs an analysis reads: by default, and at most. A quick one reads none.
USUAL_READ, MOST_READ, QUICK = 60, 2000, 0


class AnalysisStatus(models.TextChoices):
    GENERATING = "generating", _("Generating")
    COMPLETED = "completed", _("Completed")
    FAILED = "failed", _("Failed")


class Trigger(models.TextChoices):
    AUTO = "auto", _("automatic")
    MANUAL = "manual", _("manual")


class CampaignAnalysis(models.Model):
    """The latest attempt, and beside it the last report that was good."""

    campaign = models.OneToOneField(
        Campaign, models.CASCADE, primary_key=True, related_name="analysis"
    )

    status = models.CharField(max_length=20, choices=AnalysisStatus)
    triggered_by = models.CharField(max_length=10, choices=Trigger)
    model = models.JSONField()
    most_read = models.PositiveIntegerField(default=USUAL_READ)
    # {"step", "done", "total"}, during the steps before the two stages.
    step = models.JSONField(null=True)
    scenarios_done = models.PositiveIntegerField(default=0)
    scenarios_total = models.PositiveIntegerField(default=0)
    # {"kind", "detail", "scenario"}, put into words when read, in the reader's language.
    failure = models.JSONField(null=True)
    # Calls, tokens, cost and seconds since the last good report, failed attempts included.
    spent = models.JSONField(default=dict)

    # Only an attempt that succeeds writes these.
    result = models.JSONField(null=True)
    result_model = models.JSONField(null=True)
    result_usage = models.JSONField(null=True)
    # How many claims the checks removed, and what the model was not shown.
    result_notes = models.JSONField(null=True)
    # The campaign's edition that it was written from.
    result_revision = models.PositiveIntegerField(default=0)
    result_at = models.DateTimeField(null=True)

    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    @property
    def is_out_of_date(self) -> bool:
        return self.result_at is not None and self.result_revision != self.campaign.edition


class PaidAnswer(models.Model):
    """A checked answer, kept until the analysis succeeds so that no retry pays for it again."""

    analysis = models.ForeignKey(CampaignAnalysis, models.CASCADE, related_name="paid_answers")
    # Of the model and the prompt.
    fingerprint = models.CharField(max_length=64)
    draft = models.JSONField()


def findings_of(campaign: Campaign) -> list[Finding]:
    """Those of its last good report, as they were written."""
    results = CampaignAnalysis.objects.filter(campaign=campaign).values_list("result", flat=True)
    return (results.first() or {}).get("problems", [])
