"""Elastic distances from every track to a few references: time warping within a band."""

import numpy as np
from numba import njit

from clustering.engine.parallel import map_chunks
from clustering.tracks.arrays import Array

# How far, as a share of its length, one track may run ahead of the other.
BAND = 1 / 6


def warping_distances(sequences: Array, references: Array, turns: Array | None = None) -> Array:
    """Root mean square distances (n, m) between sequences (n, steps, channels) and references (m, ...).

    With `turns` (n, m), unit complex numbers, each pair of a reference's channels is first turned by them.
    """
    sequences = np.ascontiguousarray(sequences, np.float32)
    # With the references on the last axis, one vector instruction serves several of them.
    stacked = np.ascontiguousarray(references.transpose(1, 2, 0), np.float32)
    band = round(BAND * sequences.shape[1])

    def chunk(rows: slice) -> Array:
        turn = np.empty((0, 0), np.complex64) if turns is None else turns[rows].astype(np.complex64)
        return _warp(sequences[rows], stacked, turn, band)

    return np.concatenate(map_chunks(chunk, len(sequences), 250))


@njit(cache=True, nogil=True, fastmath=True)
def _turn(references: Array, turns: Array, turned: Array) -> None:
    cos, sin = turns.real.copy(), turns.imag.copy()
    for step in range(len(references)):
        for pair in range(0, references.shape[1], 2):
            x, y = references[step, pair], references[step, pair + 1]
            for r in range(len(turns)):
                turned[step, pair, r] = x[r] * cos[r] - y[r] * sin[r]
            for r in range(len(turns)):
                turned[step, pair + 1, r] = x[r] * sin[r] + y[r] * cos[r]


@njit(cache=True, nogil=True, fastmath=True)
def _warp(sequences: Array, references: Array, turns: Array, band: int) -> Array:
    steps, channels, count = references.shape
    distances = np.empty((len(sequences), count), np.float32)
    total = np.full((steps + 1, steps + 1, count), 1e30, np.float32)
    total[0, 0] = 0
    cost = np.empty(count, np.float32)
    turned = references.copy()
    for n in range(len(sequences)):
        if len(turns):
            _turn(references, turns[n], turned)
        for i in range(steps):
            for j in range(max(0, i - band), min(steps, i + band + 1)):
                cost[:] = 0
                for channel in range(channels):
                    value, others = sequences[n, i, channel], turned[j, channel]
                    for r in range(count):
                        cost[r] += (value - others[r]) ** 2
                both, ours, theirs, cell = total[i, j], total[i, j + 1], total[i + 1, j], total[i + 1, j + 1]
                for r in range(count):
                    # Stalling one track costs double, so that warping has to earn its keep.
                    cell[r] = cost[r] + min(both[r], min(ours[r], theirs[r]) + cost[r])
        distances[n] = np.sqrt(total[steps, steps] / steps)
    return distances
