"""Positions on a spherical Earth, as unit vectors, so that no meridian or pole is special."""

import numpy as np

from clustering.tracks.arrays import Array

EARTH_RADIUS_M = 6_371_008.8


def unit_vectors(lat: Array, lon: Array) -> Array:
    """Degrees (...) to unit vectors (..., 3)."""
    lat, lon = np.radians(lat), np.radians(lon)
    ring = np.cos(lat)
    return np.stack([ring * np.cos(lon), ring * np.sin(lon), np.sin(lat)], axis=-1)


def lat_lon(vectors: Array) -> tuple[Array, Array]:
    """Vectors (..., 3) of any length to degrees."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def step_lengths(lat: Array, lon: Array) -> Array:
    """Great-circle metres from each position (n,) to the next (n - 1,)."""
    steps = np.diff(unit_vectors(lat, lon), axis=0)
    metres: Array = 2 * EARTH_RADIUS_M * np.arcsin(np.minimum(np.sqrt(_dot(steps, steps)) / 2, 1))
    return metres


def project(vectors: Array, centres: Array) -> Array:
    """Azimuthal equidistant projection of unit vectors around centres, as complex east + i·north metres.

    `centres` (..., 3) broadcasts against `vectors` (..., 3).
    """
    lat, lon = lat_lon(centres)
    east = _dot(vectors, unit_vectors(np.zeros_like(lat), lon + 90))
    north, up = _dot(vectors, unit_vectors(lat + 90, lon)), _dot(vectors, unit_vectors(lat, lon))
    off_axis = np.hypot(east, north)
    plane: Array = (east + 1j * north) * np.arctan2(off_axis, up) / np.maximum(off_axis, 1e-300)
    return plane * EARTH_RADIUS_M


def _dot(these: Array, those: Array) -> Array:
    """Several times quicker than a sum over so short an axis."""
    products: Array = np.einsum("...i,...i", these, those)
    return products
