from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("oracles", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="oracle",
            name="listed",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="oracle",
            name="trial_of",
            field=models.CharField(blank=True, default="", max_length=200),
        ),
    ]
