from typing import Any

from django.db import migrations


def drop_reports(apps: Any, schema_editor: Any) -> None:
    """Intervals, shifts and harm are now worked out differently. The next reader builds anew."""
    apps.get_model("campaigns", "StoredReport").objects.all().delete()


def mark_unfinished_conversations(apps: Any, schema_editor: Any) -> None:
    """These were stored with no checks at all, so a rubric alone could have passed them."""
    runs = apps.get_model("campaigns", "Run").objects.filter(
        status="unscored", checks__isnull=True, campaign__playback__isnull=False
    )
    for reason in list(runs.values_list("reason", flat=True).distinct()):
        check = {"name": reason, "passed": None, "reason": "", "turn": None}
        runs.filter(reason=reason).update(checks=[check])


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0003_critical_runs_and_goals")]

    operations = [
        migrations.RunPython(drop_reports, migrations.RunPython.noop),
        migrations.RunPython(mark_unfinished_conversations, migrations.RunPython.noop),
    ]
