from typing import Any
from uuid import UUID

from django.db import models

from clustering.engine.analysis.changes import TRAFFIC_KINDS, Change
from clustering.models.runs import Cluster, Run, Series
from clustering.units import counted

TREND_LENGTH = 60


class ChangeReport(models.Model):
    """What one run, or one placing of new tracks, changed in its series. Clusters go by their numbers.

    It outlasts its run, so that pruning leaves the trend whole.
    """

    series = models.ForeignKey(Series, models.CASCADE, related_name="reports")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="reports")
    # What it was compared with: the same run for a placing, and None for a first run or a fresh start.
    earlier = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    title = models.TextField()
    is_first = models.BooleanField()
    # Pairs of a cluster and its size.
    sizes = models.JSONField()
    outliers = models.PositiveIntegerField()
    stored_changes = models.JSONField(default=list)
    new_outliers = models.JSONField(default=list)
    # The events of the new tracks.
    new_events = models.PositiveIntegerField(default=0)
    # Tracks of the earlier run that this one has too, and how many of them kept their cluster.
    shared = models.PositiveIntegerField(default=0)
    stayed = models.PositiveIntegerField(default=0)
    # Corrections that held in the earlier run and do not in this one, each a dict with `what` and `why`.
    not_carried = models.JSONField(default=list)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.summary or "The traffic is as usual, and there are no new outliers"

    def count_tracks(self, run: Run) -> None:
        counts = run.found.order_by("cluster__number").values_list("cluster__number", "size", "outliers")
        self.sizes = [(number, size - outliers) for number, size, outliers in counts if size > outliers]
        self.outliers = sum(outliers for *_, outliers in counts)

    @property
    def changes(self) -> list[Change]:
        return [Change(*row) for row in self.stored_changes]

    @property
    def summary(self) -> str:
        """What is new in the traffic, or empty. Regrouping old tracks is no news."""
        kinds = [change.kind for change in self.changes]
        parts = [counted(kinds.count(kind), f"{kind} cluster") for kind in TRAFFIC_KINDS if kind in kinds]
        if self.new_outliers:
            parts.append(counted(len(self.new_outliers), "new outlier"))
        if self.new_events:
            parts.append(counted(self.new_events, "new event"))
        return ", ".join(parts)

    def described_changes(self) -> list[dict[str, Any]]:
        """With clusters in place of their numbers."""
        clusters = {cluster.number: cluster for cluster in Cluster.objects.filter(series=self.series_id)}
        return [
            change._asdict() | {"cluster": clusters[change.cluster], "other": clusters.get(change.other or 0)}
            for change in self.changes
        ]


def trend(series_id: UUID, until: int) -> list[ChangeReport]:
    """The latest reports up to one of them, the oldest first."""
    return list(ChangeReport.objects.filter(series=series_id, pk__lte=until).reverse()[:TREND_LENGTH])[::-1]
