"""Lays features out in two dimensions, with alike tracks near each other."""

import numpy as np
from sklearn.manifold import TSNE

from clustering.engine.cluster.landmarks import nearest
from clustering.engine.learned.training import one_thread_per_operation
from clustering.engine.linear_algebra import principal_axes
from clustering.tracks.arrays import Array

LANDMARKS = 800
FEWEST_FOR_TSNE = 10


@one_thread_per_operation()
def lay_out(features: Array, order: Array) -> Array:
    """(n, 2): t-SNE of the first tracks in `order`, and every other track among its nearest three of those."""
    if not len(features):
        return np.empty((0, 2), np.float32)
    centred = features - features.mean(axis=0)
    landmarks = centred[order[:LANDMARKS]]
    if len(np.unique(landmarks.round(4), axis=0)) < FEWEST_FOR_TSNE:
        flat: Array = centred @ principal_axes(centred, 2)
        return flat
    tsne = TSNE(perplexity=min(30, len(landmarks) / 4), max_iter=400, random_state=0)
    known = tsne.fit_transform(landmarks)
    indices, distances = nearest(centred, landmarks, 3)
    shares = (distances + 1e-6) ** -4
    places: Array = np.einsum("nk,nkd->nd", shares / shares.sum(axis=1, keepdims=True), known[indices])
    places[order[:LANDMARKS]] = known
    return places.astype(np.float32)
