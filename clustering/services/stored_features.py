"""A run's features: arrays with a row a track, their shuffled `order`, and any `anchor_` arrays.

They are its features file, and a block for each placing since, with the rows added and the tracks `replaced`.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from clustering.engine.archive import Arrays, from_bytes
from clustering.engine.matches import MATCH
from clustering.engine.statements.extents import EXTENT
from clustering.models import Run, StoredSnapshot, Track
from clustering.storage.bulk_rows import binary_rows, in_parts, is_any_of
from clustering.storage.extents import stored_extents
from clustering.storage.files import mapped_arrays, save_arrays
from clustering.tracks.arrays import Array, rows_of

BY_TRACK = ("track_ids", "features", "matches", "extents")
# Every edit reads the blocks, so beyond so many, or so many rows, they are folded into the file.
MOST_BLOCKS, MOST_BLOCK_ROWS = 30, 50_000


class Column:
    """Arrays end to end. Only the rows that are asked for are read."""

    def __init__(self, parts: Sequence[Array], rows: Array | None = None) -> None:
        """With `rows`, it has just those."""
        self.parts, self.rows, self.edges = parts, rows, np.cumsum([0, *map(len, parts)])

    def __getitem__(self, wanted: Array) -> Array:
        rows = wanted if self.rows is None else self.rows[wanted]
        first = self.parts[0]
        if rows.max(initial=-1) < len(first):
            return first[rows]
        found, owners = (
            np.empty((len(rows), *first.shape[1:]), first.dtype),
            self.edges.searchsorted(rows, "right") - 1,
        )
        for i, part in enumerate(self.parts):
            found[owners == i] = part[rows[owners == i] - self.edges[i]]
        return found


class StoredRows:
    """Every row that is stored, replaced or not: those of the file, then its anchors, then those of the blocks."""

    def __init__(self, run: Run) -> None:
        # One query, since a placing may fold the blocks into a new file at any time.
        own = Run.objects.filter(pk=run.pk).order_by("placed_features__pk")
        if not (rows := binary_rows(own.values_list("features_file", "placed_features__arrays"))):
            raise Run.DoesNotExist
        self.file, self.blocks = mapped_arrays(rows[0][0]), [from_bytes(block) for _, block in rows if block]
        self.anchors = {
            name.removeprefix("anchor_"): rows
            for name, rows in self.file.items()
            if name.startswith("anchor_")
        }
        self.first_anchor = len(self.file["track_ids"])

    def __len__(self) -> int:
        return int(self.column("track_ids").edges[-1])

    @cached_property
    def _lacking(self) -> Arrays:
        """A file of version 1 has no matches or extents."""
        return {
            "extents": extents_by_key(self.file["track_ids"]),
            "matches": np.zeros(self.first_anchor, MATCH),
        }

    def of_file(self, name: str) -> Array:
        return (self.file if name in self.file else self._lacking)[name]

    def column(self, name: str, rows: Array | None = None) -> Column:
        own = self.of_file(name)
        anchors = self.anchors.get(name, np.zeros(len(self.anchors.get("labels", ())), own.dtype))
        placed = [np.concatenate([block[name] for block in self.blocks])] if self.blocks else []
        return Column([own, *[anchors] * bool(len(anchors)), *placed], rows)

    def rows_of(self, track_ids: Array) -> Array:
        """A track may be replaced and then come back, so its last row counts."""
        keys = np.concatenate(self.column("track_ids").parts)
        order = np.argsort(keys, kind="stable")
        rows: Array = order[keys[order].searchsorted(track_ids, "right") - 1]
        return rows

    def current(self) -> tuple[Array, Array]:
        """The rows of the tracks that no block has replaced, and their shuffled order."""
        replaced, stays = np.empty(0, int), []
        for block in reversed(self.blocks):
            stays.append(~np.isin(block["track_ids"], replaced))
            replaced = np.r_[replaced, block["replaced"]]
        is_kept = ~np.isin(self.file["track_ids"], replaced)
        is_added = np.concatenate([np.empty(0, bool), *reversed(stays)])
        added, order = (
            len(self) - len(is_added) + np.flatnonzero(is_added),
            _order_of(self.file["order"], is_kept),
        )
        # The placed tracks are spread through the order, since samples are taken from its start.
        places = (self.column("extents")[added]["key"] % np.uint64(len(order) + 1)).astype(int)
        return np.r_[np.flatnonzero(is_kept), added], np.insert(
            order, places, len(order) + np.arange(len(added))
        )

    @property
    def has_too_many_blocks(self) -> bool:
        return (
            len(self.blocks) > MOST_BLOCKS
            or sum(len(each["track_ids"]) for each in self.blocks) > MOST_BLOCK_ROWS
        )


def features_of(run: Run) -> Arrays:
    """As one file would have them."""
    stored = StoredRows(run)
    if not stored.blocks:
        return stored.file | {name: stored.of_file(name) for name in BY_TRACK}
    rows, order = stored.current()
    return stored.file | {name: stored.column(name)[rows] for name in BY_TRACK} | {"order": order}


def replace_features(run: Run, features: Arrays) -> None:
    """The caller holds the series' lock."""
    save_arrays(run.features_file, "features", features)
    run.save(update_fields=["features_file"])
    run.placed_features.all().delete()
    # It points at the old rows.
    StoredSnapshot.objects.filter(run=run).defer("corrected").delete()


def forget_tracks(run: Run, track_ids: Array, extents: Array) -> None:
    """Stores the run's features without some tracks, as members or as anchors."""
    stored = features_of(run)
    is_gone = np.isin(stored["track_ids"], track_ids)
    anchors_gone = np.isin(stored.get("anchor_extents", extents[:0])["key"], extents["key"])
    if is_gone.any() or anchors_gone.any():
        anchors = {name: rows[~anchors_gone] for name, rows in stored.items() if name.startswith("anchor_")}
        replace_features(run, keep_rows(stored, ~is_gone) | anchors)


def extents_by_key(track_ids: Array) -> Array:
    """A track that has been deleted gets zeros."""
    extents = np.zeros(len(track_ids), EXTENT)
    for part in in_parts(len(track_ids)):
        keys, found = stored_extents(Track.objects.filter(is_any_of("id", track_ids[part])))
        extents[part][rows_of(keys, track_ids[part])] = found
    return extents


def keep_rows(stored: Arrays, kept: Array) -> Arrays:
    """With only the tracks in a mask."""
    if kept.all():
        return stored
    return (
        stored | {name: stored[name][kept] for name in BY_TRACK} | {"order": _order_of(stored["order"], kept)}
    )


def _order_of(order: Array, kept: Array) -> Array:
    among_kept: Array = (np.cumsum(kept) - 1)[order[kept[order]]]
    return among_kept
