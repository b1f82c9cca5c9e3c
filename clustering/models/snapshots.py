from typing import Any

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver

from clustering.models.runs import Run, run_path
from clustering.storage.files import discard


def snapshot_path(snapshot: "StoredSnapshot", filename: str) -> str:
    return run_path(snapshot.run, filename)


class StoredSnapshot(models.Model):
    """A run's memberships again, as columns; see `services.snapshots`. One that is deleted is made anew."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    # The columns that no correction changes, and the rows that corrections have changed.
    file = models.FileField(upload_to=snapshot_path, max_length=200)
    corrected = models.BinaryField()
    # A `Checkpoint`, or None if the columns were read from the memberships.
    checkpoint = models.JSONField(null=True)

    def __str__(self) -> str:
        return f"Snapshot of {self.run}"


@receiver(post_delete, sender=StoredSnapshot)
def _delete_file(instance: StoredSnapshot, **_: Any) -> None:
    discard(instance.file.name)
