from typing import Any

from django.db import migrations, models


def unpin_example(apps: Any, schema_editor: Any) -> None:
    """The bundled example was stored under one machine's paths."""
    bases = apps.get_model("workspace", "KnowledgeBase").objects
    bundled = bases.filter(key="example", folder__endswith="analysis/workspace/bases/example")
    bundled.update(folder="", sealed_source="")


class Migration(migrations.Migration):
    dependencies = [
        ("workspace", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="agentsession",
            name="process",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.RunPython(unpin_example, migrations.RunPython.noop),
    ]
