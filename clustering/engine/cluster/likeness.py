"""Screens out one-offs by shape or by behaviour, in units that do not depend on the other tracks.

The fused features are scaled to the dataset, so they find no outliers where most tracks are one-offs.
"""

from typing import Self

import numpy as np

from clustering.engine.cluster.landmarks import NEIGHBOURS, RANDOM_LANDMARKS
from clustering.engine.fitted import Fitted
from clustering.engine.linear_algebra import phase, squared_distances
from clustering.engine.matches import MATCH
from clustering.engine.parallel import map_chunks
from clustering.tracks.arrays import Array

CENTRE_SAMPLE = 300


def figure_signatures(figures: Array) -> Array:
    """Complex unit vectors, half of a figure's points and half of its headings."""
    points = (figures[:, ::2] + figures[:, 1::2]) / 2
    joined = np.hstack([points, phase(np.gradient(points, axis=1))]).astype(np.complex64)
    unit: Array = joined / np.linalg.norm(joined, axis=1, keepdims=True)
    return unit


class LikenessScreen(Fitted):
    landmarks: Array  # signatures
    centre: Array  # (1, d) the most typical of them
    limit: float

    @classmethod
    def fit(cls, signatures: Array, limit: float) -> Self:
        """On shuffled signatures."""
        landmarks, others = signatures[:RANDOM_LANDMARKS], signatures[RANDOM_LANDMARKS:]
        centre = landmarks[[_distances(landmarks[:CENTRE_SAMPLE], landmarks).sum(axis=1).argmin()]]
        # A rare group has too few of the random landmarks, so tracks that those leave alone are added.
        alone = others[
            cls(landmarks=landmarks, centre=centre, limit=limit).match(others)["outlier_score"] > 1
        ]
        return cls(landmarks=np.vstack([landmarks, alone[:RANDOM_LANDMARKS]]), centre=centre, limit=limit)

    def match(self, signatures: Array) -> Array:
        """A `MATCH` for each track. Its cost is its distance from the centre, over the limit."""
        matches, rank = np.zeros(len(signatures), MATCH), min(NEIGHBOURS, len(self.landmarks)) - 1

        def chunk(rows: slice) -> None:
            distances = _distances(signatures[rows], self.landmarks)
            matches["outlier_score"][rows] = np.partition(distances, rank, axis=1)[:, rank] / self.limit
            matches["cost"][rows] = _distances(signatures[rows], self.centre)[:, 0] / self.limit

        map_chunks(chunk, len(signatures), 256)
        return matches


def _distances(these: Array, those: Array) -> Array:
    if not np.iscomplexobj(these):
        return np.sqrt(squared_distances(these, those))
    # Procrustes' distance: what is left once one figure is turned and scaled onto the other.
    distances: Array = np.sqrt(np.maximum(1 - np.abs(these @ those.conj().T) ** 2, 0))
    return distances
