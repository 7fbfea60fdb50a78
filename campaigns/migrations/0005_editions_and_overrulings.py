from typing import Any

from django.db import migrations, models


def start_editions(apps: Any, schema_editor: Any) -> None:
    """Analyses hold the revision that they were written from, and are now compared with this."""
    apps.get_model("campaigns", "Campaign")._base_manager.update(edition=models.F("revision"))


def drop_reports(apps: Any, schema_editor: Any) -> None:
    """They lack the overruled runs and the causes of missing verdicts. Readers build them anew."""
    apps.get_model("campaigns", "StoredReport").objects.all().delete()


class Migration(migrations.Migration):
    dependencies = [
        ("campaigns", "0004_rebuild_reports"),
    ]

    operations = [
        migrations.AddField(
            model_name="campaign",
            name="edition",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("overruled__isnull", False)),
                fields=["campaign", "number"],
                name="run_by_overruling",
            ),
        ),
        migrations.RunPython(start_editions, migrations.RunPython.noop),
        migrations.RunPython(drop_reports, migrations.RunPython.noop),
    ]
