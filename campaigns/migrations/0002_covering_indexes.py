from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("campaigns", "0001_initial"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="run",
            name="run_by_status",
        ),
        migrations.RemoveIndex(
            model_name="run",
            name="run_by_scenario",
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["campaign", "status", "number", "scenario"], name="run_by_status"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["scenario", "number", "status"], name="run_by_scenario"),
        ),
    ]
