import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("analysis", "0004_drop_follow_ups"),
        ("campaigns", "0013_added_rubrics"),
    ]

    operations = [
        migrations.AddField(
            model_name="campaignanalysis",
            name="most_read",
            field=models.PositiveIntegerField(default=60),
        ),
        migrations.AddField(
            model_name="campaignanalysis",
            name="step",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="occurrence",
            name="is_observed",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="problem",
            name="fault",
            field=models.CharField(
                blank=True,
                choices=[
                    ("agent", "The agent's fault"),
                    ("test", "The test's fault"),
                    ("judge", "The judge's fault"),
                    ("service", "A service's fault"),
                    ("none", "No fault found"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="problem",
            name="rubric",
            field=models.TextField(blank=True),
        ),
        migrations.CreateModel(
            name="Diagnosis",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fingerprint", models.CharField(db_index=True, max_length=64)),
                ("model", models.CharField(max_length=100)),
                (
                    "fault",
                    models.CharField(
                        choices=[
                            ("agent", "The agent's fault"),
                            ("test", "The test's fault"),
                            ("judge", "The judge's fault"),
                            ("service", "A service's fault"),
                            ("none", "No fault found"),
                        ],
                        max_length=10,
                    ),
                ),
                ("turn", models.PositiveIntegerField(null=True)),
                ("cause", models.TextField(blank=True)),
                ("quote", models.TextField(blank=True)),
                ("is_harmful", models.BooleanField(default=False)),
                ("topic", models.TextField(blank=True)),
                ("is_cut", models.BooleanField(default=False)),
                ("used_at", models.DateTimeField()),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="campaigns.campaign",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="campaigns.run",
                    ),
                ),
            ],
            options={
                "ordering": ["used_at"],
                "constraints": [
                    models.UniqueConstraint(fields=("run", "fingerprint"), name="one_diagnosis")
                ],
            },
        ),
    ]
