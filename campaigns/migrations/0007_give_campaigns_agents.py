from typing import Any

from django.db import migrations

from campaigns.text.names import name_key


def give_agents(apps: Any, schema_editor: Any) -> None:
    agents = apps.get_model("campaigns", "Agent").objects
    campaigns = apps.get_model("campaigns", "Campaign")._base_manager
    rows = campaigns.order_by("pk").values_list("pk", "name", "playback__library_target__name")
    for pk, name, target in list(rows):
        agent = agents.get_or_create(
            key=name_key(target or name), defaults={"name": target or name}
        )[0]
        campaigns.filter(pk=pk).update(agent=agent)


class Migration(migrations.Migration):
    # Apart from the changes of the tables, which PostgreSQL refuses after rows have changed.
    dependencies = [("campaigns", "0006_agents")]

    operations = [migrations.RunPython(give_agents, migrations.RunPython.noop)]
