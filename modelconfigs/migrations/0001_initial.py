import django.core.validators
from django.db import migrations, models

import config.security.addresses
import modelconfigs.models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="ModelConfig",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True, verbose_name="Name")),
                (
                    "provider",
                    models.CharField(
                        choices=modelconfigs.models.provider_choices,
                        default="custom",
                        max_length=20,
                        verbose_name="Provider",
                    ),
                ),
                (
                    "base_url",
                    models.CharField(
                        blank=True,
                        help_text="Leave empty to use the provider's. Most self-hosted ones end in /v1.",
                        max_length=500,
                        validators=[config.security.addresses.validate_service_url],
                        verbose_name="Base URL",
                    ),
                ),
                (
                    "model",
                    models.CharField(
                        blank=True,
                        help_text="The provider's id for the model.",
                        max_length=200,
                        verbose_name="Model",
                    ),
                ),
                ("sealed_key", models.TextField(blank=True, editable=False)),
                (
                    "capability",
                    models.CharField(
                        choices=[("chat", "Chat"), ("embedding", "Embedding")],
                        default="chat",
                        max_length=20,
                        verbose_name="Capability",
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="Enabled")),
                (
                    "is_default",
                    models.BooleanField(
                        default=False,
                        help_text="Judges, and plays users, for scenarios that name no model.",
                        verbose_name="Default",
                    ),
                ),
                (
                    "is_analysis_default",
                    models.BooleanField(
                        db_default=False,
                        default=False,
                        help_text="Analyses campaigns that name no model. Setting it clears the previous one.",
                        verbose_name="Analysis default",
                    ),
                ),
                (
                    "sees_personal_data",
                    models.BooleanField(
                        default=False,
                        help_text="For a self-hosted model. Otherwise phone, ID-card and bank-card numbers and e-mail addresses in stored conversations are masked.",
                        verbose_name="May see personal data",
                    ),
                ),
                (
                    "timeout_s",
                    models.PositiveIntegerField(
                        default=300,
                        help_text="For one whole answer, retries included.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                        verbose_name="Timeout in seconds",
                    ),
                ),
                (
                    "concurrency",
                    models.PositiveSmallIntegerField(
                        default=8,
                        help_text="How many calls one analysis or campaign makes at a time.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(256),
                        ],
                        verbose_name="Concurrency",
                    ),
                ),
                ("stream", models.BooleanField(default=False, verbose_name="Streaming")),
                (
                    "extra_body",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text="A JSON object that is added to each request, such as a temperature.",
                        verbose_name="Extra request body",
                    ),
                ),
                (
                    "context_window",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(2048)],
                        verbose_name="Context window in tokens",
                    ),
                ),
                (
                    "max_output",
                    models.PositiveIntegerField(
                        blank=True, null=True, verbose_name="Maximum output in tokens"
                    ),
                ),
                (
                    "input_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=4,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="Price of a million input tokens",
                    ),
                ),
                (
                    "output_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=4,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="Price of a million output tokens",
                    ),
                ),
                (
                    "currency",
                    models.CharField(default="CNY", max_length=8, verbose_name="Currency"),
                ),
            ],
            options={
                "verbose_name": "model configuration",
                "verbose_name_plural": "model configurations",
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_analysis_default", True)),
                        fields=("is_analysis_default",),
                        name="one_analysis_default",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("is_analysis_default", False),
                            models.Q(("capability", "chat"), ("enabled", True)),
                            _connector="OR",
                        ),
                        name="analysis_default_is_enabled_chat",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("is_default", True)),
                        fields=("capability",),
                        name="one_default_each",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("is_default", False), ("enabled", True), _connector="OR"
                        ),
                        name="default_is_enabled",
                    ),
                ],
            },
        ),
    ]
