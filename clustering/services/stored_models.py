"""What a run keeps in files: its model, and an array of each kind with a row a track."""

import numpy as np

from clustering.engine.archive import Arrays
from clustering.engine.matches import MATCH
from clustering.engine.model import Model, stored_model
from clustering.models import Run
from clustering.storage.files import load_arrays
from clustering.tracks.arrays import Array


def model_of(run: Run) -> Model:
    return stored_model(load_arrays(run.model_file), run.engine_settings)


def features_of(run: Run) -> Arrays:
    """`track_ids`, `features`, `matches` and `order`. A file of version 1 has no matches."""
    stored = load_arrays(run.features_file)
    return {"matches": np.zeros(len(stored["order"]), MATCH)} | stored


def keep_rows(stored: Arrays, kept: Array) -> Arrays:
    """The content of a features file, with only the tracks in a mask."""
    order = (np.cumsum(kept) - 1)[stored["order"][kept[stored["order"]]]]
    return {name: array[kept] for name, array in stored.items()} | {"order": order}
