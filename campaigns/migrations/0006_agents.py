import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0005_editions_and_overrulings")]

    operations = [
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("key", models.TextField(unique=True)),
                ("pass_goal", models.FloatField(default=0.9)),
            ],
            options={"ordering": ["name"]},
        ),
        migrations.AddField(
            model_name="campaign",
            name="agent",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="campaigns",
                to="campaigns.agent",
            ),
        ),
        migrations.AddField(
            model_name="campaign",
            name="release",
            field=models.CharField(blank=True, max_length=200),
        ),
    ]
