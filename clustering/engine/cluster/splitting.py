"""Splits one cluster, by the K-means stage on its tracks alone."""

import numpy as np

from clustering.engine.cluster.kmeans import KMeansPartition
from clustering.engine.recipes import Recipe
from clustering.engine.stages import Progress
from clustering.errors import InputError
from clustering.tracks.arrays import Array


def split(features: Array, parts: int, recipe: Recipe, progress: Progress) -> list[Array]:
    """The rows of each part, the largest first. `features` (n, d) are in a random order."""
    labels = KMeansPartition.fit(features, parts, recipe, progress).assign(features)["label"]
    groups = sorted((np.flatnonzero(labels == label) for label in np.unique(labels)), key=len, reverse=True)
    if len(groups) < 2:
        raise InputError("These tracks are too alike to split.")
    return groups
