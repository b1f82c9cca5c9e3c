"""Why a track is in its cluster: what it looks like to the engine, and which features favour the cluster."""

from dataclasses import replace

import cv2
import numpy as np

from clustering.engine.archive import Arrays
from clustering.engine.encoding import Encoder
from clustering.engine.learned import keypoint_matching, rendering
from clustering.engine.learned.training import one_thread_per_operation
from clustering.engine.linear_algebra import squared_distances
from clustering.engine.preprocessing.batch import Batch
from clustering.tracks.arrays import Array, Tracks

SHOWN_MATCHES = 10


@one_thread_per_operation()
def explain(tracks: Tracks, own: Array, rival: Array, encoder: Encoder) -> Arrays:
    """Explains track 0. Track 1 is its cluster's representative; `own` and `rival` index its nearest tracks
    in its own cluster and in the runner-up.

    picture  a PNG of the two tracks' images, side by side
    matches  (m, 4) the places of matched keypoints, each as x and y in shares of its own image
    sets     the feature sets' names
    pulls    for each set, how much nearer the track is to `own` than to `rival`; their sizes sum to 1
    """
    batch = encoder.transform(tracks)
    channels = encoder.fusion.channels(batch)
    apart = ((channels - channels[0]) ** 2).sum(axis=2)
    pulls = (apart[rival].mean(axis=0) if len(rival) else 0) - apart[own].mean(axis=0)
    pair = batch.take(slice(2))
    return {
        "picture": cv2.imencode(".png", np.hstack(list(rendering.render(pair))))[1],
        "matches": _matches(pair),
        "sets": np.array(list(batch.recipe.weights)),
        "pulls": pulls / max(np.abs(pulls).sum(), 1e-9),
    }


def _matches(pair: Batch) -> Array:
    """The closest pairs of keypoints that are each other's nearest."""
    # Only soft matching keeps the keypoints' places.
    vectors = keypoint_matching.keypoint_vectors(
        replace(pair, recipe=replace(pair.recipe, soft_matching=True))
    )
    ours, theirs = (each[each.any(axis=1)] for each in vectors)
    if not (len(ours) and len(theirs)):
        return np.empty((0, 4))
    distances = squared_distances(ours, theirs)
    best = distances.argmin(axis=1)
    mutual = np.flatnonzero(distances.argmin(axis=0)[best] == np.arange(len(ours)))
    closest = mutual[np.argsort(distances[mutual, best[mutual]])][:SHOWN_MATCHES]
    places: Array = np.hstack([ours[closest, -2:], theirs[best[closest], -2:]])
    return places / keypoint_matching.PLACE_WEIGHT
