import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0014_rebuild_patterns")]

    operations = [
        migrations.CreateModel(
            name="CampaignTarget",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("variant", models.TextField(blank=True)),
                ("spec", models.JSONField()),
                ("sealed_key", models.TextField(blank=True)),
                (
                    "library_target",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="campaigns.target",
                    ),
                ),
                (
                    "playback",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="targets",
                        to="campaigns.playback",
                    ),
                ),
            ],
            options={"ordering": ["pk"]},
        ),
    ]
