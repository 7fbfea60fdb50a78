import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0007_give_campaigns_agents")]

    operations = [
        migrations.AlterField(
            model_name="campaign",
            name="agent",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="campaigns",
                to="campaigns.agent",
            ),
        ),
    ]
