"""What users keep for future campaigns. A campaign takes copies, so edits never reach the past."""

import shlex
from typing import Any

from django.db import models
from django.urls import reverse

from campaigns.vocabulary import MAX_NAME_LENGTH


def address_of(spec: dict[str, Any]) -> str:
    return spec.get("base_url") or spec.get("function") or shlex.join(spec.get("command", ()))


class Target(models.Model):
    name = models.CharField(max_length=MAX_NAME_LENGTH, unique=True)
    # A TargetSpec.
    spec = models.JSONField()
    sealed_key = models.TextField(blank=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("target", args=[self.pk])

    @property
    def address(self) -> str:
        return address_of(self.spec)


class LibraryScenario(models.Model):
    name = models.CharField(max_length=MAX_NAME_LENGTH, unique=True)
    description = models.TextField(blank=True)
    # By name, as in a file. If the model goes, the campaign is refused and nothing stands in.
    judge_model = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    generation_model = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    critical = models.BooleanField(default=False)
    archived = models.BooleanField(default=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("scenario", args=[self.pk])

    def as_data(self, *, with_ids: bool = False) -> dict[str, Any]:
        """As a campaign file would hold it, with the cases that are in use."""
        keys = ("name", "description", "critical", "judge_model", "generation_model")
        cases = [
            case.as_data() | ({"id": f"library-{case.pk}"} if with_ids else {})
            for case in self.cases.filter(state=LibraryCase.State.ACTIVE)
        ]
        return {key: value for key in keys if (value := getattr(self, key))} | {"cases": cases}


class LibraryCase(models.Model):
    class State(models.TextChoices):
        ACTIVE = "active"
        DRAFT = "draft"
        ARCHIVED = "archived"

    scenario = models.ForeignKey(LibraryScenario, models.CASCADE, related_name="cases")
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    # A CaseSpec, less its name.
    spec = models.JSONField()
    state = models.CharField(max_length=10, choices=State, default=State.ACTIVE)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["scenario", "name"], name="one_library_case")
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("case", args=[self.scenario_id, self.pk])

    def as_data(self) -> dict[str, Any]:
        return {"name": self.name, **self.spec}
