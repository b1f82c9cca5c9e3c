"""Lines as flat figures to look at. Needs neither numba nor OpenCV, so the web process may use it."""

import numpy as np

from clustering.engine.linear_algebra import phase, unit_length
from clustering.engine.settings import Settings
from clustering.tracks.arrays import Array
from clustering.tracks.geodesy import project, unit_vectors

POINTS = 64


def figure_of(lon_lat: Array) -> Array:
    """A line (n, 2) as POINTS evenly spaced complex points, north up, centred and of size 1."""
    vectors = unit_vectors(lon_lat[:, 1], lon_lat[:, 0])
    flat = project(vectors, unit_length(vectors.mean(axis=0)))
    along = np.r_[0, np.cumsum(np.abs(np.diff(flat)))]
    even = np.interp(np.linspace(0, along[-1], POINTS), along, flat)
    centred: Array = even - even.mean()
    return centred / max(float(np.linalg.norm(centred)), 1e-3)


def laid_onto(figure: Array, model: Array, settings: Settings) -> Array:
    """The figure turned to lie best on the model, and reversed or mirrored where the run allows that."""
    variants = [figure, *([figure[::-1]] if settings.either_direction else [])]
    variants += [each.conj() for each in variants if settings.mirror]
    fits = np.array(variants).conj() @ model
    best = np.abs(fits).argmax()
    turned: Array = variants[best] * phase(fits)[best]
    return turned
