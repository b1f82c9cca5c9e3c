"""The per-track work of a large job, laid out so that any worker can do some of it."""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from clustering.models.jobs import Job


class Encoding(models.Model):
    """A trained model that waits to be applied to blocks of tracks. It is kept until its job is done."""

    job = models.OneToOneField(Job, models.CASCADE, related_name="encoding")
    # A hash of the model and the blocks, so that a later attempt knows whether it can reuse the features.
    digest = models.CharField(max_length=64)
    model = models.BinaryField()

    def __str__(self) -> str:
        return f"Encoding for {self.job}"


class Block(models.Model):
    encoding = models.ForeignKey(Encoding, models.CASCADE, related_name="blocks")
    track_ids = ArrayField(models.BigIntegerField())
    taken_at = models.DateTimeField(null=True)
    features = models.BinaryField(null=True)

    def __str__(self) -> str:
        return f"Block of {self.encoding}"
