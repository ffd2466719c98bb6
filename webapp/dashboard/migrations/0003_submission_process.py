from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("dashboard", "0002_submission"),
    ]

    operations = [
        migrations.AddField(
            model_name="submission",
            name="host",
            field=models.CharField(default="", max_length=255),
        ),
        migrations.AddField(
            model_name="submission",
            name="pid",
            field=models.PositiveIntegerField(default=0),
        ),
    ]
