"""The last stage's results. None of this loads torch or OpenCV, and by route it is all that a chosen k needs."""

from typing import Any

import numpy as np

from clustering.engine.cluster.partition import Partition
from clustering.engine.parallel import one_blas_thread
from clustering.engine.recipes import Recipe, recipe_for
from clustering.engine.results import Grouping
from clustering.engine.routes.sampling import find_routes_of_many
from clustering.engine.settings import Settings
from clustering.engine.sources import as_source, shuffled_order
from clustering.engine.stages import Progress, ignore_progress
from clustering.errors import InputError
from clustering.tracks.arrays import Array, Tracks


@one_blas_thread()
def group_by_routes(tracks: Tracks, settings: Settings, progress: Progress = ignore_progress) -> Grouping:
    """What `pipeline.cluster` gives where each route is a cluster, without the features, which have no say then."""
    check_count(len(tracks), settings)
    order, recipe = shuffled_order(tracks, settings.seed), recipe_for(settings)
    route_map, matches, _ = find_routes_of_many(as_source(tracks), order, settings, recipe, progress)
    none = np.empty((len(order), 0), np.float32)
    partition = fit_partition(none, matches, None, recipe, ignore_progress, None)
    return grouping_of(none, matches[np.argsort(order)], order, partition, route_map.described_rules())


@one_blas_thread()
def fit_partition(
    features: Array, matches: Array, k: int | None, recipe: Recipe, progress: Progress, earlier: Array | None
) -> Partition:
    return Partition.fit(features, matches, k, recipe, progress, earlier).largest_first(features, matches)


@one_blas_thread()
def grouping_of(
    features: Array, matches: Array, order: Array, partition: Partition, route_rules: dict[str, Any]
) -> Grouping:
    # In the shuffled order, neither sums nor ties depend on the order in which the tracks were given.
    found, given = partition.assign(features[order], matches[order]), np.argsort(order)
    outliers = found["outlier_score"] > 1
    central_first = np.lexsort([found["offset"], outliers, found["label"]])
    firsts = central_first[np.unique(found["label"][central_first], return_index=True)[1]]
    return Grouping(
        labels=found["label"][given],
        firmness=found["firmness"][given],
        outlier_scores=found["outlier_score"][given],
        features=features,
        matches=matches,
        representatives=order[firsts[:0] if outliers.all() else firsts],
        order=order,
        route_rules=route_rules,
    )


def check_count(count: int, settings: Settings) -> None:
    if count == 0:
        raise InputError("There are no tracks to cluster.")
    if settings.k and settings.k > count:
        tracks = "is only 1 track" if count == 1 else f"are only {count:,} tracks"
        raise InputError(f"{settings.k} clusters were asked for, but there {tracks}.")
