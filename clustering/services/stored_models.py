"""A run's trained model."""

import numpy as np

from clustering.engine.model import Model, stored_model
from clustering.engine.preprocessing.batch import paths_of
from clustering.engine.routes.forgetting import redrawn
from clustering.engine.routes.route_map import RouteMap
from clustering.models import Run, Track
from clustering.services.stored_features import features_of, keep_rows
from clustering.storage.bulk_rows import columns_of
from clustering.storage.files import load_arrays, save_arrays
from clustering.tracks.arrays import Array


def model_of(run: Run) -> Model:
    return stored_model(load_arrays(run.model_file), run.engine_settings)


def redraw_exemplars(run: Run) -> None:
    """Stores the model with exemplars only from the tracks that the run still has."""
    model = model_of(run)
    if not isinstance(model.screen, RouteMap):
        return
    stored, [members] = features_of(run), columns_of(run.memberships.all(), "track")
    stored = keep_rows(stored, np.isin(stored["track_ids"], members))
    track_ids, matches = (stored[name][stored["order"]] for name in ("track_ids", "matches"))

    def points_of(rows: Array) -> Array:
        return paths_of(Track.objects.in_order(track_ids[rows].tolist()), model.encoder.settings)

    model = model.model_copy(update={"screen": redrawn(model.screen, matches, points_of)})
    save_arrays(run.model_file, "model", model.to_arrays())
    run.save(update_fields=["model_file"])
