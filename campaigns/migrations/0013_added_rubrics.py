from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("campaigns", "0012_further_patterns"),
    ]

    operations = [
        migrations.AddField(
            model_name="judging",
            name="is_added",
            field=models.BooleanField(default=False),
        ),
    ]
