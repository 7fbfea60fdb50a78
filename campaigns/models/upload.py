from django.db import models
from django.urls import reverse

from campaigns.models.campaign import Campaign
from modelconfigs.models import ModelConfig


class Upload(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting"
        IMPORTING = "importing"
        DONE = "done"
        FAILED = "failed"

    filename = models.TextField()
    size = models.BigIntegerField()
    digest = models.CharField(max_length=64)
    name = models.TextField(blank=True)
    agent = models.TextField(blank=True)
    release = models.TextField(blank=True)
    analysis_model = models.ForeignKey(ModelConfig, models.SET_NULL, null=True, related_name="+")
    language = models.CharField(max_length=10)
    # ImportOptions.
    options = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    runs = models.PositiveIntegerField(default=0)
    read_bytes = models.BigIntegerField(default=0)
    error = models.TextField(blank=True)
    campaign = models.ForeignKey(Campaign, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.filename

    def get_absolute_url(self) -> str:
        return reverse("upload", args=[self.pk])

    def earlier_campaign(self) -> Campaign | None:
        return Campaign.objects.filter(digest=self.digest).first()


class UploadPiece(models.Model):
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="pieces")
    content = models.BinaryField()
