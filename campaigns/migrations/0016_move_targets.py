from typing import Any

from django.db import migrations

MOVED = ("sealed_key", "library_target_id")


def move_targets(apps: Any, schema_editor: Any) -> None:
    targets = apps.get_model("campaigns", "CampaignTarget")
    for playback in apps.get_model("campaigns", "Playback").objects.order_by("pk").iterator():
        moved = {name: getattr(playback, name) for name in MOVED}
        targets.objects.create(playback=playback, spec=playback.target, **moved)


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0015_several_targets")]

    operations = [migrations.RunPython(move_targets, migrations.RunPython.noop)]
