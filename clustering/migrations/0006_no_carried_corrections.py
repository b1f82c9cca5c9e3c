from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("clustering", "0005_one_log_a_series")]

    operations = [
        migrations.RemoveField(
            model_name="correction",
            name="carried",
        ),
        migrations.RemoveField(
            model_name="correction",
            name="others",
        ),
        migrations.RemoveField(
            model_name="correction",
            name="passed_to",
        ),
        migrations.DeleteModel(
            name="CorrectedTrack",
        ),
    ]
