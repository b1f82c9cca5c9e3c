"""Finds an earlier run's tracks among a new run's."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from django.db.models import Q

from clustering.engine import pipeline
from clustering.engine.results import Assignment, Clustering
from clustering.models import Run, Track
from clustering.storage.bulk_rows import columns_of
from clustering.tracks.arrays import Array, rows_of

NOWHERE = -1
# Anchor tracks are added until each earlier cluster has this many tracks to be matched by.
ANCHORS_PER_CLUSTER = 30


class Lineage:
    """Each new track's cluster number in an earlier run, found directly or through the track that it replaced."""

    def __init__(self, run: Run, track_ids: Sequence[int]) -> None:
        self.run, keys = run, np.array(track_ids, int)
        typical = Q(outlier_score__lte=1, placed=False)
        columns = columns_of(
            run.memberships.all(), "track", "machine_cluster__number", "cluster__number", "outlier", typical
        )
        members = np.array(columns, int).T
        retired = run.memberships.filter(track__retired_at__isnull=False, track__successors__isnull=False)
        # Of several tracks joined into one, the last in this order wins: a reviewed one, or else the longest.
        successors = retired.order_by("reviewed", "track__position_count", "track")
        links = np.array(successors.values_list("track", "track__successors"), int).reshape(-1, 2)
        is_kept = np.isin(members[:, 0], keys)
        kept = members[is_kept, 0]
        links = links[np.isin(links[:, 0], members[~is_kept, 0]) & np.isin(links[:, 1], keys)]
        # Parallel arrays: a track id of the earlier run, and the new run's row for that track or its successor.
        self._tracks, self._rows = np.r_[links[:, 0], kept], rows_of(np.r_[links[:, 1], kept], keys)
        rows, last = np.unique(self._rows[::-1], return_index=True)
        table = np.full((len(keys), 4), NOWHERE)
        table[rows] = members[rows_of(self._tracks[::-1][last], members[:, 0]), 1:]
        self.machine, self.cluster = table[:, 0], table[:, 1]
        self.was_outlier, self._shaped_its_cluster = table[:, 2] == 1, table[:, 3] == 1
        self.is_whole = bool(self.has(members[:, 0]).all())

    def rows_of(self, tracks: Sequence[int]) -> Array:
        return np.unique(self._rows[self._pairs_of(tracks)])

    def rows_by_track(self, tracks: Sequence[int]) -> dict[int, list[int]]:
        pairs, found = self._pairs_of(tracks), defaultdict(list)
        for track, row in zip(self._tracks[pairs].tolist(), self._rows[pairs].tolist(), strict=True):
            found[track].append(row)
        return found

    def _pairs_of(self, tracks: Sequence[int]) -> Array:
        return np.isin(self._tracks, tracks)

    def has(self, tracks: Array | list[int]) -> Array:
        return np.isin(tracks, self._tracks)

    def prior(self) -> Array:
        """Earlier clusters for the engine's warm start. Outliers and placed tracks get none: they may form new ones."""
        return np.where(self._shaped_its_cluster, self.machine, NOWHERE)


class AnchorTracks(NamedTuple):
    """Tracks of the earlier run that the new one lacks, as the new model places them.

    They let clusters be matched when a moving window has left few or none of the same tracks.
    """

    track_ids: list[int]
    placed: Assignment


def choose_anchors(earlier: Lineage, result: Clustering) -> AnchorTracks | None:
    if earlier.is_whole:
        return None
    typical = earlier.run.memberships.filter(outlier=False).order_by("sample_key")
    members = list(typical.values_list("track", "machine_cluster__number", "cluster__number"))
    present = earlier.has([member[0] for member in members])
    counts = Counter(member[1:] for member in compress(members, present))
    chosen = []
    for member in compress(members, ~present):
        if counts[member[1:]] < ANCHORS_PER_CLUSTER:
            counts[member[1:]] += 1
            chosen.append(member[0])
    if not chosen:
        return None
    return AnchorTracks(chosen, pipeline.place(Track.objects.in_order(chosen), result.model))


class RunRows:
    """The new run's tracks, and after them any anchors."""

    def __init__(self, track_ids: Sequence[int], result: Clustering, anchors: AnchorTracks | None) -> None:
        # With no clusters, the outliers still have one to be stored under.
        self.own, self.k = len(track_ids), max(result.k, 1)
        self.track_ids, self.labels, self.features = list(track_ids), result.labels, result.features
        # Outliers have no say in which cluster continues which.
        self.trust = 1.0 - result.outliers
        if anchors:
            placed = anchors.placed
            self.track_ids += anchors.track_ids
            # Anchors that fit no cluster get the extra label k.
            self.labels = np.r_[self.labels, np.where(placed.outliers, self.k, placed.labels)]
            self.features = np.vstack([self.features, placed.features])
            self.trust = np.r_[self.trust, np.maximum(1 - placed.outlier_scores, 1e-3)]
