"""K-means on landmarks: from features to clusters, isolation and how firmly each track belongs."""

from typing import Self

import numpy as np
from scipy.cluster.vq import ClusterError, kmeans2

from clustering.engine.archive import Arrays
from clustering.engine.cluster.landmarks import choose_landmarks, isolation, nearest
from clustering.engine.cluster.refinement import affinities, cut, group_means, smoothed, ward_tree, whitening
from clustering.engine.cluster.select_k import choose_k
from clustering.engine.cluster.warm_start import continued
from clustering.engine.fitted import Fitted
from clustering.engine.linear_algebra import spread, squared_distances, typical_rows
from clustering.engine.recipes import Recipe
from clustering.engine.stages import Progress
from clustering.errors import InputError
from clustering.tracks.arrays import Array

# Features nearer than this, where their spread is 1, differ only by rounding.
SAME = 5e-3
# Features that vary less than this are not blown up.
LEAST_SPREAD = 0.05
# The outlier score of every track once all those that it would be measured against are deleted.
NO_NEIGHBOUR_SCORE = 2.0


class KMeansPartition(Fitted):
    centre: Array  # (d,) and `scale` give the features a spread of 1
    scale: float
    neighbours: Array  # the scaled features that isolation is measured against
    outlier_distance: float
    whitening: Array  # (d, d)
    landmarks: Array  # whitened
    smoothed: Array  # where smoothing moved each landmark; empty if the recipe has none
    centres: Array  # (k, d)
    evidence: Array  # rows of (k, score)

    @classmethod
    def fit(
        cls, features: Array, k: int | None, recipe: Recipe, progress: Progress, earlier: Array | None = None
    ) -> Self:
        """Fits on shuffled features (n, d). `earlier` (n,) is each row's cluster in an earlier run, or -1."""
        typical = typical_rows(features[:5000])
        centre = typical.mean(axis=0)
        scale = max(spread(typical - centre), LEAST_SPREAD)
        rows, limit = choose_landmarks(scaled := (features - centre) / scale, k or 1)
        neighbours = scaled[rows]
        # Outliers are left out, so that they neither take a cluster nor bend one.
        is_typical = isolation(neighbours, neighbours) <= limit
        if _count_distinct(neighbours[is_typical]) >= (k or 1):
            rows = rows[is_typical]
        landmarks = scaled[rows]
        distinct = _count_distinct(landmarks)
        if k and k > distinct:
            alike = (
                "all the tracks are alike" if distinct == 1 else f"the tracks come in only {distinct} kinds"
            )
            raise InputError(f"{k} clusters were asked for, but {alike}.")
        progress(0.2)
        if earlier is not None:
            earlier = earlier[rows]
        transform = whitening(landmarks) if recipe.refine else np.eye(len(centre), dtype=np.float32)
        landmarks = landmarks @ transform
        weights = affinities(landmarks)
        settled = smoothed(landmarks, weights) if recipe.refine else landmarks
        progress(0.5)
        evidence, labels = np.empty((0, 2)), np.zeros(len(landmarks), int)
        if distinct > 1:
            tree = ward_tree(settled)
            best, evidence = choose_k(landmarks, weights, tree, distinct, recipe.k_eagerness)
            labels = cut(tree, k or best)
            if earlier is not None:
                labels = continued(landmarks, weights, tree, labels, earlier, k, recipe.k_eagerness)
        progress(0.8)
        return cls(
            centre=centre,
            scale=scale,
            neighbours=neighbours,
            outlier_distance=limit,
            whitening=transform,
            landmarks=landmarks,
            smoothed=settled if recipe.refine else settled[:0],
            centres=_k_means(settled, labels),
            evidence=evidence,
        )

    def assign(self, features: Array) -> Arrays:
        """Each track's label, firmness, outlier score and offset from its cluster's centre."""
        scaled = (features - self.centre) / self.scale
        own = scaled @ self.whitening
        ranked, distances = nearest(self.settled(own), self.centres, 2)
        outlier_score = (
            isolation(scaled, self.neighbours) / self.outlier_distance
            if len(self.neighbours)
            else np.full(len(scaled), NO_NEIGHBOUR_SCORE)
        )
        lead = 1 - distances[:, 0] / np.maximum(distances[:, 1], 1e-9) if ranked.shape[1] > 1 else 1
        return {
            "label": ranked[:, 0],
            "firmness": lead / np.maximum(outlier_score, 1),
            "outlier_score": outlier_score,
            "offset": np.linalg.norm(own - self.centres[ranked[:, 0]], axis=1),
        }

    def settled(self, whitened: Array) -> Array:
        """A track goes where its nearest landmarks went, which for a landmark is itself."""
        if not len(self.smoothed):
            return whitened
        indices, distances = nearest(whitened, self.landmarks, 3)
        shares = (distances + 1e-4) ** -2
        shares /= shares.sum(axis=1, keepdims=True)
        positions: Array = np.einsum("nk,nkd->nd", shares.astype(np.float32), self.smoothed[indices])
        return positions


def _count_distinct(rows: Array) -> int:
    return int((~np.tril(squared_distances(rows, rows) < SAME**2, -1).any(axis=1)).sum())


def _k_means(rows: Array, labels: Array) -> Array:
    """Starting from Ward's clusters needs no restarts, and does not lose the small ones."""
    start = group_means(rows, labels)
    try:
        centres: Array = kmeans2(rows, start, iter=15, minit="matrix", missing="raise")[0]
    except ClusterError:
        return start
    return centres
