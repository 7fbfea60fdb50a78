import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("workspace", "0003_forms_and_deleted_campaigns")]

    operations = [
        migrations.RemoveConstraint("agentsession", "one_session_each"),
        migrations.RenameModel("Agent", "RunnerConfig"),
        migrations.RenameModel("AgentSession", "RunnerSession"),
        migrations.RenameField("runnersession", "agent", "runner"),
        migrations.AddConstraint(
            "runnersession",
            models.UniqueConstraint(fields=("conversation", "runner"), name="one_session_each"),
        ),
        migrations.AlterModelOptions(
            name="runnerconfig",
            options={
                "ordering": ["name"],
                "verbose_name": "Outside runner",
                "verbose_name_plural": "Outside runners",
            },
        ),
        migrations.AlterModelOptions(
            name="runnersession",
            options={"verbose_name_plural": "Runners' sessions"},
        ),
        migrations.AlterField(
            model_name="runnerconfig",
            name="command",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text='A JSON list, such as ["python3", "/opt/runner.py"]. Use full paths. '
                "Where the runner cannot be kept from the data folder, only administrators may use it.",
                verbose_name="Command",
            ),
        ),
        migrations.AlterField(
            model_name="runnerconfig",
            name="model",
            field=models.ForeignKey(
                blank=True,
                help_text="The runner gets this model's address and key.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="modelconfigs.modelconfig",
                verbose_name="Model",
            ),
        ),
    ]
