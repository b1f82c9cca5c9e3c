"""The engine's three uses: cluster tracks, group their features again, and place new tracks."""

import numpy as np

from clustering.engine.archive import Arrays, flatten, unflatten
from clustering.engine.cluster.kmeans import KMeansPartition
from clustering.engine.encoding import Encoder
from clustering.engine.learned.training import one_thread_per_operation
from clustering.engine.model import Model
from clustering.engine.results import Assignment, Clustering
from clustering.engine.settings import Settings
from clustering.engine.sources import TRAINING_TRACKS, Source, as_source, in_blocks, shuffled_order
from clustering.engine.stages import Progress, StageRunner, ignore_progress, run_quietly
from clustering.errors import InputError
from clustering.tracks.arrays import Array, Tracks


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
    encoder, sample = Encoder.fit_transform(source.take(order[:TRAINING_TRACKS]), settings, run_stage)

    def encode_the_rest(progress: Progress) -> Arrays:
        rest = source.features(in_blocks(order[TRAINING_TRACKS:]), encoder, progress)
        return {"features": np.concatenate([sample["features"], *rest])[np.argsort(order)]}

    return regroup(
        run_stage("encode", encode_the_rest)["features"], order, encoder, settings, run_stage, earlier
    )


@one_thread_per_operation()
def regroup(
    features: Array,
    order: Array,
    encoder: Encoder,
    settings: Settings,
    run_stage: StageRunner = run_quietly,
    earlier: Array | None = None,
) -> Clustering:
    """K-means alone, on the features, order and encoder of an earlier clustering."""
    _check_count(len(features), settings)

    def work(progress: Progress) -> Arrays:
        shuffled = features[order]
        before = None if earlier is None else earlier[order]
        fitted = KMeansPartition.fit(shuffled, settings.k, encoder.recipe, progress, before)
        found = fitted.assign(shuffled)
        sizes = np.bincount(found["label"], minlength=len(fitted.centres))
        by_size = np.argsort(-sizes, kind="stable")
        centres, found["label"] = (
            fitted.centres[by_size[sizes[by_size] > 0]],
            np.argsort(by_size)[found["label"]],
        )
        return flatten([fitted.model_dump() | {"centres": centres}, found])

    partition, found = unflatten(run_stage("kmeans", work))
    model = Model(encoder=encoder.model_copy(update={"settings": settings}), partition=partition)
    given = np.argsort(order)
    central_first = np.lexsort([found["offset"], found["outlier_score"] > 1, found["label"]])
    firsts = np.unique(found["label"][central_first], return_index=True)[1]
    return Clustering(
        labels=found["label"][given],
        firmness=found["firmness"][given],
        outlier_scores=found["outlier_score"][given],
        features=features,
        representatives=order[central_first[firsts]],
        k_evidence=model.partition.evidence,
        order=order,
        model=model,
    )


@one_thread_per_operation()
def place(tracks: Tracks | Source, model: Model, progress: Progress = ignore_progress) -> Assignment:
    """Puts new tracks into a finished clustering, with no training. Those that fit nowhere are outliers."""
    if not len(tracks):
        raise InputError("There are no tracks to place.")
    blocks = in_blocks(np.arange(len(tracks)))
    features = np.concatenate(as_source(tracks).features(blocks, model.encoder, progress))
    found = model.partition.assign(features)
    return Assignment(found["label"], found["firmness"], found["outlier_score"], features)


def _check_count(count: int, settings: Settings) -> None:
    if count == 0:
        raise InputError("There are no tracks to cluster.")
    if settings.k and settings.k > count:
        tracks = "is only 1 track" if count == 1 else f"are only {count:,} tracks"
        raise InputError(f"{settings.k} clusters were asked for, but there {tracks}.")
