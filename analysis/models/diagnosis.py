from django.db import models
from django.utils.translation import gettext_lazy as _

from analysis.schema import DiagnosisEntry
from campaigns.models import Campaign, Run


class Fault(models.TextChoices):
    AGENT = "agent", _("The agent's fault")
    # The case, or the simulated user.
    TEST = "test", _("The test's fault")
    JUDGE = "judge", _("The judge's fault")
    SERVICE = "service", _("A service's fault")
    NONE = "none", _("No fault found")


NOT_THE_AGENTS = (Fault.TEST, Fault.JUDGE, Fault.SERVICE)


class Diagnosis(models.Model):
    """A model's reading of one run, with its quote and its turn checked. It is a hypothesis."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="+")
    # A campaign's runs are deleted before it is, by code that knows nothing of this table.
    run = models.ForeignKey(
        Run, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False
    )
    # Of the run's content, the model and the prompt. A run with the same is not read again.
    fingerprint = models.CharField(max_length=64, db_index=True)
    model = models.CharField(max_length=100)
    fault = models.CharField(max_length=10, choices=Fault)
    turn = models.PositiveIntegerField(null=True)
    cause = models.TextField(blank=True)
    quote = models.TextField(blank=True)
    is_harmful = models.BooleanField(default=False)
    # Of a conversation that had no verdict.
    topic = models.TextField(blank=True)
    # The run did not fit the model's context window.
    is_cut = models.BooleanField(default=False)
    # When an analysis last used it. A run's page shows its latest.
    used_at = models.DateTimeField()

    class Meta:
        ordering = ["used_at"]
        constraints = [models.UniqueConstraint(fields=["run", "fingerprint"], name="one_diagnosis")]

    def as_entry(self) -> DiagnosisEntry:
        return {
            "run_id": str(self.run_id),
            "fault": self.fault,
            "turn": self.turn,
            "cause": self.cause,
            "quote": self.quote,
            "harmful": self.is_harmful,
            "cut": self.is_cut,
            "model": self.model,
        }
