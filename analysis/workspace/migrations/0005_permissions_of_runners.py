"""Django renames a model's content type, which the admin log points at, but not its permissions."""

from functools import partial
from typing import Any

from django.db import migrations

# Each model's name, and the name that its permissions show.
OLD = [("agent", "Outside agent"), ("agentsession", "agent session")]
NEW = [("runnerconfig", "Outside runner"), ("runnersession", "runner session")]


def rename(before: Any, after: Any, apps: Any, schema_editor: Any) -> None:
    permissions = apps.get_model("auth", "Permission").objects
    ours = permissions.filter(content_type__app_label="workspace")
    for (old, _old_label), (new, label) in zip(before, after, strict=True):
        for action in ("add", "change", "delete", "view"):
            ours.filter(codename=f"{action}_{old}").update(
                codename=f"{action}_{new}", name=f"Can {action} {label}"
            )


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("contenttypes", "0002_remove_content_type_name"),
        ("workspace", "0004_runners"),
    ]

    operations = [migrations.RunPython(partial(rename, OLD, NEW), partial(rename, NEW, OLD))]
