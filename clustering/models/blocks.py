"""The per-track work of a large job, laid out so that any worker can do some of it."""

from django.db import models

from clustering.models.jobs import Job


class SharedWork(models.Model):
    """The engine's `Work` that waits to be done on blocks of tracks. It is kept until its job has the next."""

    job = models.OneToOneField(Job, models.CASCADE, related_name="shared_work")
    # A hash of the work and the blocks, so that a later attempt knows whether it can reuse the results.
    digest = models.CharField(max_length=64)
    # The name of its class, and its arrays.
    kind = models.CharField(max_length=20)
    arrays = models.BinaryField()

    def __str__(self) -> str:
        return f"Shared work of {self.job}"


class Block(models.Model):
    work = models.ForeignKey(SharedWork, models.CASCADE, related_name="blocks")
    # What the work is given, with the `track_ids`.
    arrays = models.BinaryField()
    taken_at = models.DateTimeField(null=True)
    result = models.BinaryField(null=True)

    def __str__(self) -> str:
        return f"Block of {self.work}"
