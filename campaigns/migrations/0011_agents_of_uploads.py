from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("campaigns", "0010_overrulings_become_verdicts"),
    ]

    operations = [
        migrations.AddField(
            model_name="upload",
            name="agent",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="upload",
            name="release",
            field=models.TextField(blank=True),
        ),
    ]
