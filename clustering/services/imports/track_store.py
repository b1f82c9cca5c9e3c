"""Keeps a dataset's stored tracks in step with what its raw positions give."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import shapely
from django.db import connection
from django.db.models import Exists, Max, OuterRef, Q
from django.utils import timezone

from clustering.models import Dataset, Event, Job, Membership, Run, Series, SharedWork, Stage, Track
from clustering.models.events import Judgement
from clustering.models.insights import invalidate
from clustering.models.jobs import State
from clustering.models.tracks import Cutting, TrackQuerySet
from clustering.services.cluster_statistics import refresh_after_loss
from clustering.services.imports.object_names import name_apart, names_of
from clustering.services.stored_features import forget_tracks
from clustering.storage.bulk_rows import copy_rows
from clustering.storage.extents import stored_extents
from clustering.storage.files import discard
from clustering.tracks.arrays import Tracks, as_datetime, encode_samples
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
    "rest_s": "float8",
}
_AMENDED = ("attributes", "upload_ids", "rest_s")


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
    rests = [0.0] * len(tracks) if tracks.rests is None else tracks.rests.tolist()
    others = zip(tracks.object_ids, starts, ends, counts, metres, lines, samples, rests, strict=True)
    return list(map(TrackRow, keys, tracks.fingerprints(), tracks.attributes, upload_ids, others))


def compress_quickly() -> None:
    """For this transaction. PostgreSQL's default compression would take half of an import's time."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT set_config(name, 'lz4', true) FROM pg_settings"
            " WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
        )


class Replacement(NamedTuple):
    added: int
    retired: int
    # The retired tracks that a new one succeeds.
    continued: int


def replace_tracks(
    dataset: Dataset, replaced: Sequence[int], rows: Sequence[TrackRow], kin: Mapping[str, str]
) -> Replacement:
    """Puts `rows` in the place of the tracks with the keys `replaced`.

    A track with the same samples stays, and only has its attributes, uploads and rest brought up to date.
    Objects with one value in `kin` merge or part, so their tracks may succeed each other.
    """
    current = Track.objects.filter(pk__in=replaced)
    stored = {
        (track.object_key, track.fingerprint): track
        for track in current.only("object_key", "fingerprint", *_AMENDED)
    }
    # An object keeps the name that exports have already given it.
    names = names_of(dataset.pk, {row.key for row in rows if row.key != row.rest[0]})
    revived = _revive(dataset, {(row.key, row.fingerprint) for row in rows} - stored.keys())
    fresh, amended = [], []
    for row in rows:
        identity = (row.key, row.fingerprint)
        if (track := stored.pop(identity, None) or revived.get(identity)) is None:
            fresh.append(row._replace(rest=(names.get(row.key, row.rest[0]), *row.rest[1:])))
        elif (track.attributes, track.upload_ids, track.rest_s) != (
            now := (row.attributes, row.upload_ids, row.rest[-1])
        ):
            track.attributes, track.upload_ids, track.rest_s = now
            amended.append(track)
    Track.objects.bulk_update(amended, _AMENDED, batch_size=200)
    retired = Track.objects.filter(pk__in=[track.pk for track in stored.values()])
    retired.update(retired_at=timezone.now())
    newest = Track.objects.aggregate(pk=Max("pk", default=0))["pk"]
    copy_rows(Track, COLUMNS, ((dataset.pk, *row[:-1], *row.rest) for row in fresh))
    successors = Q(pk__gt=newest, dataset=dataset) | Q(pk__in=[track.pk for track in revived.values()])
    continued = _link_successors(retired, Track.objects.filter(successors), kin) if stored else 0
    name_apart(dataset.pk, dict.fromkeys(row.key for row in rows if row.key not in names))
    return Replacement(len(fresh) + len(revived), len(stored), continued)


def _revive(dataset: Dataset, wanted: set[tuple[str, str]]) -> dict[tuple[str, str], Track]:
    """Restores retired tracks that were rebuilt identically, so that runs and corrections still refer to them."""
    retired = dataset.tracks.filter(
        retired_at__isnull=False, whole=None, fingerprint__in={digest for _, digest in wanted}
    )
    revived = {
        identity: track
        for track in retired.only("dataset", "object_key", "fingerprint", *_AMENDED)
        if (identity := (track.object_key, track.fingerprint)) in wanted
    }
    Track.objects.filter(pk__in=[track.pk for track in revived.values()]).update(retired_at=None)
    Track.successors.through.objects.filter(from_track__in=revived.values()).delete()
    return revived


def delete_tracks(dataset_id: UUID, tracks: TrackQuerySet) -> None:
    """Deletes the tracks, also from their runs and those runs' features, and sets `lost_tracks` on the runs."""
    segments = Track.objects.filter(whole__in=tracks).values_list("pk", flat=True)
    tracks = Track.objects.filter(pk__in=tracks.values("pk").union(segments))
    # No correction may record a track while it is being deleted.
    list(Series.objects.filter(dataset=dataset_id).order_by("pk").select_for_update(no_key=True))
    runs = Run.objects.filter(series__dataset=dataset_id, published_at__isnull=False)
    losing = set(
        runs.filter(pk__in=Membership.objects.filter(track__in=tracks).values("run")).values_list(
            "pk", flat=True
        )
    )
    runs.filter(pk__in=losing).update(lost_tracks=True)
    keys, extents = stored_extents(tracks)
    tracks.only("pk").delete()
    # A verdict on a track without times holds one of its positions.
    still_there = Event.objects.filter(track__dataset=dataset_id, lat=OuterRef("lat"), lon=OuterRef("lon"))
    if len(keys):
        Judgement.objects.filter(dataset=dataset_id, start=None).exclude(Exists(still_there)).delete()
    # A filtered run may have some as anchors.
    for run in runs.filter(Q(pk__in=losing) | ~Q(series__track_filter={})) if len(keys) else ():
        forget_tracks(run, keys, extents)
        if run.pk in losing:
            refresh_after_loss(run)
            invalidate(run.insights.all())
    # What an unfinished run saved for its retry was computed from them too.
    saved = Stage.objects.filter(job__dataset=dataset_id).exclude(output="")
    for name in saved.values_list("output", flat=True):
        discard(name)
    saved.update(output="")
    SharedWork.objects.filter(job__dataset=dataset_id).only("pk").delete()


def prune_retired(dataset_id: UUID) -> None:
    """Deletes the retired tracks that no run has a part of, and the segments that no series wants.

    A running job may yet publish some, so it has to end first.
    """
    retired = Track.objects.filter(dataset=dataset_id, retired_at__isnull=False, memberships=None)
    unused = retired.filter(whole=None).exclude(segments__memberships__isnull=False)
    cutting = (each for each in Series.objects.filter(dataset=dataset_id) if each.filter.cuts)
    unwanted = Cutting.objects.filter(whole__dataset=dataset_id).exclude(
        clip__in=[each.clip().digest for each in cutting]
    )
    if not Job.objects.filter(dataset=dataset_id, state=State.RUNNING).exists():
        unwanted.delete()
        loose = retired.filter(~Exists(Cutting.objects.filter(segment=OuterRef("pk"))), whole__isnull=False)
        keys = [*unused.values_list("pk", flat=True), *loose.values_list("pk", flat=True)]
        retired.filter(pk__in=keys).only("pk").delete()


def _link_successors(retired: TrackQuerySet, fresh: TrackQuerySet, kin: Mapping[str, str]) -> int:
    """Links each retired track to its object's new track with the same line, or else to the first that overlaps it.

    Returns how many have a successor.
    """
    fields = ("pk", "object_key", "started_at", "ended_at", "position_count", "length_m")
    same_lines, any_track = defaultdict(list), {}
    timelines: defaultdict[str, list[tuple[Any, ...]]] = defaultdict(list)
    for pk, own_key, start, end, count, metres in fresh.order_by("ended_at").values_list(*fields):
        key = kin.get(own_key, own_key)
        same_lines[key, count, round(metres, 3)].append(pk)
        timelines[key] += [(end, start, pk)] if start else []
        any_track[key] = pk
    successor = {}
    for pk, own_key, start, end, count, metres in retired.values_list(*fields):
        key = kin.get(own_key, own_key)
        # Prefer the same line: a reimport in another time zone shifts every track, perhaps onto another's times.
        if len(same := same_lines[key, count, round(metres, 3)]) == 1:
            successor[pk] = same[0]
        elif start and (timeline := timelines[key]):
            if (after := bisect_left(timeline, (start,))) < len(timeline) and timeline[after][1] <= end:
                successor[pk] = timeline[after][2]
        elif key in any_track:
            successor[pk] = any_track[key]
    link = Track.successors.through
    # Their own predecessors are linked too, so that the chain survives when they are pruned.
    earlier = link.objects.filter(to_track__in=successor).values_list("from_track", "to_track")
    pairs = [*successor.items(), *((first, successor[second]) for first, second in earlier)]
    link.objects.bulk_create(
        [link(from_track_id=old, to_track_id=new) for old, new in pairs], ignore_conflicts=True
    )
    return len(successor)
