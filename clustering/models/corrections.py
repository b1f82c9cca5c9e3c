"""Users' edits, as a log over the engine's result. Memberships and clusters hold the state after all edits."""

from django.db import connection, models
from django.db.models import F, Value

from clustering.models.access import Owned
from clustering.models.accounts import User
from clustering.models.runs import NO_CONSTRAINT, Cluster, Membership, Run, Series
from clustering.models.tracks import Track
from clustering.storage.bulk_rows import insert_rows

# The columns of a membership that a correction may change.
STATE = {"cluster": "cluster_id", "outlier": "outlier", "reviewed": "reviewed"}


class Correction(Owned):
    class Kind(models.TextChoices):
        DESCRIBE = "describe"
        MERGE = "merge"
        SPLIT = "split"
        MOVE = "move"
        OUTLIER = "outlier"
        CONFIRM = "confirm"

    members_path = "series__dataset__project__members"

    series = models.ForeignKey(Series, models.CASCADE, related_name="corrections")
    # None for `describe`, since names, colours, notes and approval belong to the whole series.
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="corrections")
    # The series' revision that this made, which orders the log.
    revision = models.PositiveIntegerField()
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    kind = models.CharField(max_length=10, choices=Kind)
    summary = models.TextField()
    # The cluster that was described, split, merged into or moved into.
    cluster = models.ForeignKey(Cluster, models.CASCADE, null=True, related_name="+")
    # The clusters that a merge emptied, or that a split made.
    others = models.ManyToManyField(Cluster, related_name="+")
    # The described cluster's changed fields.
    before = models.JSONField(default=dict)
    after = models.JSONField(default=dict)
    # True for a copy of an earlier run's correction, reapplied in a new run.
    carried = models.BooleanField(default=False)
    # The number of the later run that reapplied it, or listed it as not carried over.
    passed_to = models.PositiveIntegerField(null=True)
    undone_at = models.DateTimeField(null=True)
    undone_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["series", "revision"], name="one_correction_a_revision")
        ]

    def __str__(self) -> str:
        return self.summary

    @classmethod
    def awaiting_next_run(cls, series: Series) -> models.QuerySet["Correction"]:
        """Corrections made in a run that was no longer the current one, which the next run has yet to reapply."""
        waiting = cls.objects.filter(series=series, undone_at=None, carried=False, passed_to=None)
        return waiting.exclude(run=None).exclude(run=series.current_run_id)

    def change(self, members: models.QuerySet[Membership], revision: int, **state: object) -> int:
        """Gives memberships a new state, and records the old one. Returns how many there were."""
        if not members.exists():
            return 0
        before = {f"{name}_before": F(name) for name in STATE}
        after = {f"{name}_after": Value(state[name]) if name in state else F(name) for name in STATE}
        insert_rows(
            CorrectedTrack, members, correction_id=Value(self.pk), track_id=F("track"), **before | after
        )
        return members.update(revision=revision, **state)

    def restore(self, now: str, wanted: str, revision: int) -> int:
        """Moves memberships in state `now` to state `wanted` ("before" or "after" this). Returns how many matched."""
        # Django cannot update from a join, and a subquery for each column takes several times as long.
        assignments = ", ".join(f"{column} = change.{name}_{wanted}" for name, column in STATE.items())
        unchanged = " AND ".join(f"member.{column} = change.{name}_{now}" for name, column in STATE.items())
        with connection.cursor() as cursor:
            cursor.execute(
                f"UPDATE {Membership._meta.db_table} member SET revision = %s, {assignments}"
                f" FROM {CorrectedTrack._meta.db_table} change WHERE change.correction_id = %s"
                f" AND member.run_id = %s AND member.track_id = change.track_id AND {unchanged}",
                [revision, self.pk, self.run_id],
            )
            return int(cursor.rowcount)


class CorrectedTrack(models.Model):
    """What one correction did to one track."""

    pk = models.CompositePrimaryKey("correction", "track")
    correction = models.ForeignKey(Correction, models.CASCADE, related_name="changes", **NO_CONSTRAINT)
    track = models.ForeignKey(Track, models.CASCADE, related_name="changes", db_constraint=False)
    cluster_before = models.UUIDField()
    cluster_after = models.UUIDField()
    outlier_before = models.BooleanField()
    outlier_after = models.BooleanField()
    reviewed_before = models.BooleanField()
    reviewed_after = models.BooleanField()

    def __str__(self) -> str:
        return f"{self.track} in {self.correction}"
