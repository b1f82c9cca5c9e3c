"""Tracks as simplified lines, for maps and area queries."""

import numpy as np
import shapely

from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.geodesy import step_lengths

# A line strays from its track by at most this share of the track's extent.
TOLERANCE = 1 / 1500


def full_lines(tracks: Tracks) -> Array:
    """Shapely lines whose longitudes run on past ±180°, so that a crossing is drawn the short way."""
    counts, starts = np.diff(tracks.offsets), tracks.offsets[:-1]
    lon, owners = tracks.samples["lon"], np.repeat(np.arange(len(tracks)), counts)
    turns = np.cumsum(np.round(np.diff(lon, prepend=lon[0]) / 360))
    points = np.column_stack([lon - 360 * (turns - turns[starts][owners]), tracks.samples["lat"]])
    # A line needs two points, so a lone position is doubled.
    rows = np.repeat(np.arange(len(points)), np.where(counts == 1, 2, 1)[owners])
    lines: Array = shapely.linestrings(points[rows], indices=owners[rows])
    return lines


def tolerances(lines: Array) -> Array:
    """The most degrees that simplifying moves each line."""
    degrees: Array = TOLERANCE * np.diff(shapely.bounds(lines).reshape(-1, 2, 2), axis=1)[:, 0].max(axis=1)
    return degrees


def simplified_lines(tracks: Tracks) -> Array:
    lines = full_lines(tracks)
    simplified: Array = shapely.simplify(lines, tolerances(lines), preserve_topology=False)
    return np.where(shapely.is_empty(simplified), lines, simplified)


def lengths(tracks: Tracks) -> Array:
    """Metres along each track."""
    travelled = np.cumsum(np.r_[0, step_lengths(tracks.samples["lat"], tracks.samples["lon"])])
    metres: Array = travelled[tracks.offsets[1:] - 1] - travelled[tracks.offsets[:-1]]
    return metres
