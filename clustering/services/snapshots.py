"""A run's memberships as mapped columns, so that an edit or a page takes milliseconds even at a million tracks.

Whatever writes memberships saves or deletes the snapshot in the same transaction.
"""

from bisect import bisect_left
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np
import shapely
from django.contrib.gis.db.models.functions import AsWKB
from django.db import transaction

from clustering.engine.archive import Arrays, from_bytes, to_bytes
from clustering.engine.assignment import Assignment
from clustering.engine.statements.extents import entries_of
from clustering.engine.statements.log import NEVER, NO_CLUSTER, Standing
from clustering.models import Run, Series, StoredSnapshot, Track
from clustering.services.stored_features import StoredRows
from clustering.storage.bulk_rows import binary_rows, columns_of, in_parts, is_any_of, write_bytes
from clustering.storage.files import mapped_arrays, save_arrays
from clustering.tracks.arrays import Array, picked, rows_of
from clustering.tracks.skeletons import SKELETON, skeletons_of
from clustering.tracks.spans import groups_of


class Snapshot(NamedTuple):
    """A row a track, in the order of their hashes, so the first rows of any selection are a stable random sample."""

    # An anchor has 0. Anchors come last.
    track_ids: Array
    extents: Array
    lengths: Array
    skeletons: Array
    # Where `StoredRows` has its features and its match.
    stored_rows: Array
    labels: Array
    firmness: Array
    outlier_scores: Array
    placed: Array
    # The rank and the cluster of its first sighting, once the log has been applied.
    first_seen: Array
    first_clusters: Array
    # Clusters go by their numbers. A track that has no membership yet has NO_CLUSTER.
    machine: Array
    clusters: Array
    outliers: Array
    reviewed: Array

    @classmethod
    def of(cls, count: int, **given: Any) -> Self:
        """The columns that are not given are those of tracks that have just come."""
        plain = {
            "first_seen": NEVER,
            "first_clusters": NO_CLUSTER,
            "machine": NO_CLUSTER,
            "clusters": NO_CLUSTER,
        }
        columns = {name: given.get(name, plain.get(name, 0)) for name in TYPES}
        typed: Arrays = {
            name: np.broadcast_to(values, count).astype(TYPES[name]) for name, values in columns.items()
        }
        return cls(
            extents=given["extents"], skeletons=given.get("skeletons", np.zeros(count, SKELETON)), **typed
        )

    @property
    def size(self) -> int:
        return len(self.track_ids)

    @property
    def standing(self) -> Standing:
        return Standing(self.clusters, self.outliers, self.reviewed)

    @property
    def uncorrected(self) -> Standing:
        return _uncorrected(self._asdict())

    @property
    def starts(self) -> Array:
        return self.extents["start"]

    @property
    def counted(self) -> Array:
        """Each track's cluster, or NO_CLUSTER for an outlier."""
        numbers: Array = self.clusters * ~self.outliers
        return numbers

    def take(self, rows: Array | slice) -> Self:
        return type(self)(*(picked(column, rows) for column in self))

    def without(self, mask: Array) -> Self:
        return self.take(~mask) if mask.any() else self

    def joined(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, other, strict=True))) if other.size else self

    def in_sample_order(self) -> Self:
        # A stable sort is quick where most are in order already.
        return self.take(np.argsort(self.extents["key"], kind="stable"))

    def without_anchors(self) -> Self:
        return self.take(slice(bisect_left(self.track_ids, True, key=lambda key: not key)))

    def entries(self, rows: Array, clusters: Array | int | None = None, is_subject: bool = False) -> Array:
        """Some tracks as the log has them: in these `clusters`, or else in their own."""
        return entries_of(
            picked(self.extents, rows), self.clusters[rows] if clusters is None else clusters, is_subject
        )

    def typical(self, rows: Array) -> Array:
        """Of one cluster's rows, those that speak for it. Its outliers do only if it has nothing else."""
        return rows if (is_odd := self.outliers[rows]).all() else rows[~is_odd]

    def has(self, track_ids: Array) -> Array:
        """The mask of the rows with these keys."""
        return np.isin(self.track_ids, track_ids)

    def groups(self, numbers: Collection[int]) -> dict[int, Array]:
        """The rows of each of some clusters, outliers included."""
        rows = np.flatnonzero(np.isin(self.clusters, [*numbers]))
        # NumPy sorts the narrowest integers by radix, several times faster.
        own = self.clusters[rows].astype(np.min_scalar_type(max(numbers, default=0)))
        found = {int(own[each[0]]): rows[each] for each in groups_of(own)}
        return {number: found.get(number, rows[:0]) for number in numbers}


TYPES = {
    "track_ids": np.int64,
    **dict.fromkeys(["lengths", "firmness", "outlier_scores"], np.float64),
    **dict.fromkeys(
        ["stored_rows", "labels", "first_seen", "first_clusters", "machine", "clusters"], np.int32
    ),
    **dict.fromkeys(["placed", "outliers", "reviewed"], np.bool_),
}


def newcomers(
    track_ids: Array,
    extents: Array,
    assignment: Assignment,
    first_row: int,
    *,
    placed: bool,
    source: Run | None = None,
) -> Snapshot:
    """Tracks that a run is to gain, whose features are stored from `first_row` on. A `source` may know their lines."""
    return Snapshot.of(
        len(track_ids),
        track_ids=track_ids,
        extents=extents,
        **_lines(track_ids, source),
        stored_rows=first_row + np.arange(len(track_ids)),
        labels=assignment.labels,
        firmness=assignment.firmness,
        outlier_scores=assignment.outlier_scores,
        placed=placed,
    )


def snapshot_of(run: Run) -> Snapshot:
    """Of a finished run's own tracks."""
    return read_snapshot(run)[0].without_anchors()


def read_snapshot(run: Run) -> tuple[Snapshot, dict[str, Any] | None]:
    """With any anchors, and its checkpoint."""
    if found := _read(run):
        return found
    # It has none yet, or a job has just replaced its file.
    with transaction.atomic():
        Series.objects.select_for_update(no_key=True).filter(pk=run.series_id).exists()
        if found := _read(run):
            return found
        run = Run.objects.get(pk=run.pk)
        save_snapshot(run, snapshot := _from_memberships(run), None)
        return snapshot, None


def save_snapshot(run: Run, snapshot: Snapshot, checkpoint: dict[str, Any] | None) -> None:
    stored = StoredSnapshot.objects.filter(run=run).defer("corrected").first() or StoredSnapshot()
    stored.run, stored.corrected, stored.checkpoint = run, _corrected(snapshot), checkpoint
    fixed = {name: column for name, column in snapshot._asdict().items() if name not in Standing._fields}
    save_arrays(stored.file, "snapshot", fixed)
    stored.save()


def save_standing(run: Run, snapshot: Snapshot, checkpoint: dict[str, Any]) -> None:
    """For a snapshot that differs from the stored one only in what corrections change."""
    StoredSnapshot.objects.filter(run=run).update(checkpoint=checkpoint)
    write_bytes(StoredSnapshot, run.pk, "corrected", _corrected(snapshot))


def _uncorrected(columns: Arrays) -> Standing:
    return Standing.uncorrected(columns["machine"], columns["outlier_scores"] > 1)


def _corrected(snapshot: Snapshot) -> bytes:
    rows = np.flatnonzero(snapshot.standing.differs(snapshot.uncorrected))
    values = {name: column[rows] for name, column in snapshot.standing._asdict().items()}
    return to_bytes(values | {"rows": rows.astype(np.int32)})


def _read(run: Run) -> tuple[Snapshot, dict[str, Any] | None] | None:
    stored = StoredSnapshot.objects.filter(run=run).values_list("file", "corrected", "checkpoint")
    for name, data, checkpoint in binary_rows(stored):
        with suppress(FileNotFoundError):
            fixed, corrected = mapped_arrays(name), from_bytes(data)
            standing = _uncorrected(fixed)._asdict()
            for field, column in standing.items():
                column[corrected["rows"]] = corrected[field]
            return Snapshot(**fixed, **standing), checkpoint
    return None


def _from_memberships(run: Run) -> Snapshot:
    fields = {
        "track_ids": ("track", "int8"),
        "machine": ("cohort__machine_cluster__number", "int4"),
        "clusters": ("cohort__cluster__number", "int4"),
        "firmness": ("firmness", "float8"),
        "outlier_scores": ("outlier_score", "float8"),
        "outliers": ("outlier", "bool"),
        "reviewed": ("reviewed", "bool"),
        "placed": ("placed", "bool"),
    }
    columns = dict(zip(fields, columns_of(run.memberships.all(), *fields.values()), strict=True))
    labels = np.zeros(run.series.next_number(), int)
    for number, label in run.found.exclude(label=None).values_list("cluster__number", "label"):
        labels[number] = label
    stored = StoredRows(run)
    rows = stored.rows_of(columns["track_ids"])
    extents = stored.column("extents")[rows]
    return Snapshot.of(
        len(rows),
        **columns,
        **_lines(columns["track_ids"]),
        extents=extents,
        stored_rows=rows,
        labels=labels[columns["machine"]],
    ).in_sample_order()


def _lines(track_ids: Array, source: Run | None = None) -> Arrays:
    """Their lengths and skeletons. It fails if a track is gone, which no constraint on the memberships would."""
    if source and np.isin(track_ids, (known := snapshot_of(source)).track_ids).all():
        rows = rows_of(track_ids, known.track_ids)
        return {"lengths": known.lengths[rows], "skeletons": known.skeletons[rows]}
    lengths, skeletons = np.zeros(len(track_ids)), np.zeros(len(track_ids), SKELETON)
    order = np.argsort(track_ids)
    for rows in (order[part] for part in in_parts(len(order))):
        tracks = Track.objects.filter(is_any_of("id", track_ids[rows])).order_by("pk")
        if len(found := binary_rows(tracks.values_list("length_m", AsWKB("line")))) < len(rows):
            raise Track.DoesNotExist
        metres, lines = zip(*found, strict=True)
        lengths[rows], skeletons[rows] = metres, skeletons_of(shapely.from_wkb(lines))
    return {"lengths": lengths, "skeletons": skeletons}
