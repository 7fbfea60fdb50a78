from typing import Any

from django.db import migrations


def add_groups(apps: Any, schema_editor: Any) -> None:
    for name in ("viewer", "engineer", "administrator"):
        apps.get_model("auth", "Group").objects.get_or_create(name=name)


class Migration(migrations.Migration):
    dependencies = [("config", "0001_initial"), ("auth", "0012_alter_user_first_name_max_length")]
    operations = [migrations.RunPython(add_groups, migrations.RunPython.noop)]
