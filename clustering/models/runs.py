from collections.abc import Collection
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models.functions import Least, Now

from clustering.engine.naming.spelling import Name
from clustering.engine.settings import Settings
from clustering.errors import InputError
from clustering.models.access import NAME_LENGTH, Owned
from clustering.models.accounts import User
from clustering.models.datasets import Dataset
from clustering.models.filters import TrackFilter
from clustering.models.places import Place
from clustering.models.tracks import Cutting, Track, TrackQuerySet
from clustering.palette import free_colours
from clustering.tracks.segments import Clip

# A track that belongs less firmly than this is put in the review queue.
DOUBTFUL = 0.3
# Skips the constraint on bulk-written foreign keys. Safe, because writing and deleting both lock the series.
NO_CONSTRAINT: dict[str, Any] = {"db_constraint": False, "db_index": False}


def _undecided(weak: models.Q) -> models.Q:
    return models.Q(reviewed=False) & (models.Q(outlier=True) | models.Q(event_score__gt=0) | weak)


# All that the queue's index can know, since a track's cluster is in another table.
MAY_BE_IN_DOUBT = _undecided(models.Q(firmness__lt=DOUBTFUL))


def in_doubt() -> models.Q:
    """Matches the review queue's memberships."""
    # Low firmness counts only in the cluster that the engine chose, not after a merge or split moved the track.
    return MAY_BE_IN_DOUBT & _undecided(models.Q(cohort__cluster=models.F("cohort__machine_cluster")))


class Series(Owned):
    """A dataset's runs with the same `by`, method and filter. They share their clusters."""

    members_path = "dataset__project__members"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="series")
    by = models.CharField(max_length=10)
    method = models.CharField(max_length=10)
    track_filter = models.JSONField(default=dict)
    current_run = models.ForeignKey("Run", models.SET_NULL, null=True, related_name="+")
    # Counts the edits. Clusters, cohorts and memberships note the revision that last changed them.
    revision = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["dataset", "by", "method", "track_filter"], name="one_series_a_question"
            )
        ]

    def __str__(self) -> str:
        return f"{self.dataset} by {self.by}"

    @staticmethod
    def key(settings: Settings, track_filter: TrackFilter) -> dict[str, Any]:
        """The fields that tell a dataset's series apart."""
        return {"by": settings.by, "method": settings.method, "track_filter": track_filter.stored()}

    @property
    def filter(self) -> TrackFilter:
        return TrackFilter.model_validate(self.track_filter)

    def clip(self) -> Clip:
        return self.filter.clip_in(self.dataset_id)

    def tracks(self) -> TrackQuerySet:
        """What a new run of this series would cluster, once any `uncut_tracks` have been cut."""
        if not self.filter.cuts:
            return self.whole_tracks()
        cuttings = Cutting.objects.filter(clip=self.clip().digest, whole__in=self.whole_tracks())
        return Track.objects.filter(self.filter.period(), pk__in=cuttings.values("segment"))

    def uncut_tracks(self) -> TrackQuerySet:
        if not self.filter.cuts:
            return Track.objects.none()
        return self.whole_tracks().exclude(cuttings__clip=self.clip().digest)

    def widest(self) -> "Series":
        """The series that cuts tracks as this one does, and filters none out. It is not saved."""
        return Series(dataset_id=self.dataset_id, track_filter=self.filter.only_cutting().stored())

    def whole_tracks(self) -> TrackQuerySet:
        everything = Track.objects.filter(dataset=self.dataset_id).current()
        tracks = self.filter.applied(everything)
        if self.filter.last_days is None:
            return tracks
        # The window ends at the newest track, so a stalled feed does not empty it. Future times are ignored.
        end = everything.aggregate(
            end=Least(models.Max("ended_at", filter=models.Q(ended_at__lte=Now())), Now())
        )
        return tracks.filter(ended_at__gte=end["end"] - timedelta(days=self.filter.last_days))

    def next_revision(self) -> int:
        """Also locks the series until the transaction ends."""
        Series.objects.filter(pk=self.pk).update(revision=models.F("revision") + 1)
        self.refresh_from_db(fields=["revision"])
        return self.revision

    def next_number(self) -> int:
        return int(self.clusters.aggregate(last=models.Max("number", default=0))["last"]) + 1

    def new_clusters(
        self, count: int, taken_colours: Collection[str], *, by_hand: bool = False
    ) -> list["Cluster"]:
        first = self.next_number()
        return Cluster.objects.bulk_create(
            Cluster(series=self, number=number, name=f"Cluster {number}", colour=colour, made_by_hand=by_hand)
            for number, colour in zip(range(first, first + count), free_colours(taken_colours), strict=False)
        )


def run_path(run: "Run", filename: str) -> str:
    return f"{run.series.dataset_id}/runs/{run.pk}-{filename}"


class Run(Owned):
    """One clustering. It has a result once it is published."""

    members_path = "series__dataset__project__members"

    series = models.ForeignKey(Series, models.CASCADE, related_name="runs")
    number = models.PositiveIntegerField()
    name = models.CharField(max_length=NAME_LENGTH)
    settings = models.JSONField()
    # The name, reading options and cleaning options of each upload, as they were when the tracks were loaded.
    uploads = models.JSONField(default=list)
    # A run with a source groups that run's stored features again, and trains nothing.
    source = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    # If set, the run ignores earlier runs' clusters and corrections.
    afresh = models.BooleanField(default=False)
    # The first cluster since the last fresh start. Runs with the same one share a log of corrections.
    first_number = models.PositiveIntegerField(default=1)
    # The series' revision when the log was last applied to it, and what did not hold then: `id`, `what` and `why`.
    log_revision = models.PositiveIntegerField(default=0)
    unapplied = models.JSONField(default=list)
    # Whoever started it by hand.
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    # A schedule never prunes it.
    pinned = models.BooleanField(default=False)
    published_at = models.DateTimeField(null=True)
    # Set when removing an upload deletes tracks that this run had.
    lost_tracks = models.BooleanField(default=False)
    model_file = models.FileField(upload_to=run_path, max_length=200)
    features_file = models.FileField(upload_to=run_path, max_length=200)
    k_evidence = models.JSONField(default=list)
    scores = models.JSONField(default=dict)
    # The tolerance and the smallest route that applied; see `Model.route_rules`.
    route_rules = models.JSONField(default=dict)
    # The days that its tracks cover; None if that has not been worked out.
    days = models.FloatField(null=True)
    # Whether events were sought.
    has_events = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name

    @property
    def engine_settings(self) -> Settings:
        return Settings.model_validate(self.settings)

    @staticmethod
    def plain_name(number: int) -> str:
        return f"Run {number}"

    def require_result(self) -> None:
        if self.published_at is None:
            raise InputError("This run has no result yet.")

    def predecessor(self) -> "Run | None":
        """The run that this one would continue, if it were published now."""
        current = Series.objects.filter(pk=self.series_id).values("current_run")
        return None if self.afresh else Run.objects.filter(pk__in=current).first()

    def template(self) -> "Run | None":
        """The run whose log this one takes up: its predecessor or, for a filter's first run, that of all the tracks."""
        series = self.series
        if self.afresh or series.clusters.exists():
            return self.predecessor()
        whole = series.dataset.series.filter(
            by=series.by, method=series.method, track_filter=series.widest().track_filter
        )
        return Run.objects.filter(pk__in=whole.values("current_run")).first()

    def doubts(self) -> models.QuerySet["Membership"]:
        """The tracks with events, the outliers and the doubtful tracks that nobody has decided on, the worst first."""
        return self.memberships.filter(in_doubt()).order_by("-event_score", "-outlier", "firmness", "track")

    def size(self) -> int:
        return int(self.found.aggregate(size=models.Sum("size", default=0))["size"])

    def cluster_summaries(self) -> list["RunCluster"]:
        """The run's clusters that have tracks, by number."""
        found = self.found.filter(size__gt=0).defer("figures")
        return list(found.select_related("cluster").order_by("cluster__number"))

    def shown_clusters(self) -> list["RunCluster"]:
        """Those that have more than outliers, which pages count in no cluster."""
        return [each for each in self.cluster_summaries() if each.members]

    def busiest_clusters(self) -> list["RunCluster"]:
        """The shown ones, by their traffic."""
        return sorted(self.shown_clusters(), key=lambda each: -each.members)


class PlacedFeatures(models.Model):
    """What one placing added to a run's features file. See `services.stored_features`."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="placed_features")
    arrays = models.BinaryField()

    def __str__(self) -> str:
        return f"Tracks placed into {self.run}"


class Cluster(Owned):
    """A cluster that persists across a series' runs, with the name, colour, notes and approval that users gave it."""

    members_path = "series__dataset__project__members"

    series = models.ForeignKey(Series, models.CASCADE, related_name="clusters")
    number = models.PositiveIntegerField()
    name = models.CharField(max_length=NAME_LENGTH)
    colour = models.CharField(max_length=7)
    notes = models.TextField(blank=True)
    approved = models.BooleanField(default=False)
    made_by_hand = models.BooleanField(default=False)
    # For each field that a person can edit, the series' revision that last changed it.
    revisions = models.JSONField(default=dict)
    # The parts of the name that Trajsite gave it, which is `name` too until a person gives another.
    origin = models.TextField(blank=True)
    destination = models.TextField(blank=True)
    detail = models.TextField(blank=True)
    is_two_way = models.BooleanField(default=False)
    origin_place = models.ForeignKey(Place, models.SET_NULL, null=True, related_name="+")
    destination_place = models.ForeignKey(Place, models.SET_NULL, null=True, related_name="+")

    NAMING_FIELDS = ("name", *Name._fields, "is_two_way", "origin_place", "destination_place")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["series", "number"], name="one_cluster_a_number")]

    def __str__(self) -> str:
        return self.name

    @property
    def name_parts(self) -> Name:
        return Name(self.origin, self.destination, self.detail)

    @property
    def auto_name(self) -> str:
        """Empty until Trajsite has named it."""
        return self.name_parts.spelled(self.is_two_way)[:NAME_LENGTH]

    @property
    def default_name(self) -> str:
        return self.auto_name or f"Cluster {self.number}"

    def rename_from(self, parts: Name, is_two_way: bool) -> None:
        """A name that a person gave stays."""
        is_given = self.name != self.default_name
        self.origin, self.destination, self.detail, self.is_two_way = *parts, is_two_way
        self.name = self.name if is_given else self.default_name

    def revised(self, changes: dict[str, Any], revision: int) -> dict[str, Any]:
        """The columns to write for some changes to its description."""
        return changes | {"revisions": self.revisions | dict.fromkeys(changes, revision)}

    @property
    def is_described(self) -> bool:
        return self.name != self.default_name or bool(self.notes) or self.approved


class RunCluster(models.Model):
    """A cluster as one run found it."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="found")
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+")
    # The engine's number for it in the run's model; None for a cluster that someone made.
    label = models.PositiveIntegerField(null=True)
    machine_representative = models.ForeignKey(Track, models.SET_NULL, null=True, related_name="+")
    # These follow corrections. The size includes the outliers.
    size = models.PositiveIntegerField(default=0)
    outliers = models.PositiveIntegerField(default=0)
    tightness = models.FloatField(default=0)
    # The series' revision that last gave it a track or took one.
    revision = models.PositiveIntegerField(default=0)
    representative = models.ForeignKey(Track, models.SET_NULL, null=True, related_name="+")
    # Its `Figures` when they were last asked for, and what they were measured on; see `figures_of`.
    figures = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "label"], name="one_cluster_a_label")]

    def __str__(self) -> str:
        return f"{self.cluster} in {self.run}"

    @property
    def members(self) -> int:
        return self.size - self.outliers


class Cohort(models.Model):
    """Tracks that a run put in `machine_cluster`, and that are in `cluster` after corrections.

    A merge rewrites these few rows, and no memberships. Merges can leave several with the same two clusters.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="cohorts")
    machine_cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+")
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+")
    revision = models.PositiveIntegerField(db_default=0)

    def __str__(self) -> str:
        return f"Tracks of {self.machine_cluster} in {self.cluster}"


class Membership(models.Model):
    """A track of a run."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="memberships", **NO_CONSTRAINT)
    track = models.ForeignKey(Track, models.CASCADE, related_name="memberships", **NO_CONSTRAINT)
    # DO_NOTHING is safe: a cohort is deleted only with its run, which deletes the memberships too.
    cohort: "models.ForeignKey[Cohort, Cohort]" = models.ForeignKey(
        Cohort, models.DO_NOTHING, related_name="+", **NO_CONSTRAINT
    )
    firmness = models.FloatField()
    outlier_score = models.FloatField()
    # After corrections. The engine's own verdict is `outlier_score` above 1.
    outlier = models.BooleanField()
    # Someone has decided where this track belongs.
    reviewed = models.BooleanField(db_default=False)
    revision = models.PositiveIntegerField(db_default=0)
    # The score of its oddest event that nobody has judged, or 0.
    event_score = models.FloatField(db_default=0)
    # Added to the finished run, which was not trained on it.
    placed = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["track", "run"], name="one_membership_a_track")]
        indexes = [
            models.Index(fields=["run"], name="run_memberships"),
            models.Index(
                fields=["run", "-event_score", "-outlier", "firmness", "track"],
                condition=MAY_BE_IN_DOUBT,
                name="doubts",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.track} in {self.cluster}"

    @property
    def cluster(self) -> Cluster:
        return self.cohort.cluster

    @property
    def cluster_id(self) -> UUID:
        return self.cohort.cluster_id

    @property
    def machine_cluster_id(self) -> UUID:
        return self.cohort.machine_cluster_id
