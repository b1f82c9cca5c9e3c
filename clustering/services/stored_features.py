"""A run's features: arrays with a row a track, their shuffled `order`, and any `anchor_` arrays.

They are its features file, and a block for each placing since, with the rows added and the tracks `replaced`.
"""

from collections.abc import Sequence

import numpy as np

from clustering.engine.archive import Arrays, from_bytes
from clustering.engine.matches import MATCH
from clustering.engine.statements.extents import EXTENT
from clustering.models import Run, Track
from clustering.storage.bulk_rows import binary_rows, is_any_of
from clustering.storage.extents import stored_extents
from clustering.storage.files import load_arrays, save_arrays
from clustering.tracks.arrays import Array, rows_of

BY_TRACK = ("track_ids", "features", "matches", "extents")
EXTENTS_AT_ONCE = 50_000


def features_of(run: Run) -> Arrays:
    stored = load_arrays(run.features_file)
    # A file of version 1 has no matches or extents.
    if "extents" not in stored:
        stored["extents"] = extents_by_key(stored["track_ids"])
    stored = {"matches": np.zeros(len(stored["order"]), MATCH)} | stored
    blocks = binary_rows(run.placed_features.order_by("pk").values_list("arrays"))
    return with_blocks(stored, [from_bytes(block) for (block,) in blocks])


def with_blocks(stored: Arrays, blocks: Sequence[Arrays]) -> Arrays:
    if not blocks:
        return stored
    # A track may be replaced and then come back, so only the later blocks count against a row.
    replaced, kept = np.empty(0, int), []
    for block in reversed(blocks):
        stays = ~np.isin(block["track_ids"], replaced)
        kept.append({name: block[name][stays] for name in BY_TRACK})
        replaced = np.r_[replaced, block["replaced"]]
    added = {name: np.concatenate([block[name] for block in reversed(kept)]) for name in BY_TRACK}
    return _add_rows(keep_rows(stored, ~np.isin(stored["track_ids"], replaced)), added)


def forget_tracks(run: Run, track_ids: Array, extents: Array) -> Arrays:
    """Stores the run's features without some tracks, as members or as anchors, and gives what is left."""
    stored = features_of(run)
    is_gone = np.isin(stored["track_ids"], track_ids)
    anchors_gone = np.isin(stored.get("anchor_extents", extents[:0])["key"], extents["key"])
    if is_gone.any() or anchors_gone.any():
        stored = keep_rows(stored, ~is_gone)
        stored |= {name: rows[~anchors_gone] for name, rows in stored.items() if name.startswith("anchor_")}
        save_arrays(run.features_file, "features", stored)
        run.save(update_fields=["features_file"])
        run.placed_features.all().delete()
    return stored


def extents_by_key(track_ids: Array) -> Array:
    """A track that has been deleted gets zeros."""
    extents = np.zeros(len(track_ids), EXTENT)
    for start in range(0, len(track_ids), EXTENTS_AT_ONCE):
        some = track_ids[start : start + EXTENTS_AT_ONCE]
        keys, found = stored_extents(Track.objects.filter(is_any_of("id", some)))
        extents[start + rows_of(keys, some)] = found
    return extents


def keep_rows(stored: Arrays, kept: Array) -> Arrays:
    """With only the tracks in a mask."""
    order = (np.cumsum(kept) - 1)[stored["order"][kept[stored["order"]]]]
    return stored | {name: stored[name][kept] for name in BY_TRACK} | {"order": order}


def _add_rows(stored: Arrays, added: Arrays) -> Arrays:
    """The new tracks are spread through the order, since samples are taken from its start."""
    old, count = len(stored["order"]), len(added["track_ids"])
    places = (added["extents"]["key"] % np.uint64(old + 1)).astype(int)
    order = np.insert(stored["order"], places, old + np.arange(count))
    return (
        stored | {name: np.concatenate([stored[name], added[name]]) for name in BY_TRACK} | {"order": order}
    )
