from typing import Self

from django.db import models

from clustering.models.access import Owned, Visitor
from clustering.models.accounts import User
from clustering.models.datasets import Dataset
from clustering.models.runs import Run
from clustering.models.schedules import Schedule


class Notice(Owned):
    """Tells one member that a dataset's clusters changed, or that work on them stopped."""

    class Kind(models.TextChoices):
        CHANGED = "changed"
        FAILED = "failed"
        PAUSED = "paused"

    members_path = "dataset__project__members"

    user = models.ForeignKey(User, models.CASCADE, related_name="notices")
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="notices")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    # The one that failed or paused.
    schedule = models.ForeignKey(Schedule, models.SET_NULL, null=True, related_name="+")
    kind = models.CharField(max_length=10, choices=Kind)
    text = models.TextField()
    read = models.BooleanField(default=False)
    awaits_mail = models.BooleanField(default=False)

    class Meta:
        ordering = ["-created_at", "pk"]
        indexes = [
            models.Index(fields=["created_at"], name="notices_by_age"),
            models.Index(fields=["created_at"], condition=models.Q(awaits_mail=True), name="notices_to_mail"),
        ]

    def __str__(self) -> str:
        return self.text

    @classmethod
    def visible_to(cls, visitor: Visitor) -> models.QuerySet[Self]:
        return super().visible_to(visitor).filter(user=visitor.pk)
