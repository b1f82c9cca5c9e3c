"""The linear algebra that several stages share."""

from typing import Protocol

import numpy as np

from clustering.tracks.arrays import Array

TINY = 1e-12


class Features(Protocol):
    """An array with a row a track, or something that reads only the rows that are asked for."""

    def __getitem__(self, rows: Array, /) -> Array: ...


def squared_distances(rows: Array, others: Array) -> Array:
    """(n, d) and (m, d) to (n, m)."""
    distances: Array = rows @ (-2 * others.T)
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", others, others)
    return np.maximum(distances, 0, out=distances)


def unit_length(vectors: Array) -> Array:
    """Real vectors on the last axis, scaled to length 1. Zero stays zero."""
    unit: Array = vectors / np.maximum(np.sqrt(np.einsum("...i,...i", vectors, vectors)), TINY)[..., None]
    return unit


def phase(numbers: Array) -> Array:
    """Complex numbers scaled to length 1. Zero becomes 1."""
    size = np.abs(numbers)
    return np.where(size > TINY, numbers / np.maximum(size, TINY), 1)


def as_channels(*sequences: Array) -> Array:
    """Complex sequences (n, steps) as real channels (n, steps, 2 × count)."""
    return np.stack([half for sequence in sequences for half in (sequence.real, sequence.imag)], axis=-1)


def typical_rows(rows: Array) -> Array:
    """The 95% of rows nearest to the median, so that a few wild tracks set no scale."""
    distances = ((rows - np.median(rows, axis=0)) ** 2).sum(axis=1)
    return rows[distances <= np.quantile(distances, 0.95, method="higher")]  # type: ignore[no-any-return]


def spread(centred: Array) -> float:
    """The root mean square length of the rows."""
    return float(np.sqrt((centred**2).sum() / len(centred)))


def projected(centred: Array, axes: Array) -> Array:
    """Coordinates along orthonormal axes, and then the length of what they leave out.

    Without that last column, a track unlike any that the axes were fitted to could land among them.
    """
    along = centred @ axes
    lost = np.einsum("ij,ij->i", centred, centred) - np.einsum("ij,ij->i", along, along)
    return np.column_stack([along, np.sqrt(np.maximum(lost, 0))])


def principal_axes(centred: Array, count: int) -> Array:
    """Orthonormal columns (d, count) of most variance, padded with zeros where d is smaller."""
    width = centred.shape[1]
    if width <= 4 * count:
        basis = np.eye(width, dtype=centred.dtype)
    else:
        # Subspace iteration is far cheaper than the full covariance of a wide feature set.
        basis = np.random.default_rng(0).standard_normal((width, count + 16)).astype(centred.dtype)
        for _ in range(2):
            basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    reduced = (centred @ basis).astype(np.float64)
    axes = basis @ np.linalg.eigh(reduced.T @ reduced)[1][:, ::-1][:, :count]
    return np.pad(axes, [(0, 0), (0, count - axes.shape[1])]).astype(np.float32)


def distance_profile(distances: Array) -> Array:
    """Distances to the references as a pattern of near and far, at the scale of the track's own neighbours."""
    logs = np.log(distances + np.quantile(distances, 0.05, axis=1, keepdims=True) + 1e-6)
    return unit_length(logs - logs.mean(axis=1, keepdims=True))
