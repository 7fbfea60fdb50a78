from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("config", "0003_several_machines"),
    ]

    operations = [
        migrations.CreateModel(
            name="KeptSecret",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("ticket", models.CharField(max_length=64, unique=True)),
                ("sealed", models.TextField()),
                ("at", models.DateTimeField(auto_now_add=True, db_index=True)),
            ],
        ),
    ]
