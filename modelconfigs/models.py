from decimal import Decimal
from typing import Any, Self

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import connection, models, transaction
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from config.lib.errors import Refusal
from config.lib.text import as_id, storable
from config.security import vault
from config.security.addresses import validate_service_url
from config.security.outgoing import clean_key
from modelconfigs.gateway.usage import Usage
from modelconfigs.providers import BUILTIN, CUSTOM, PROVIDERS, provider_for_url

DEFAULT_FLAGS = ("is_default", "is_analysis_default")
RESERVED_BODY_KEYS = {"model", "messages", "stream"}


class Purpose(models.TextChoices):
    GENERATION = "generation", _("Generation")
    JUDGE = "judge", _("Judge")
    ANALYSIS = "analysis", _("Analysis")


class Capability(models.TextChoices):
    CHAT = "chat", _("Chat")
    EMBEDDING = "embedding", _("Embedding")


def provider_choices() -> list[tuple[str, str]]:
    return [(name, provider.label) for name, provider in PROVIDERS.items()]


def _price_field(label: Any) -> "models.DecimalField[Decimal | None, Decimal | None]":
    return models.DecimalField(
        label,
        max_digits=12,
        decimal_places=4,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
    )


class ModelConfigQuerySet(models.QuerySet["ModelConfig"]):
    def analysts(self) -> Self:
        return self.filter(enabled=True, capability=Capability.CHAT)

    def real_chat_models(self) -> Self:
        return self.analysts().exclude(provider=BUILTIN)

    def default_for(self, purpose: Purpose) -> "ModelConfig | None":
        flag = "is_analysis_default" if purpose == Purpose.ANALYSIS else "is_default"
        return self.filter(capability=Capability.CHAT, **{flag: True}).first()

    def named(self, name: str) -> "ModelConfig":
        if config := self.filter(name=name).first():
            return config
        known = ", ".join(self.analysts().values_list("name", flat=True))
        raise Refusal(
            _("There is no model “%(name)s”. Choose from: %(known)s.")
            % {"name": name, "known": known}
        )

    def for_purpose(self, purpose: Purpose, name: str | None) -> "ModelConfig":
        """The judge or generation model of this name, else the default model."""
        config = self.exclude(provider=BUILTIN).named(name) if name else self.default_for(purpose)
        if config is None:
            raise Refusal(
                _(
                    "A %s model is needed, and none is set. Bind one to the scenario, or set "
                    "a default in the model configuration centre."
                )
                % purpose.label
            )
        if config.is_builtin or not config.can_analyse:
            raise Refusal(_("“%s” is not an enabled chat model.") % config.name)
        return config

    def by_id_or_name(self, reference: str | int | None) -> "ModelConfig | None":
        """None when no model is named."""
        text = storable(str(reference or ""))
        return (self.filter(pk=as_id(text) or 0).first() or self.named(text)) if text else None


class ModelConfig(models.Model):
    name = models.CharField(_("Name"), max_length=100, unique=True)
    provider = models.CharField(
        _("Provider"), max_length=20, choices=provider_choices, default=CUSTOM
    )
    base_url = models.CharField(
        _("Base URL"),
        max_length=500,
        blank=True,
        validators=[validate_service_url],
        help_text=_("Leave empty to use the provider's. Most self-hosted ones end in /v1."),
    )
    model = models.CharField(
        _("Model"), max_length=200, blank=True, help_text=_("The provider's id for the model.")
    )
    sealed_key = models.TextField(blank=True, editable=False)
    capability = models.CharField(
        _("Capability"), max_length=20, choices=Capability, default=Capability.CHAT
    )
    enabled = models.BooleanField(_("Enabled"), default=True)
    is_default = models.BooleanField(
        _("Default"),
        default=False,
        help_text=_("Judges, and plays users, for scenarios that name no model."),
    )
    is_analysis_default = models.BooleanField(
        _("Analysis default"),
        default=False,
        db_default=False,
        help_text=_("Analyses campaigns that name no model. Setting it clears the previous one."),
    )
    sees_personal_data = models.BooleanField(
        _("May see personal data"),
        default=False,
        help_text=_(
            "For a self-hosted model. Otherwise phone, ID-card and bank-card numbers and "
            "e-mail addresses in stored conversations are masked."
        ),
    )
    timeout_s = models.PositiveIntegerField(
        _("Timeout in seconds"),
        default=300,
        validators=[MinValueValidator(1), MaxValueValidator(3600)],
        help_text=_("For one whole answer, retries included."),
    )
    concurrency = models.PositiveSmallIntegerField(
        _("Concurrency"),
        default=8,
        validators=[MinValueValidator(1), MaxValueValidator(256)],
        help_text=_("How many calls one analysis or campaign makes at a time."),
    )
    stream = models.BooleanField(_("Streaming"), default=False)
    extra_body = models.JSONField(
        _("Extra request body"),
        default=dict,
        blank=True,
        help_text=_("A JSON object that is added to each request, such as a temperature."),
    )
    context_window = models.PositiveIntegerField(
        _("Context window in tokens"), null=True, blank=True, validators=[MinValueValidator(2048)]
    )
    max_output = models.PositiveIntegerField(_("Maximum output in tokens"), null=True, blank=True)
    input_price = _price_field(_("Price of a million input tokens"))
    output_price = _price_field(_("Price of a million output tokens"))
    currency = models.CharField(_("Currency"), max_length=8, default="CNY")

    objects = ModelConfigQuerySet.as_manager()

    class Meta:
        verbose_name = _("model configuration")
        verbose_name_plural = _("model configurations")
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["is_analysis_default"],
                condition=Q(is_analysis_default=True),
                name="one_analysis_default",
            ),
            models.CheckConstraint(
                condition=Q(is_analysis_default=False) | Q(enabled=True, capability="chat"),
                name="analysis_default_is_enabled_chat",
            ),
            models.UniqueConstraint(
                fields=["capability"], condition=Q(is_default=True), name="one_default_each"
            ),
            models.CheckConstraint(
                condition=Q(is_default=False) | Q(enabled=True), name="default_is_enabled"
            ),
        ]

    def __str__(self) -> str:
        return str(_("builtin (rule-based)")) if self.is_builtin else self.name

    def save(self, **kwargs: Any) -> None:
        self._check_defaults()
        with transaction.atomic():
            if connection.features.has_select_for_update:
                # Rival saves take turns, as they do on SQLite, and the later one wins.
                list(ModelConfig.objects.order_by("pk").select_for_update(no_key=True).values("pk"))
            others = ModelConfig.objects.exclude(pk=self.pk)
            if self.is_analysis_default:
                others.update(is_analysis_default=False)
            if self.is_default:
                others.filter(capability=self.capability).update(is_default=False)
            super().save(**kwargs)

    def clean(self) -> None:
        self._check_defaults()
        if self.is_builtin:
            return
        faults = {}
        if not self.url:
            faults["base_url"] = _("Choose a provider, or enter a base URL.")
        if not self.model:
            faults["model"] = _("Enter the provider's id for the model.")
        self.extra_body = {} if self.extra_body is None else self.extra_body
        if not isinstance(self.extra_body, dict) or RESERVED_BODY_KEYS & set(self.extra_body):
            faults["extra_body"] = _("Enter a JSON object without model, messages or stream.")
        if faults:
            raise ValidationError(faults)

    def validate_constraints(self, exclude: Any = None) -> None:
        # A second default is no fault in a form: save() clears the first.
        super().validate_constraints(exclude={*(exclude or ()), *DEFAULT_FLAGS})

    def _check_defaults(self) -> None:
        if self.is_analysis_default and not self.can_analyse:
            message = _("Only an enabled chat model can be the analysis default.")
            raise ValidationError({"is_analysis_default": message})
        if self.is_default and (self.is_builtin or not self.enabled):
            raise ValidationError(_("Only an enabled, real model can be the default."))

    @property
    def is_builtin(self) -> bool:
        return self.provider == BUILTIN

    @property
    def can_analyse(self) -> bool:
        return self.enabled and self.capability == Capability.CHAT

    @property
    def url(self) -> str:
        address, mark, query = (self.base_url or PROVIDERS[self.provider].base_url).partition("?")
        # People paste the address from a curl example.
        address = address.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
        return address + mark + query

    @property
    def names_responses_api(self) -> bool:
        return self.base_url.partition("?")[0].rstrip("/").endswith("/responses")

    @property
    def preset(self) -> str:
        return provider_for_url(self.url) if self.provider == CUSTOM else self.provider

    @property
    def prompt_tokens(self) -> int:
        """How large a prompt may be and still leave room for the answer."""
        return self._window - self.answer_tokens

    @property
    def answer_tokens(self) -> int:
        return min(self.max_output or 8192, self._window * 3 // 8)

    @property
    def _window(self) -> int:
        return self.context_window or PROVIDERS[self.preset].context_window

    def set_key(self, key: str) -> None:
        self.sealed_key = vault.seal(clean_key(key), url=self.url)

    def key(self) -> str:
        return vault.unseal(self.sealed_key, url=self.url)

    def cost(self, usage: Usage) -> float | None:
        if self.input_price is None or self.output_price is None:
            return None
        spent = usage.prompt_tokens * self.input_price + usage.completion_tokens * self.output_price
        return float(spent / 1_000_000)

    def snapshot(self) -> dict[str, Any]:
        """What a stored result remembers of its model. Never the key."""
        return {
            "id": str(self.pk),
            "name": self.name,
            "provider": self.provider,
            "base_url": self.url,
            "model": self.model,
            "rule_based": self.is_builtin,
        }
