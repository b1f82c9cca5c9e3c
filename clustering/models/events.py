from datetime import tzinfo
from typing import Any, Self

from django.contrib.gis.db import models

from clustering.engine.events.kinds import Kind
from clustering.engine.events.sentences import event_sentence
from clustering.models.access import Owned
from clustering.models.datasets import Dataset
from clustering.models.runs import Run
from clustering.models.tracks import Track
from clustering.units import Units


class Verdict(models.TextChoices):
    OPEN = "", "Not yet judged"
    CONFIRMED = "confirmed"
    DISMISSED = "dismissed"


class Occurrence(models.Model):
    """What happened, when and where: enough to know an event again in another run."""

    kind = models.CharField(max_length=20)
    start = models.DateTimeField(null=True)
    end = models.DateTimeField(null=True)
    lat = models.FloatField()
    lon = models.FloatField()
    verdict = models.CharField(max_length=10, choices=Verdict, blank=True)

    class Meta:
        abstract = True

    def same(self) -> models.Q:
        """Matches the others of one object that are this one: of its kind, and at its time or else its place."""
        fields: dict[str, Any] = {"start__lt": self.end, "end__gt": self.start}
        return models.Q(
            kind=self.kind, **fields if self.start else {"start": None, "lat": self.lat, "lon": self.lon}
        )


class EventQuerySet(models.QuerySet["Event"]):
    def described(self) -> models.QuerySet[Any]:
        """With each one's `object_id`, and its track's `cluster`, `cluster_name`, `colour` and `outlier`."""
        member = models.FilteredRelation(
            "track__memberships", condition=models.Q(track__memberships__run=models.F("run"))
        )
        return self.alias(member=member).annotate(
            object_id=models.F("track__object_id"),
            cluster=models.F("member__cohort__cluster__number"),
            cluster_name=models.F("member__cohort__cluster__name"),
            colour=models.F("member__cohort__cluster__colour"),
            outlier=models.F("member__outlier"),
        )

    def matching(self, kind: str | None, verdict: str | None) -> Self:
        """`verdict` may also be "open" or "any". Without one, the dismissed are left out."""
        events = self.filter(kind=kind) if kind else self
        if verdict:
            return (
                events
                if verdict == "any"
                else events.filter(verdict=Verdict.OPEN if verdict == "open" else verdict)
            )
        return events.exclude(verdict=Verdict.DISMISSED)


class Event(Owned, Occurrence):
    """A stretch where one of a run's tracks did what the others of its route do not."""

    members_path = "run__series__dataset__project__members"

    run = models.ForeignKey(Run, models.CASCADE, related_name="events", db_index=False)
    track = models.ForeignKey(Track, models.CASCADE, related_name="events")
    score = models.FloatField()
    # Its meaning depends on the `Kind`.
    amount = models.FloatField()
    stretch = models.LineStringField(spatial_index=False)

    objects = EventQuerySet.as_manager()

    class Meta:
        ordering = ["-score", "track", "start"]
        indexes = [models.Index(fields=["run", "-score"], name="oddest_events")]

    def __str__(self) -> str:
        return Kind[self.kind.upper()].title_text

    def sentence(self, units: Units, zone: tzinfo) -> str:
        return event_sentence(Kind[self.kind.upper()], self.amount, self.start, self.end, units, zone)


class Judgement(Occurrence):
    """A verdict as it was given, for later runs to take up."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="judgements")
    object_key = models.TextField()

    def __str__(self) -> str:
        return f"{self.kind} of {self.object_key}: {self.verdict}"
