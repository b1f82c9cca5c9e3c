"""Recordings that wander all along within a small area, as a tortoise's or a grazing animal's do.

All of one would lie within the usual stop, so its rests are measured on its own scale.
"""

import numpy as np

from clustering.tracks.arrays import Array

# A recording is looked at in so many strides, and over these numbers of them.
STRIDES, LAGS = 64, (1, 4, 16)
# Over each longer lag it gets so many times as far, and in the end these metres. Noise gets no further with time.
LEADS_ON, LEAST_HEADWAY_M = (1.4, 1.2), 30
# No stride is this many times the usual one, as an arrival or a turn of the tide is. The usual one is under these m/s.
EVENNESS, FASTEST = 2.5, 0.4
# A boat at anchor keeps to a circle, to within this share of its spread.
ON_A_CIRCLE = 0.2
# An object that gets further over the middle lag is plainly on the move.
MOST_HEADWAY_M = 400
# A rest lasts so many strides, within this share of that headway.
REST_STRIDES, REST_SHARE = 4, 0.2


def wanderers_rests(points: Array, clock: Array, starts: Array, ends: Array) -> tuple[Array, Array]:
    """For each recording, the seconds and the radius of a rest. NaN unless it wanders."""
    seconds, metres = np.full((2, len(starts)), np.nan)
    tried = np.flatnonzero(ends - starts > STRIDES)
    marks = starts[tried] + np.arange(STRIDES + 1)[:, None] * (ends - 1 - starts)[tried] // STRIDES
    places, stride_s = points[marks], (clock[marks[-1]] - clock[marks[0]]) / STRIDES
    moves = [np.linalg.norm(places[lag:] - places[:-lag], axis=2) for lag in LAGS]
    # The upper quartile leaves room for rests.
    near, middle, far = (np.sort(each, axis=0)[3 * len(each) // 4] for each in moves)
    wanders = (middle > LEADS_ON[0] * near) & (far > np.maximum(LEADS_ON[1] * middle, LEAST_HEADWAY_M))
    wanders &= (
        (moves[0].max(axis=0) < EVENNESS * near) & (near < FASTEST * stride_s) & (middle < MOST_HEADWAY_M)
    )
    found = [each for each in np.flatnonzero(wanders) if not _swings(places[:, each])]
    seconds[tried[found]], metres[tried[found]] = REST_STRIDES * stride_s[found], REST_SHARE * middle[found]
    return seconds, metres


def _swings(points: Array) -> bool:
    centred = points - points.mean(axis=0)
    flat = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    squares = (flat**2).sum(axis=1)
    centre = np.linalg.lstsq(2 * flat, squares - squares.mean(), rcond=None)[0]
    return bool(np.linalg.norm(flat - centre, axis=1).std() < ON_A_CIRCLE * np.sqrt(squares.mean()))
