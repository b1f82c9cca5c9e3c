"""A run's trained model, which holds nothing of tracks that have been deleted."""

import numpy as np
from django.db import transaction
from django.db.models import Q

from clustering.engine.archive import STRUCTURE, Arrays, unflatten
from clustering.engine.forgetting import UntrainedModel, with_landmarks_among
from clustering.engine.model import Model, stored_model
from clustering.engine.recipes import Recipe
from clustering.engine.routes.forgetting import redrawn
from clustering.engine.routes.paths import Paths
from clustering.engine.routes.route_map import RouteMap
from clustering.engine.sources import TRAINING_TRACKS
from clustering.errors import InputError
from clustering.models import Run, Track, Upload
from clustering.services.stored_features import features_of
from clustering.services.totals import unplaced_keys
from clustering.storage.bulk_rows import keys_of
from clustering.storage.files import load_arrays, save_arrays
from clustering.tracks.arrays import Array

# Up to so many of the tracks that wait to be placed may become exemplars.
MOST_UNPLACED = 5000


def model_of(run: Run) -> Model:
    """One that has lost its encoder to a removal is trained again, once."""
    if isinstance(stored := _stored(run), Model):
        return stored
    own = _members(run)
    keys = np.r_[own["track_ids"][:TRAINING_TRACKS], _unplaced(run, TRAINING_TRACKS)][:TRAINING_TRACKS]
    if not len(keys):
        raise InputError("This run has lost all its tracks. Cluster again.")
    model = stored.trained(Track.objects.in_order(keys.tolist()), own["features"][:TRAINING_TRACKS])
    with transaction.atomic():
        # A removal in the meantime has replaced the file, and may have deleted some of those tracks.
        if Run.objects.filter(pk=run.pk, model_file=run.model_file.name).select_for_update(no_key=True):
            _save(run, model)
    return model


def recipe_of(run: Run) -> Recipe:
    return stored.encoder.recipe if isinstance(stored := _stored(run), Model) else stored.recipe


def forget_upload(upload: Upload) -> None:
    """Takes the upload's tracks, once they are deleted, out of its dataset's models."""
    runs = Run.objects.filter(series__dataset=upload.dataset_id, published_at__isnull=False)
    # A run that lost tracks earlier may have learned from some that are not its members, and regrouping copies that.
    affected = runs.filter(Q(lost_tracks=True) | Q(source__isnull=False, series__runs__lost_tracks=True))
    for run in Run.objects.filter(pk__in=affected).order_by("pk").select_for_update(no_key=True):
        stored, own = _stored(run), _members(run)
        left = UntrainedModel.of(stored) if isinstance(stored, Model) else stored
        route_map = left.route_map and _redrawn(run, left.route_map, own)
        # An encoder from before the upload never saw its tracks, which were only placed.
        is_older = run.published_at and run.published_at < upload.created_at
        if isinstance(stored, Model) and is_older and not stored.encoder.translation:
            _save(run, stored.model_copy(update={"screen": route_map or stored.screen}))
        else:
            partition = with_landmarks_among(left.partition, own["features"], own["matches"])
            _save(run, left.model_copy(update={"route_map": route_map, "partition": partition}))


def _stored(run: Run) -> Model | UntrainedModel:
    run.refresh_from_db(fields=["model_file", "features_file"])
    arrays = load_arrays(run.model_file)
    if STRUCTURE in arrays and "encoder" not in unflatten(arrays):
        return UntrainedModel.from_arrays(arrays)
    return stored_model(arrays, run.engine_settings)


def _save(run: Run, model: Model | UntrainedModel) -> None:
    save_arrays(run.model_file, "model", model.to_arrays())
    run.save(update_fields=["model_file"])


def _members(run: Run) -> Arrays:
    """The keys, features and matches of the run's tracks, shuffled."""
    stored, members = features_of(run), keys_of(run.memberships.all(), "track")
    rows = stored["order"][np.isin(stored["track_ids"], members)[stored["order"]]]
    return {name: stored[name][rows] for name in ("track_ids", "features", "matches")}


def _unplaced(run: Run, most: int) -> Array:
    return unplaced_keys(run)[::-1][:most]


def _redrawn(run: Run, route_map: RouteMap, members: Arrays) -> RouteMap:
    def paths_of(keys: Array) -> Paths:
        return Paths.of_tracks(Track.objects.in_order(keys.tolist()))

    keys, matches = members["track_ids"], members["matches"]
    # A feed that drops its oldest files keeps its routes through the newer tracks.
    if run.pk == run.series.current_run_id and len(unplaced := _unplaced(run, MOST_UNPLACED)):
        keys, matches = np.r_[keys, unplaced], np.r_[matches, route_map.match(paths_of(unplaced))]
    return redrawn(route_map, matches, lambda rows: paths_of(keys[rows]))
