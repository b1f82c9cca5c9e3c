"""A track as a small figure."""

from typing import NamedTuple

import numpy as np

from clustering.tracks.arrays import Array


class Sketch(NamedTuple):
    """SVG points in a box of 100 × 100, and the x and y of the line's start."""

    points: str
    x: int
    y: int


def sketch(figure: Array) -> Sketch:
    points = np.column_stack([figure.real, -figure.imag])
    low, high = points.min(axis=0), points.max(axis=0)
    fitted = np.round(50 + 80 * (points - (low + high) / 2) / max((high - low).max(), 1e-9), 1)
    return Sketch(" ".join(f"{x:g},{y:g}" for x, y in fitted.tolist()), *map(round, fitted[0].tolist()))
