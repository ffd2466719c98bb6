from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0001_initial")]

    operations = [
        migrations.AlterModelTable("Upload", "oracles_upload"),
        migrations.SeparateDatabaseAndState(state_operations=[migrations.DeleteModel("Upload")]),
    ]
