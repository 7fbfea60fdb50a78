from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("analysis", "0003_problems_from_analyses")]

    operations = [migrations.DeleteModel(name="FollowUp")]
