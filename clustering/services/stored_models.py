"""A run's trained model."""

from uuid import UUID

import numpy as np
from django.db.models import Q

from clustering.engine.model import Model, stored_model
from clustering.engine.routes.forgetting import redrawn
from clustering.engine.routes.paths import Paths
from clustering.engine.routes.route_map import RouteMap
from clustering.models import Run, Track
from clustering.services.stored_features import features_of, keep_rows
from clustering.storage.bulk_rows import keys_of
from clustering.storage.files import load_arrays, save_arrays
from clustering.tracks.arrays import Array

# Up to so many of the tracks that wait to be placed may become exemplars.
MOST_UNPLACED = 5000


def model_of(run: Run) -> Model:
    return stored_model(load_arrays(run.model_file), run.engine_settings)


def redraw_exemplars(dataset_id: UUID) -> None:
    """Once tracks are deleted, leaves the runs only exemplars from tracks that the dataset still has."""
    runs = Run.objects.filter(series__dataset=dataset_id, published_at__isnull=False)
    # A run that lost tracks earlier may have exemplars that are not its members, and regrouping copies those.
    affected = Q(lost_tracks=True) | Q(source__isnull=False, series__runs__lost_tracks=True)
    for run in runs.filter(affected).distinct():
        model = model_of(run)
        if not (isinstance(model.screen, RouteMap) and len(model.screen.exemplars)):
            continue
        screen = _redrawn(run, model.screen)
        if not np.array_equal(screen.exemplars, model.screen.exemplars):
            save_arrays(run.model_file, "model", model.model_copy(update={"screen": screen}).to_arrays())
            run.save(update_fields=["model_file"])


def _redrawn(run: Run, route_map: RouteMap) -> RouteMap:
    def paths_of(keys: Array) -> Paths:
        return Paths.of_tracks(Track.objects.in_order(keys.tolist()))

    stored, members = features_of(run), keys_of(run.memberships.all(), "track")
    stored = keep_rows(stored, np.isin(stored["track_ids"], members))
    keys, matches = (stored[name][stored["order"]] for name in ("track_ids", "matches"))
    # A feed that drops its oldest files keeps its routes through the newer tracks.
    if run.pk == run.series.current_run_id:
        newest = run.unplaced_tracks().order_by("-pk").values_list("pk", flat=True)[:MOST_UNPLACED]
        if len(unplaced := np.array(list(newest))):
            keys, matches = np.r_[keys, unplaced], np.r_[matches, route_map.match(paths_of(unplaced))]
    return redrawn(route_map, matches, lambda rows: paths_of(keys[rows]).points)
