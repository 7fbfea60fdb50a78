"""The state of work in progress on a campaign."""

from django.db import models

from campaigns.models.campaign import Campaign
from campaigns.models.library import Target


class Playback(models.Model):
    """What a live campaign plays against, at what pace, and how far it has come."""

    campaign = models.OneToOneField(
        Campaign, models.CASCADE, primary_key=True, related_name="playback"
    )
    # Copies of a TargetSpec and a Pace.
    target = models.JSONField()
    sealed_key = models.TextField(blank=True)
    pace = models.JSONField()
    library_target = models.ForeignKey(Target, models.SET_NULL, null=True, related_name="+")

    planned_runs = models.PositiveIntegerField()
    stored_runs = models.PositiveIntegerField(default=0)
    # Every run up to this number is stored.
    settled_until = models.PositiveIntegerField(default=0)
    # The first slot's time on the campaign's clock, and in real time.
    clock_start = models.DateTimeField()
    real_start = models.DateTimeField()
    # When a worker last looked after it. Slots that pass wholly after this were missed.
    attended_at = models.DateTimeField()
    # How long runs waited past their slot, in real seconds: lately, and at worst.
    lag_s = models.FloatField(default=0)
    worst_lag_s = models.FloatField(default=0)
    cancel_requested = models.BooleanField(default=False)
    error = models.TextField(blank=True)

    @property
    def time_scale(self) -> float | None:
        schedule = self.pace.get("schedule")
        return schedule.get("time_scale", 1) if schedule else None


class Judging(models.Model):
    """The latest request to judge a finished campaign's unscored runs."""

    campaign = models.OneToOneField(
        Campaign, models.CASCADE, primary_key=True, related_name="judging"
    )
    # A snapshot, or null for each scenario's own judge.
    model = models.JSONField(null=True)
    # For runs that have no judge check of their own.
    rubric = models.TextField(blank=True)
    # The rubric is one more check, also for runs that an earlier rubric has judged.
    is_added = models.BooleanField(default=False)
    active = models.BooleanField(default=True)
    total = models.PositiveIntegerField()
    done = models.PositiveIntegerField(default=0)
    scored = models.PositiveIntegerField(default=0)
    # The number of the last run that was tried.
    reached = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
