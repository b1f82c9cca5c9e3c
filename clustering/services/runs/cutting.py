"""Stores the segments of a series' tracks. Each track is cut once for an area and a band, whoever asks."""

from dataclasses import replace

import numpy as np
from django.db import transaction
from django.db.models import F, Max, OuterRef, Subquery
from django.utils import timezone

from clustering.engine.stages import Progress
from clustering.jobs.locks import lock_until_commit
from clustering.models import Series, Track
from clustering.models.tracks import Cutting
from clustering.services.imports.track_store import COLUMNS, compress_quickly, track_rows
from clustering.storage.bulk_rows import analyse, copy_rows
from clustering.tracks.segments import Clip

BLOCK_TRACKS = 1000


def cut_tracks(series: Series, progress: Progress) -> None:
    if not (clip := series.clip()):
        return
    keys = list(series.uncut_tracks().order_by("pk").values_list("pk", flat=True))
    for start in range(0, len(keys), BLOCK_TRACKS):
        _cut(series, clip, keys[start : start + BLOCK_TRACKS])
        progress(start / len(keys))
    analyse(Track, len(keys))
    analyse(Cutting, len(keys))
    # A later file may have given a track other attributes.
    stale = Track.objects.filter(dataset=series.dataset_id, whole__isnull=False).exclude(
        attributes=F("whole__attributes"), object_id=F("whole__object_id")
    )
    whole = Track.objects.filter(pk=OuterRef("whole"))
    stale.update(**{name: Subquery(whole.values(name)) for name in ("attributes", "object_id")})


@transaction.atomic
def _cut(series: Series, clip: Clip, block: list[int]) -> None:
    lock_until_commit(f"segments of {series.dataset_id}")
    compress_quickly()
    done = Cutting.objects.filter(clip=(digest := clip.digest), whole__in=block).values("whole")
    rows = list(
        Track.objects.filter(pk__in=block).exclude(pk__in=done).values_list("pk", "object_key", "attributes")
    )
    keys = np.array([row[0] for row in rows], int)
    segments = clip.cut(replace(Track.objects.in_order(keys.tolist()), attributes=[row[2] for row in rows]))
    sources = segments.sources[~segments.is_whole].tolist()
    stored = track_rows(
        segments.tracks.take(~segments.is_whole), [rows[i][1] for i in sources], [[]] * len(sources)
    )
    newest, now = Track.objects.aggregate(pk=Max("pk", default=0))["pk"], timezone.now()
    copy_rows(
        Track,
        COLUMNS | {"whole_id": "int8", "retired_at": "timestamptz"},
        (
            (series.dataset_id, *row[:-1], *row.rest, rows[i][0], now)
            for i, row in zip(sources, stored, strict=True)
        ),
    )
    pairs = [
        *Track.objects.filter(pk__gt=newest, whole__in=block).values_list("whole", "pk"),
        *((key, key) for key in keys[segments.sources[segments.is_whole]].tolist()),
        *((key, None) for key in np.delete(keys, segments.sources).tolist()),
    ]
    copy_rows(
        Cutting,
        {"clip": "text", "whole_id": "int8", "segment_id": "int8"},
        ((digest, *pair) for pair in pairs),
    )
