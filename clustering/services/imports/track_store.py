"""Keeps a dataset's stored tracks in step with what its raw positions give."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import shapely
from django.db import connection
from django.db.models import F, Min, QuerySet
from django.utils import timezone

from clustering.models import Dataset, Job, Membership, Run, Series, Track
from clustering.models.jobs import State
from clustering.models.tracks import TrackQuerySet
from clustering.services.cluster_statistics import refresh_cluster_statistics
from clustering.storage.bulk_rows import copy_rows
from clustering.storage.files import load_arrays
from clustering.tracks.arrays import Tracks, as_datetime, encode_samples
from clustering.tracks.cleaning.building import names_apart
from clustering.tracks.lines import lengths, simplified_lines

COLUMNS = {
    "dataset_id": "uuid",
    "object_key": "text",
    "fingerprint": "text",
    "attributes": "jsonb",
    "upload_ids": "jsonb",
    "object_id": "text",
    "started_at": "timestamptz",
    "ended_at": "timestamptz",
    "position_count": "int4",
    "length_m": "float8",
    # PostGIS reads a binary geometry as EWKB.
    "line": "bytea",
    "samples": "bytea",
}


class TrackRow(NamedTuple):
    """A track as it is stored. `rest` has the values of the `COLUMNS` that follow these."""

    key: str
    fingerprint: str
    attributes: dict[str, str]
    upload_ids: list[str]
    rest: tuple[Any, ...]


def track_rows(tracks: Tracks, keys: Sequence[str], upload_ids: Sequence[list[str]]) -> list[TrackRow]:
    if not len(tracks):
        return []
    lines = shapely.to_wkb(shapely.set_srid(simplified_lines(tracks), 4326), include_srid=True)
    starts, ends = (map(as_datetime, times.tolist()) for times in tracks.time_spans())
    counts, metres = np.diff(tracks.offsets).tolist(), lengths(tracks).tolist()
    samples = (encode_samples(tracks[i]) for i in range(len(tracks)))
    rests = zip(tracks.object_ids, starts, ends, counts, metres, lines, samples, strict=True)
    return list(map(TrackRow, keys, tracks.fingerprints(), tracks.attributes, upload_ids, rests))


def compress_quickly() -> None:
    """For this transaction. PostgreSQL's default compression would take half of an import's time."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT set_config(name, 'lz4', true) FROM pg_settings"
            " WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
        )


def replace_tracks(dataset: Dataset, objects: Sequence[str], rows: Sequence[TrackRow]) -> tuple[int, int]:
    """Makes `rows` the current tracks of `objects`, and counts the tracks added and retired.

    A track with the same samples stays, and only has its attributes and uploads brought up to date.
    """
    current = Track.objects.filter(dataset=dataset, object_key__in=objects).current()
    stored = {
        (track.object_key, track.fingerprint): track
        for track in current.only("object_key", "object_id", "fingerprint", "attributes", "upload_ids")
    }
    known = [track.pk for track in stored.values()]
    # An object keeps the name that exports have already given it.
    names = {track.object_key: track.object_id for track in stored.values()}
    revived = _revive(dataset, {(row.key, row.fingerprint) for row in rows} - stored.keys())
    fresh, amended = [], []
    for row in rows:
        identity = (row.key, row.fingerprint)
        if (track := stored.pop(identity, None) or revived.get(identity)) is None:
            fresh.append(row._replace(rest=(names.get(row.key, row.rest[0]), *row.rest[1:])))
        elif (track.attributes, track.upload_ids) != (row.attributes, row.upload_ids):
            track.attributes, track.upload_ids = row.attributes, row.upload_ids
            amended.append(track)
    Track.objects.bulk_update(amended, ["attributes", "upload_ids"], batch_size=200)
    retired = Track.objects.filter(pk__in=[track.pk for track in stored.values()])
    retired.update(retired_at=timezone.now())
    copy_rows(Track, COLUMNS, ((dataset.pk, *row[:-1], *row.rest) for row in fresh))
    if stored:
        _link_successors(retired, current.exclude(pk__in=known))
    return len(fresh) + len(revived), len(stored)


def _revive(dataset: Dataset, wanted: set[tuple[str, str]]) -> dict[tuple[str, str], Track]:
    """Restores retired tracks that were rebuilt identically, so that runs and corrections still refer to them."""
    retired = dataset.tracks.filter(retired_at__isnull=False, object_key__in={key for key, _ in wanted})
    revived = {
        identity: track
        for track in retired.only("dataset", "object_key", "fingerprint", "attributes", "upload_ids")
        if (identity := (track.object_key, track.fingerprint)) in wanted
    }
    Track.objects.filter(pk__in=[track.pk for track in revived.values()]).update(retired_at=None)
    Track.successors.through.objects.filter(from_track__in=revived.values()).delete()
    return revived


def name_objects_apart(dataset: Dataset) -> None:
    """Makes object names unique: objects with no id are named after their files, and uploads may share a name."""
    current = dataset.tracks.current()
    if not current.exclude(object_id=F("object_key")).exists():
        return
    oldest_first = current.values("object_key", "object_id").annotate(first=Min("pk")).order_by("first")
    for key, name in names_apart({one["object_key"]: one["object_id"] for one in oldest_first}).items():
        current.filter(object_key=key).update(object_id=name)


def delete_tracks(dataset_id: UUID, tracks: QuerySet[Track]) -> None:
    """Deletes the tracks, also from their runs, and sets `lost_tracks` on those runs."""
    # No correction may record a track while it is being deleted.
    list(Series.objects.filter(dataset=dataset_id).order_by("pk").select_for_update(no_key=True))
    runs = Run.objects.filter(pk__in=Membership.objects.filter(track__in=tracks).values("run"))
    runs.update(lost_tracks=True)
    affected = list(runs)
    tracks.only("pk").delete()
    for run in affected:
        refresh_cluster_statistics(run, load_arrays(run.features_file))


def prune_retired(dataset_id: UUID) -> None:
    """Deletes the retired tracks that no run has. A running job may yet publish some, so it has to end first."""
    unused = list(
        Track.objects.filter(dataset=dataset_id, retired_at__isnull=False, memberships=None).values_list(
            "pk", flat=True
        )
    )
    if unused and not Job.objects.filter(dataset=dataset_id, state=State.RUNNING).exists():
        Track.objects.filter(pk__in=unused, retired_at__isnull=False, memberships=None).only("pk").delete()


def _link_successors(retired: TrackQuerySet, fresh: TrackQuerySet) -> None:
    """Links each retired track to its object's new track with the same line, or else to those overlapping in time."""
    fields = ("pk", "object_key", "started_at", "ended_at", "position_count", "length_m")
    fresh_by_object = defaultdict(list)
    for track in fresh.only(*fields):
        fresh_by_object[track.object_key].append(track)
    link = Track.successors.through
    links = []
    for old in retired.only(*fields).prefetch_related("predecessors"):
        candidates = fresh_by_object[old.object_key]
        successors = [new for new in candidates if _overlap(old, new)]
        # Prefer the same line: a reimport in another time zone shifts every track, perhaps onto another's times.
        same_line = [new for new in candidates if _is_same_line(old, new)]
        successors = same_line if len(same_line) == 1 else successors
        # Its own predecessors are linked too, so that the chain survives when it is pruned.
        links += [
            link(from_track=each, to_track=new)
            for each in (old, *old.predecessors.all())
            for new in successors
        ]
    link.objects.bulk_create(links, ignore_conflicts=True)


def _is_same_line(one: Track, other: Track) -> bool:
    return one.position_count == other.position_count and abs(one.length_m - other.length_m) < 0.001


def _overlap(one: Track, other: Track) -> bool:
    if not (one.started_at and one.ended_at and other.started_at and other.ended_at):
        return True
    return one.started_at <= other.ended_at and other.started_at <= one.ended_at
