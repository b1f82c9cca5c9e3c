"""A thumbnail of how a preview's positions fall into trips."""

from collections import Counter
from itertools import cycle

import numpy as np

from clustering.palette import PALETTE
from clustering.tracks.arrays import Tracks
from clustering.tracks.geodesy import project, unit_vectors

MOST_TRIPS, MOST_POINTS = 60, 3000


def trip_picture(tracks: Tracks) -> list[tuple[str, str]]:
    """The colour and the points, in a box of 100 × 100, of the first trips of the object with most trips."""
    if not len(tracks):
        return []
    [(busiest, _)] = Counter(tracks.object_ids).most_common(1)
    shown = tracks.take([i for i, name in enumerate(tracks.object_ids) if name == busiest][:MOST_TRIPS])
    vectors = unit_vectors(shown.samples["lat"], shown.samples["lon"])
    flat = project(vectors, vectors.mean(axis=0))
    points = np.column_stack([flat.real, -flat.imag])
    low, high = points.min(axis=0), points.max(axis=0)
    points = (50 + 90 * (points - (low + high) / 2) / max((high - low).max(), 1e-9)).round(1)
    step = len(points) // MOST_POINTS + 1
    lines = (np.vstack([line[::step], line[-1:]]) for line in np.split(points, shown.offsets[1:-1]))
    return [
        (colour, " ".join(f"{x:g},{y:g}" for x, y in line.tolist()))
        for colour, line in zip(cycle(PALETTE), lines)
    ]
