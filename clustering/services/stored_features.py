"""A run's features file: arrays with a row a track, their shuffled `order`, and any `anchor_` arrays."""

import numpy as np

from clustering.engine.archive import Arrays
from clustering.engine.matches import MATCH
from clustering.engine.statements.extents import EXTENT
from clustering.models import Run, Track
from clustering.storage.bulk_rows import is_any_of
from clustering.storage.extents import stored_extents
from clustering.storage.files import load_arrays
from clustering.tracks.arrays import Array, rows_of

BY_TRACK = ("track_ids", "features", "matches", "extents")


def features_of(run: Run) -> Arrays:
    """A file of version 1 has no matches or extents."""
    stored = load_arrays(run.features_file)
    if "extents" not in stored:
        stored["extents"] = extents_by_key(stored["track_ids"])
    return {"matches": np.zeros(len(stored["order"]), MATCH)} | stored


def extents_by_key(track_ids: Array) -> Array:
    """A track that has been deleted gets zeros."""
    keys, found = stored_extents(Track.objects.filter(is_any_of("id", track_ids)))
    extents = np.zeros(len(track_ids), EXTENT)
    extents[rows_of(keys, track_ids)] = found
    return extents


def keep_rows(stored: Arrays, kept: Array) -> Arrays:
    """With only the tracks in a mask."""
    order = (np.cumsum(kept) - 1)[stored["order"][kept[stored["order"]]]]
    return stored | {name: stored[name][kept] for name in BY_TRACK} | {"order": order}


def add_rows(stored: Arrays, added: Arrays) -> Arrays:
    """The new tracks are spread through the order, since samples are taken from its start."""
    old, count = len(stored["order"]), len(added["track_ids"])
    places = (added["extents"]["key"] % np.uint64(old + 1)).astype(int)
    order = np.insert(stored["order"], places, old + np.arange(count))
    return (
        stored | {name: np.concatenate([stored[name], added[name]]) for name in BY_TRACK} | {"order": order}
    )
