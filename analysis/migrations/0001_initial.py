import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("campaigns", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="CampaignAnalysis",
            fields=[
                (
                    "campaign",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="analysis",
                        serialize=False,
                        to="campaigns.campaign",
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("generating", "Generating"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "triggered_by",
                    models.CharField(
                        choices=[("auto", "automatic"), ("manual", "manual")], max_length=10
                    ),
                ),
                ("model", models.JSONField()),
                ("scenarios_done", models.PositiveIntegerField(default=0)),
                ("scenarios_total", models.PositiveIntegerField(default=0)),
                ("failure", models.JSONField(null=True)),
                ("spent", models.JSONField(default=dict)),
                ("result", models.JSONField(null=True)),
                ("result_model", models.JSONField(null=True)),
                ("result_usage", models.JSONField(null=True)),
                ("result_notes", models.JSONField(null=True)),
                ("result_revision", models.PositiveIntegerField(default=0)),
                ("result_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
            ],
        ),
        migrations.CreateModel(
            name="PaidAnswer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fingerprint", models.CharField(max_length=64)),
                ("draft", models.JSONField()),
                (
                    "analysis",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="paid_answers",
                        to="analysis.campaignanalysis",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FollowUp",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("problem_id", models.CharField(max_length=16)),
                (
                    "review",
                    models.CharField(
                        blank=True,
                        choices=[("confirmed", "Confirmed"), ("mistaken", "Mistaken")],
                        max_length=10,
                    ),
                ),
                ("reviewed_by", models.CharField(blank=True, max_length=150)),
                ("retest_plan", models.JSONField(null=True)),
                (
                    "analysis",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="follow_ups",
                        to="analysis.campaignanalysis",
                    ),
                ),
                (
                    "retest",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="campaigns.campaign",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("analysis", "problem_id"), name="one_follow_up")
                ],
            },
        ),
    ]
