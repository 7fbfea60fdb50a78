from typing import Any

from django.db import migrations


def add_builtin(apps: Any, schema_editor: Any) -> None:
    apps.get_model("modelconfigs", "ModelConfig").objects.create(name="builtin", provider="builtin")


class Migration(migrations.Migration):
    dependencies = [("modelconfigs", "0001_initial")]
    operations = [migrations.RunPython(add_builtin, migrations.RunPython.noop)]
