from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("campaigns", "0016_move_targets"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="playback",
            name="library_target",
        ),
        migrations.RemoveField(
            model_name="playback",
            name="sealed_key",
        ),
        migrations.RemoveField(
            model_name="playback",
            name="target",
        ),
        migrations.AddField(
            model_name="playback",
            name="needs_terminal",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="turn",
            name="contexts",
            field=models.JSONField(null=True),
        ),
        migrations.AlterField(
            model_name="run",
            name="failure_kind",
            field=models.CharField(
                blank=True,
                choices=[
                    ("missing_call", "Missing call"),
                    ("unexpected_call", "Unexpected call"),
                    ("wrong_argument", "Wrong argument"),
                    ("wrong_order", "Wrong order of calls"),
                    ("rejected_call", "Rejected call"),
                    ("handoff", "Early handoff"),
                    ("step_limit", "Step limit"),
                    ("missing_answer", "Missing information"),
                    ("wrong_answer", "Wrong answer"),
                    ("not_retrieved", "The passage that was needed was not retrieved"),
                    ("not_used", "The answer was retrieved, and not used"),
                    ("unsupported", "The reply is not supported by any passage"),
                    ("bad_format", "Wrong format"),
                    ("slow", "Too slow"),
                    ("error", "No answer"),
                    ("unexplained", "No reason given"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="verdict",
            name="failure_kind",
            field=models.CharField(
                blank=True,
                choices=[
                    ("missing_call", "Missing call"),
                    ("unexpected_call", "Unexpected call"),
                    ("wrong_argument", "Wrong argument"),
                    ("wrong_order", "Wrong order of calls"),
                    ("rejected_call", "Rejected call"),
                    ("handoff", "Early handoff"),
                    ("step_limit", "Step limit"),
                    ("missing_answer", "Missing information"),
                    ("wrong_answer", "Wrong answer"),
                    ("not_retrieved", "The passage that was needed was not retrieved"),
                    ("not_used", "The answer was retrieved, and not used"),
                    ("unsupported", "The reply is not supported by any passage"),
                    ("bad_format", "Wrong format"),
                    ("slow", "Too slow"),
                    ("error", "No answer"),
                    ("unexplained", "No reason given"),
                ],
                max_length=20,
            ),
        ),
    ]
