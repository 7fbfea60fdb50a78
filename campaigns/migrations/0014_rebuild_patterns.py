from typing import Any

from django.db import migrations


def drop_reports(apps: Any, schema_editor: Any) -> None:
    """Patterns are now grouped by check first, and more tightly. The next reader builds anew."""
    apps.get_model("campaigns", "StoredReport").objects.all().delete()


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0013_added_rubrics")]

    operations = [migrations.RunPython(drop_reports, migrations.RunPython.noop)]
