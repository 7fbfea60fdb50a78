from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator, RegexValidator
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from campaigns.models import Campaign
from config.lib.errors import Refusal
from config.security.vault import UnusableKey, seal, unseal
from modelconfigs.models import ModelConfig

# The vault ties a secret to a host. Here the host is inside the secret.
_SEALED_FOR = "https://data-source.invalid"


class KnowledgeBase(models.Model):
    """A team's folder, and the database that its SQL runs on."""

    key = models.SlugField(_("Name"), unique=True)
    # Empty for the bundled example, which each machine finds and fills by itself.
    folder = models.CharField(_("Folder"), max_length=1000)
    sealed_source = models.TextField(editable=False)

    class Meta:
        ordering = ["key"]
        verbose_name = _("Knowledge base")
        verbose_name_plural = _("Knowledge bases")

    def __str__(self) -> str:
        return self.key

    def set_source(self, address: str) -> None:
        self.sealed_source = seal(address, url=_SEALED_FOR)

    def source(self) -> str:
        try:
            return unseal(self.sealed_source, url=_SEALED_FOR)
        except UnusableKey:
            raise Refusal(_("The secret key has changed. Enter the data source again.")) from None


class RunnerConfig(models.Model):
    """An outside program that can answer in the workspace."""

    class Kind(models.TextChoices):
        TEXT = "cli-text", "cli-text"
        JSON = "cli-json", "cli-json"
        ACP = "acp", "acp"

    class Preset(models.TextChoices):
        QWEN = "qwen-code", "Qwen Code"

    name = models.CharField(_("Name"), max_length=100, unique=True)
    kind = models.CharField(_("Type"), max_length=10, choices=Kind)
    command = models.JSONField(
        _("Command"),
        default=list,
        blank=True,
        help_text=_(
            'A JSON list, such as ["python3", "/opt/runner.py"]. Use full paths. '
            "Where the runner cannot be kept from the data folder, only administrators may use it."
        ),
    )
    url = models.CharField(
        "WebSocket URL",
        max_length=1000,
        blank=True,
        validators=[RegexValidator(r"^wss?://[^/@\s]+(/\S*)?$")],
    )
    preset = models.CharField(_("Preset"), max_length=20, choices=Preset, blank=True)
    model = models.ForeignKey(
        ModelConfig,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("Model"),
        help_text=_("The runner gets this model's address and key."),
    )
    timeout_s = models.PositiveIntegerField(
        _("Seconds for a turn"), default=600, validators=[MinValueValidator(1)]
    )

    class Meta:
        ordering = ["name"]
        verbose_name = _("Outside runner")
        verbose_name_plural = _("Outside runners")

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        self.command = self.command or []
        if not (
            isinstance(self.command, list) and all(isinstance(part, str) for part in self.command)
        ):
            raise ValidationError(
                _("A JSON list of the program and its arguments. No shell reads it.")
            )
        if bool(self.command) == bool(self.url) or (self.url and self.kind != self.Kind.ACP):
            raise ValidationError(_("Give a command, or for ACP a WebSocket URL in its place."))
        if self.preset and self.model is None:
            raise ValidationError(_("This preset needs a model."))
        if self.name == "catalogue" or ModelConfig.objects.filter(name=self.name).exists():
            raise ValidationError(_("The name “%s” is used twice. Rename one.") % self.name)


class Conversation(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    title = models.CharField(max_length=200, blank=True)
    pinned = models.BooleanField(default=False)
    archived = models.BooleanField(default=False)
    # What it is about, if it was opened from a report. The id outlives the campaign, so that the
    # conversation does not turn to another one.
    campaign = models.ForeignKey(
        Campaign, models.DO_NOTHING, db_constraint=False, null=True, related_name="+"
    )
    problem = models.JSONField(null=True)
    last_seq = models.PositiveIntegerField(default=0)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["-pinned", "-updated_at"]
        verbose_name_plural = _("Conversations")

    def __str__(self) -> str:
        return self.title or str(_("New conversation"))

    def get_absolute_url(self) -> str:
        return reverse("conversation", args=[self.pk])

    @property
    def runners_folder(self) -> Path:
        # Runners find their stored histories by this path, so it cannot change.
        return settings.HOME / "agents" / str(self.pk)


class RunnerSession(models.Model):
    """A runner's own id for a conversation. No page shows it."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    runner = models.ForeignKey(RunnerConfig, models.CASCADE, related_name="+")
    key = models.TextField()
    last_turn = models.BigIntegerField()
    # Where it last answered. If it is resident there, the next turn is quickest there.
    process = models.CharField(max_length=32, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "runner"], name="one_session_each")
        ]
        verbose_name_plural = _("Runners' sessions")


class Exchange(models.Model):
    """One turn of a conversation: a question, and what a runner made of it."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="exchanges")
    question = models.TextField()
    # Values for the catalogue, from a metric's form.
    parameters = models.JSONField(default=dict)
    runner = models.CharField(max_length=100)
    language = models.CharField(max_length=10)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    # Its events, folded once it has ended. They outlive the events themselves.
    parts = models.JSONField(default=list)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["conversation"], condition=models.Q(ended_at=None), name="one_open_exchange"
            )
        ]
        verbose_name_plural = _("Questions and answers")

    @property
    def answer(self) -> str:
        return "\n\n".join(part["text"] for part in self.parts if part["type"] == "text")


class Event(models.Model):
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="events", db_index=False
    )
    exchange = models.ForeignKey(Exchange, models.CASCADE, related_name="events")
    seq = models.PositiveIntegerField()
    # The whole event, with its `seq` and `type`.
    data = models.JSONField()

    class Meta:
        ordering = ["seq"]
        constraints = [models.UniqueConstraint(fields=["conversation", "seq"], name="one_seq_each")]
        verbose_name_plural = _("Events of answers")

    def __str__(self) -> str:
        return f"event {self.seq}"


class Artifact(models.Model):
    """Never changed: an edit makes a new one, so that earlier conclusions keep their evidence."""

    class Kind(models.TextChoices):
        SQL = "sql", "SQL"
        RESULT = "result", _("Query result")
        CHART = "chart", _("Chart")
        REPORT = "report", _("Report")

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="artifacts")
    kind = models.CharField(max_length=10, choices=Kind)
    title = models.CharField(max_length=200)
    # The id of the metric whose standard SQL it comes from. Empty for free SQL.
    entry = models.CharField(max_length=300, blank=True)
    content = models.JSONField()
    sources = models.ManyToManyField("self", symmetrical=False, related_name="+")

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = _("Artifacts")

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return f"{reverse('conversation', args=[self.conversation_id])}?artifact={self.pk}"

    def lineage(self) -> list["Artifact"]:
        """Everything that it was made from, the nearest first."""
        found: dict[int, Artifact] = {}
        level = [self]
        while level:
            sources = (s for artifact in level for s in artifact.sources.defer("content"))
            level = [found.setdefault(s.pk, s) for s in sources if s.pk not in found]
        return list(found.values())
