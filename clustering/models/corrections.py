"""A series' log. Cohorts, memberships and clusters hold what it adds up to in each run."""

from django.db import models

from clustering.engine.statements.log import NEVER
from clustering.models.access import Owned
from clustering.models.accounts import User
from clustering.models.runs import Cluster, Run, Series
from clustering.storage.bulk_rows import write_bytes


class Correction(Owned):
    """What a person said, once. Only undo and redo change it."""

    class Kind(models.TextChoices):
        DESCRIBE = "describe"
        MERGE = "merge"
        SPLIT = "split"
        MOVE = "move"
        OUTLIER = "outlier"
        CONFIRM = "confirm"

    members_path = "series__dataset__project__members"

    series = models.ForeignKey(Series, models.CASCADE, related_name="corrections")
    # It holds in the runs with the same `first_number`, so a fresh start leaves it behind.
    first_number = models.PositiveIntegerField(default=1)
    # The run that it was made in. None once that run is deleted.
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="corrections")
    # The series' revision that this made, which orders the log.
    revision = models.PositiveIntegerField()
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    kind = models.CharField(max_length=10, choices=Kind)
    summary = models.TextField()
    # These three, with the kind, are a `Statement`.
    cluster = models.ForeignKey(Cluster, models.CASCADE, null=True, related_name="+")
    entries = models.BinaryField(default=b"\x01")
    horizon = models.PositiveIntegerField(default=NEVER)
    # The described cluster's changed fields.
    before = models.JSONField(default=dict)
    after = models.JSONField(default=dict)
    undone_at = models.DateTimeField(null=True)
    undone_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["series", "revision"], name="one_correction_a_revision")
        ]

    def __str__(self) -> str:
        return self.summary

    def append(self) -> None:
        """Saves a new one, whose entries may be many megabytes."""
        entries, self.entries = bytes(self.entries), b""
        self.save()
        write_bytes(Correction, self.pk, "entries", entries)
        self.entries = entries

    @classmethod
    def of(cls, run: Run) -> models.QuerySet["Correction"]:
        """The run's whole log, oldest first, with what was undone."""
        log = cls.objects.filter(series=run.series_id, first_number=run.first_number)
        return log.defer("entries").order_by("revision")


class StoredSighting(models.Model):
    """A `Sighting`. The order of their keys is their precedence."""

    series = models.ForeignKey(Series, models.CASCADE, related_name="sightings")
    first_number = models.PositiveIntegerField()
    rank = models.PositiveIntegerField()
    entries = models.BinaryField()

    def __str__(self) -> str:
        return f"Sighting {self.rank} of {self.series}"
