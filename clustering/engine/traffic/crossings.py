"""Counts the tracks that cross a line."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np

from clustering.errors import InputError
from clustering.tracks.arrays import Array
from clustering.tracks.compass import compass_point
from clustering.tracks.geodesy import project, unit_vectors


class Gate(NamedTuple):
    """A line between two places, as it is drawn on a map."""

    lon: float
    lat: float
    other_lon: float
    other_lat: float

    @classmethod
    def parse(cls, numbers: Sequence[str | float]) -> Self:
        with suppress(ValueError):
            ends = np.array(numbers, float).reshape(2, 2)
            if (np.abs(ends) <= [1e6, 90]).all() and 0 < np.abs(np.diff(ends, axis=0)).max() < 180:
                return cls(*ends.ravel().tolist())
        raise InputError("A line runs between two different places, as LON,LAT,LON,LAT.")

    @property
    def directions(self) -> tuple[str, str]:
        """Such as "northbound", for crossing to its left and to its right."""
        ends = unit_vectors(np.array(self[1::2]), np.array(self[::2]))
        along = complex(project(ends[1], ends[0]))
        return f"{compass_point(1j * along)}bound", f"{compass_point(-1j * along)}bound"

    def crossings(self, points: Array, owners: Array, tracks: int) -> Array:
        """(tracks, 2) crossings in each direction, from the longitudes and latitudes (n, 2) of the tracks' points."""
        start, along = complex(*self[:2]), complex(*self[2:]) - complex(*self[:2])
        middle = (self.lon + self.other_lon) / 2
        lon = points[:, 0] - 360 * np.round((points[:, 0] - middle) / 360)
        # Now the gate runs from 0 to 1, and its left is positive.
        flat = (lon + 1j * points[:, 1] - start) / along
        is_left = flat.imag > 0
        steps = np.flatnonzero(
            (is_left[:-1] != is_left[1:]) & (owners[:-1] == owners[1:]) & (abs(np.diff(lon)) < 180)
        )
        before, after = flat[steps], flat[steps + 1]
        at = before.real + (after - before).real * before.imag / (before - after).imag
        steps = steps[(at >= 0) & (at <= 1)]
        return np.bincount(2 * owners[steps] + is_left[steps], minlength=2 * tracks).reshape(-1, 2)
