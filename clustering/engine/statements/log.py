"""A series' log: what people said about its tracks, and in which clusters runs first saw them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from clustering.engine.linear_algebra import Features
from clustering.engine.statements.extents import ENTRY, NO_KIN, Kin, find_entries
from clustering.tracks.arrays import Array

NO_CLUSTER = 0
# The rank of a track that no run has seen, and the horizon of a statement made with every track in view.
NEVER = 2**31 - 1


class Sighting(NamedTuple):
    """The tracks that one run was the first to see, and those of the clusters that it was the first to find."""

    # Its place in time. The log's own order is that of precedence.
    rank: int
    entries: Array


class Statement(NamedTuple):
    """One correction. Its entries have each cluster that it concerns, as the person saw it."""

    kind: str
    # The cluster that was described, split, merged into or moved into.
    cluster: int
    entries: Array
    # The person could not see the tracks that were first sighted after this rank.
    horizon: int


class Log(NamedTuple):
    sightings: Sequence[Sighting]
    statements: Sequence[Statement]
    made_by_hand: frozenset[int]
    kin: Kin = NO_KIN


class Rows(NamedTuple):
    """A run's `own` tracks, and after them any anchors: other tracks of the log, as the run's model places them."""

    extents: Array
    labels: Array
    outliers: Array
    features: Features
    own: int


class Standing(NamedTuple):
    """Each row's cluster and flags."""

    clusters: Array
    outliers: Array
    reviewed: Array

    @classmethod
    def uncorrected(cls, machine: Array, outliers: Array) -> Self:
        # An anchor may be placed with a label that has none of the run's own tracks, and so no cluster.
        return cls(machine.copy(), outliers | (machine == NO_CLUSTER), np.zeros(len(machine), bool))

    def differs(self, other: Self) -> Array:
        """The mask of the rows that stand otherwise there."""
        mask: Array = np.logical_or.reduce([a != b for a, b in zip(self, other, strict=True)])
        return mask


class FirstSightings(NamedTuple):
    """The rank and the cluster of each row's first sighting."""

    ranks: Array
    clusters: Array


class Found(NamedTuple):
    """The rows that one log entry's tracks are now, with what it says of each."""

    rows: Array
    clusters: Array
    is_subject: Array


def locate(parts: Sequence[Sighting | Statement], extents: Array, kin: Kin) -> list[Found]:
    # Joining the bytes is many times faster than concatenating structured arrays.
    entries = np.frombuffer(b"".join(np.ascontiguousarray(part.entries).data for part in parts), ENTRY)
    these, rows = find_entries(entries, extents, kin)
    edges = these.searchsorted(np.cumsum([0, *(len(part.entries) for part in parts)]))
    clusters, is_subject = entries["cluster"][these], entries["is_subject"][these]
    return [Found(rows[a:b], clusters[a:b], is_subject[a:b]) for a, b in pairwise(edges)]
