from django.db import models, transaction
from django.utils import timezone

from clustering.engine.archive import Arrays, from_bytes
from clustering.models.runs import Run
from clustering.models.tracks import Track
from clustering.storage.bulk_rows import binary_rows


class Insight(models.Model):
    """A cached answer that only a worker can compute: a track's explanation or, with no track, the run's layout."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="insights")
    track = models.ForeignKey(Track, models.CASCADE, null=True, related_name="+")
    # An explanation includes a picture of this track, so deleting the track must delete the explanation.
    representative = models.ForeignKey(Track, models.CASCADE, null=True, related_name="+")
    asked_at = models.DateTimeField(default=timezone.now)
    answer = models.BinaryField(null=True)
    failed = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "track"], name="one_insight_a_track", nulls_distinct=False)
        ]

    def __str__(self) -> str:
        return f"Insight into {self.run}"

    @property
    def arrays(self) -> Arrays:
        """Empty until the worker has answered."""
        # A layout can be many megabytes, which Django would fetch as text.
        answers = binary_rows(Insight.objects.filter(pk=self.pk).exclude(answer=None).values_list("answer"))
        return from_bytes(answers[0][0]) if answers else {}


def invalidate(insights: models.QuerySet[Insight]) -> None:
    insights.delete()
    # Until the change is committed, a worker may still answer from the state before it.
    transaction.on_commit(insights.delete)
