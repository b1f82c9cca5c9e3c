"""Expresses one encoder's features in another's terms, learned from tracks that both have encoded."""

from typing import Self

import numpy as np
from scipy.linalg import solve

from clustering.engine.fitted import Fitted
from clustering.engine.linear_algebra import spread, squared_distances
from clustering.tracks.arrays import Array

# Features that vary less than this are rounding error, and set no scale.
LEAST_SPREAD = 1e-3
RIDGE = 1e-3


class Translation(Fitted):
    """Turns and scales features, and then corrects them near those tracks.

    The first step keeps distances, so a track unlike any of them stays far from them all.
    """

    turn: Array  # (d, e)
    shift: Array  # (e,)
    landmarks: Array  # (n, d)
    width: float
    corrections: Array  # (n, e)

    @classmethod
    def fit(cls, ours: Array, theirs: Array) -> Self:
        """From (n, d) to (n, e)."""
        centred = [each - each.mean(axis=0) for each in (ours, theirs)]
        width, their_width = (max(spread(each), LEAST_SPREAD) for each in centred)
        left, _, right = np.linalg.svd(centred[0].T @ centred[1], full_matrices=False)
        turn = left @ right * (their_width / width)
        shift = (theirs - ours @ turn).mean(axis=0)
        nearness = _nearness(ours, ours, width) + RIDGE * np.eye(len(ours))
        corrections = solve(nearness, theirs - ours @ turn - shift, assume_a="pos").astype(np.float32)
        return cls(turn=turn, shift=shift, landmarks=ours, width=width, corrections=corrections)

    def transform(self, features: Array) -> Array:
        corrections = _nearness(features, self.landmarks, self.width) @ self.corrections
        translated: Array = (features @ self.turn + self.shift + corrections).astype(np.float32)
        return translated


def _nearness(these: Array, those: Array, width: float) -> Array:
    nearness: Array = np.exp(-np.sqrt(squared_distances(these.astype(float), those.astype(float))) / width)
    return nearness
