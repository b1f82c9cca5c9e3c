"""The engine's three uses: cluster tracks, group their features again, and place new tracks."""

import numpy as np

from clustering.engine import partition
from clustering.engine.archive import Arrays, nested, part
from clustering.engine.encoding import learn_features
from clustering.engine.recipes import recipe_for
from clustering.engine.results import Assignment, Clustering
from clustering.engine.settings import Settings
from clustering.engine.sources import TRAINING_TRACKS, Source, as_source, in_blocks, shuffled_order
from clustering.engine.stages import Progress, StageRunner, ignore_progress, run_quietly
from clustering.engine.training import one_thread_per_operation
from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.errors import InputError


def cluster(
    tracks: Tracks | Source,
    settings: Settings,
    run_stage: StageRunner = run_quietly,
    earlier: Array | None = None,
) -> Clustering:
    """The same tracks and settings give the same clusters, in whatever order the tracks come.

    `earlier` (n,) is each track's cluster in an earlier run, or -1. Those clusters stay while they fit.
    """
    _check_count(len(tracks), settings)
    source, order = as_source(tracks), shuffled_order(tracks, settings.seed)
    sample, model = learn_features(source.take(order[:TRAINING_TRACKS]), settings, run_stage)

    def encode_the_rest(progress: Progress) -> Arrays:
        rest = source.features(in_blocks(order[TRAINING_TRACKS:]), model, settings, progress)
        return {"features": np.concatenate([sample["features"], *rest])[np.argsort(order)]}

    return regroup(
        run_stage("encode", encode_the_rest)["features"], order, model, settings, run_stage, earlier
    )


@one_thread_per_operation()
def regroup(
    features: Array,
    order: Array,
    model: Arrays,
    settings: Settings,
    run_stage: StageRunner = run_quietly,
    earlier: Array | None = None,
) -> Clustering:
    """K-means alone, on the features, order and model of an earlier clustering."""
    _check_count(len(features), settings)

    def work(progress: Progress) -> Arrays:
        shuffled = features[order]
        before = None if earlier is None else earlier[order]
        fitted = partition.fit(shuffled, settings.k, recipe_for(settings), progress, before)
        found = partition.apply(fitted, shuffled)
        sizes = np.bincount(found["label"], minlength=len(fitted["centres"]))
        by_size = np.argsort(-sizes, kind="stable")
        fitted["centres"], found["label"] = (
            fitted["centres"][by_size[sizes[by_size] > 0]],
            np.argsort(by_size)[found["label"]],
        )
        return nested("model", fitted) | nested("output", found)

    result = run_stage("kmeans", work)
    found, given = part("output", result), np.argsort(order)
    central_first = np.lexsort([found["offset"], found["outlier_score"] > 1, found["label"]])
    firsts = np.unique(found["label"][central_first], return_index=True)[1]
    return Clustering(
        labels=found["label"][given],
        firmness=found["firmness"][given],
        outlier_scores=found["outlier_score"][given],
        features=features,
        representatives=order[central_first[firsts]],
        k_evidence=result["model.evidence"],
        order=order,
        model=model | nested("kmeans", part("model", result)),
    )


@one_thread_per_operation()
def place(
    tracks: Tracks | Source, model: Arrays, settings: Settings, progress: Progress = ignore_progress
) -> Assignment:
    """Puts new tracks into a finished clustering, with no training. Those that fit nowhere are outliers."""
    if not len(tracks):
        raise InputError("There are no tracks to place.")
    blocks = in_blocks(np.arange(len(tracks)))
    features = np.concatenate(as_source(tracks).features(blocks, model, settings, progress))
    found = partition.apply(part("kmeans", model), features)
    return Assignment(found["label"], found["firmness"], found["outlier_score"], features)


def _check_count(count: int, settings: Settings) -> None:
    if count == 0:
        raise InputError("There are no tracks to cluster.")
    if settings.k and settings.k > count:
        tracks = "is only 1 track" if count == 1 else f"are only {count:,} tracks"
        raise InputError(f"{settings.k} clusters were asked for, but there {tracks}.")
