from collections.abc import Sequence
from typing import Self

import numpy as np
from django.contrib.gis.db import models
from django.contrib.postgres.indexes import GinIndex, OpClass
from django.db.models import Func, Value
from django.db.models.functions import Cast, Upper
from django.db.models.lookups import Contains

from clustering.models.datasets import Dataset, Upload
from clustering.storage.bulk_rows import binary_rows, is_any_of
from clustering.tracks.arrays import Tracks, decode_samples

# A track's id and the values of its attributes, as one text.
SEARCHED = Upper(
    Func(
        "object_id",
        Value("\n"),
        Cast(Func("attributes", Value("$.*"), function="jsonb_path_query_array"), models.TextField()),
        arg_joiner=" || ",
        output_field=models.TextField(),
        template="%(expressions)s",
    )
)


def mentioning(text: str) -> models.Q:
    """Tracks that have the text in their id or attributes."""
    return models.Q(Contains(SEARCHED, Upper(Value(text))))


# SQL for the two halves of a name such as "export.csv (2)". One with no number counts as the first, and the
# stem is hashed, since it may be too long for an index.
NAME_STEM = "md5(regexp_replace(%(expressions)s, ' [(][0-9]{1,9}[)]$', ''))"
NAME_NUMBER = "coalesce(substring(%(expressions)s, ' [(]([0-9]{1,9})[)]$')::int, 1)"


class TrackQuerySet(models.QuerySet["Track"]):
    def current(self) -> Self:
        return self.filter(retired_at=None)

    def from_upload(self, upload: Upload) -> Self:
        """Those that have positions of the upload, retired or not."""
        return self.filter(dataset=upload.dataset_id, upload_ids__contains=[str(upload.pk)])

    def in_order(self, keys: Sequence[int]) -> Tracks:
        """The full samples of the tracks with these keys, without their attributes."""
        wanted = self.filter(is_any_of("id", np.array(keys, int))).values_list(
            "pk", "object_id", "samples", "rest_s"
        )
        rows = {key: rest for key, *rest in binary_rows(wanted)}
        if rows.keys() != set(keys):
            raise Track.DoesNotExist
        return Tracks.from_parts(
            [decode_samples(rows[key][1]) for key in keys],
            [rows[key][0] for key in keys],
            rests=np.array([rows[key][2] for key in keys], float),
        )


class Track(models.Model):
    """One trip of one object. Its samples never change: new data retires it and records its successors."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="tracks", db_index=False)
    object_key = models.TextField()
    object_id = models.TextField()
    fingerprint = models.CharField(max_length=32)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    position_count = models.PositiveIntegerField()
    length_m = models.FloatField()
    # How long the object was seen to stay where the track ends.
    rest_s = models.FloatField(db_default=0)
    attributes = models.JSONField(default=dict)
    # Simplified for maps and area queries. Longitudes run on past ±180°, so that it has no jump.
    line = models.LineStringField(spatial_index=True)
    samples = models.BinaryField()
    # The ids of the uploads that its samples came from. Removing any of them deletes the track.
    upload_ids = models.JSONField(default=list)
    retired_at = models.DateTimeField(null=True)
    # For a segment, the track that it was cut from. A segment is retired from the start, as only runs have it.
    whole = models.ForeignKey("self", models.CASCADE, null=True, related_name="segments", db_index=False)
    successors = models.ManyToManyField("self", symmetrical=False, related_name="predecessors")

    objects = TrackQuerySet.as_manager()

    class Meta:
        indexes = [
            # With the other columns here, counting a dataset's tracks reads none of their wide rows.
            models.Index(
                fields=["dataset", "object_key", "ended_at"],
                include=["id", "retired_at", "started_at"],
                name="tracks_by_object",
            ),
            models.Index(
                fields=["dataset", "fingerprint"],
                condition=models.Q(retired_at__isnull=False),
                name="retired_tracks",
            ),
            models.Index(
                "dataset",
                *(models.Func("object_id", template=each) for each in (NAME_STEM, NAME_NUMBER)),
                condition=models.Q(retired_at=None) & ~models.Q(object_id=models.F("object_key")),
                name="tracks_by_given_name",
            ),
            models.Index(fields=["whole"], condition=models.Q(whole__isnull=False), name="segments"),
            models.Index(
                fields=["dataset", "fingerprint"], condition=models.Q(retired_at=None), name="current_tracks"
            ),
            GinIndex(fields=["attributes"], opclasses=["jsonb_path_ops"], name="track_attributes"),
            GinIndex(OpClass(SEARCHED, "gin_trgm_ops"), name="track_search"),
        ]

    def __str__(self) -> str:
        return f"Track of {self.object_id}"

    @property
    def seconds(self) -> float | None:
        return (
            (self.ended_at - self.started_at).total_seconds() if self.started_at and self.ended_at else None
        )


class Cutting(models.Model):
    """A track's segment within an area and a band. That may be the track itself, or None if it lies outside."""

    # The digest of the `Clip`.
    clip = models.CharField(max_length=32)
    whole = models.ForeignKey(Track, models.CASCADE, related_name="cuttings")
    segment = models.ForeignKey(Track, models.CASCADE, null=True, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["clip", "whole"], include=["segment"], name="cuttings")]

    def __str__(self) -> str:
        return f"Cutting of {self.whole}"


class TrackChange(models.Model):
    """What an import or rebuild job was asked to do, besides reading the job's upload if it has one.

    The settings reach the upload and the dataset only with the job's result.
    """

    job = models.OneToOneField("Job", models.CASCADE, related_name="track_change")
    # Only the settings that were given; the rest stay as they are.
    read_options = models.JSONField(default=dict)
    cleaning_options = models.JSONField(default=dict)
    # One preview's options cover several files, so each file ignores the options that do not fit it.
    previewed = models.BooleanField(default=False)
    # The preview did have several, so the options also give way to what this file says itself.
    shared = models.BooleanField(default=False)
    removed = models.ForeignKey(Upload, models.SET_NULL, null=True, related_name="removals")

    def __str__(self) -> str:
        return f"Change by {self.job}"
