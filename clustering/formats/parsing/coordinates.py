"""Which coordinates are possible, and the signs that a table's axes are swapped or not in degrees."""

from collections.abc import Iterator

import numpy as np

from clustering.formats.options import Axes, CoordinateUnit, QuestionError
from clustering.formats.providers import Layout
from clustering.tracks.arrays import Array
from clustering.tracks.buffers import windows
from clustering.tracks.positions import Positions
from clustering.tracks.reasons import Reason

PER_DEGREE = {"E7": 1e7, "E6": 1e6, "semicircles": 2**31 / 180, "radians": np.pi / 180}
COMPARED_ROWS = 100_000
# In degrees: about 30 m, which is more than a receiver's noise.
SHORTEST_COMPARED_STEP = 0.0003


def in_degrees(values: Array, unit: CoordinateUnit | None) -> Array:
    if unit == "ddmm.mm":
        converted: Array = np.trunc(values / 100) + np.fmod(values, 100) / 60
        return converted
    return values / PER_DEGREE[unit] if unit in PER_DEGREE else values


def check_axes_by_heading(positions: Positions, file: str) -> None:
    """Asks whether the axes are swapped, if both are within ±90° and the headings fit only after swapping."""
    samples, labels = positions.samples[:COMPARED_ROWS], positions.label_of[:COMPARED_ROWS]
    rows = np.flatnonzero((positions.faults[:COMPARED_ROWS] == 0) & ~np.isnan(samples["heading"]))
    rows = rows[np.lexsort((samples["time"][rows], labels[rows]))]
    lat, lon, heading = (samples[field][rows] for field in ("lat", "lon", "heading"))
    north, east = np.diff(lat), np.diff(lon)
    steps = (np.diff(labels[rows]) == 0) & (np.hypot(north, east) > SHORTEST_COMPARED_STEP)
    if np.count_nonzero(steps) < 20 or (np.abs(lon) > 90).any():
        return

    def agreement(up: Array, across: Array, latitude: Array) -> float:
        bearing = np.arctan2(across * np.cos(np.radians(latitude[1:])), up)
        return float((np.cos(bearing - np.radians(heading[1:])) > np.cos(np.radians(20)))[steps].mean())

    if agreement(east, north, lon) > max(0.6, 2 * agreement(north, east, lat)):
        question = f"In {file}, the headings fit the positions only if latitude and longitude change places."
        raise QuestionError(f"{question} Are the two swapped?", "axes", ["swapped", "as-named"])


def check_degrees(positions: Positions, axes: Axes | None, file: str, *, is_metric: bool) -> None:
    """Asks where swapped axes or another coordinate system would explain many impossible positions.

    Columns that are named like x and y are `is_metric`. Others are more likely in another unit of angle.
    """
    count = swappable = too_large = 0
    for lat, lon, faults in _in_windows(positions):
        usable, size = (faults == 0) & ((lat != 0) | (lon != 0)), np.abs(lat)
        count += int(np.count_nonzero(usable))
        swappable += int(np.count_nonzero(usable & (size > 90) & (size <= 180) & (np.abs(lon) <= 90)))
        too_large += int(np.count_nonzero(usable & (size > 360)))
    if axes is None and swappable and swappable >= max(count / 10, min(count, 3)):
        question = f"In {file}, {swappable:,} latitudes are beyond 90° but would do as longitudes."
        raise QuestionError(f"{question} Are the two swapped?", "axes", ["swapped", "as-named"])
    if too_large > max(count / 2, 1):
        question = f"The coordinates of {file} are too large for degrees."
        if not is_metric and (units := _possible_units(positions)):
            raise QuestionError(
                f"{question} Which unit are they in? For metres, set the coordinate system instead.",
                "coordinate_unit",
                units,
            )
        raise QuestionError(
            f"{question} Which coordinate system are they in? For scaled degrees, set the coordinate unit instead.",
            "crs",
            [],
        )


def _possible_units(positions: Positions) -> list[CoordinateUnit]:
    samples = positions.samples[:COMPARED_ROWS][positions.faults[:COMPARED_ROWS] == 0]
    lat, lon = np.abs(samples["lat"]), np.abs(samples["lon"])
    if np.mean((lat <= 9000) & (lon <= 18_000) & (lat % 100 < 60) & (lon % 100 < 60)) > 0.9:
        return ["ddmm.mm"]
    # No map grid reaches this many metres.
    scaled: list[CoordinateUnit] = (
        ["E7", "E6", "semicircles"] if np.mean(np.maximum(lat, lon) > 2.1e7) > 0.5 else []
    )
    return [
        unit
        for unit in scaled
        if np.mean((lat <= 90 * PER_DEGREE[unit]) & (lon <= 180 * PER_DEGREE[unit])) > 0.9
    ]


def set_aside_impossible(positions: Positions, layout: Layout) -> list[str]:
    """Marks impossible positions in a whole table, and wraps longitudes to ±180°. Returns notes for the report."""
    has_west, eastern = False, set[float]()
    for lat, lon, faults in _in_windows(positions):
        faults[(faults == 0) & (lat == 0) & (lon == 0)] = Reason.ZERO_POSITION
        has_west |= bool((lon < 0).any())
        eastern.update(np.unique(lon[(faults == 0) & (np.abs(lat) <= 90) & (lon > 180) & (lon <= 360)])[:3])
    # A few such values are errors or AIS's 181; many, and no negative ones, are the 0 to 360 convention.
    to_360 = bool(eastern) and (layout.longitudes_to_360 or (len(eastern) > 2 and not has_west))
    for lat, lon, faults in _in_windows(positions):
        impossible = (np.abs(lat) > 90) | (lon < -180) | (lon > (360 if to_360 else 180))
        faults[(faults == 0) & impossible] = Reason.IMPOSSIBLE_POSITION
        np.copyto(lon, within_180(lon), where=faults == 0)
    return ["Longitudes from 180 to 360 were read as west of Greenwich."] if to_360 else []


def within_180(degrees: Array) -> Array:
    """Converts longitudes from the range 0 to 360 to the range -180 to 180."""
    return np.where((degrees > 180) & (degrees <= 360), degrees - 360, degrees)


def _in_windows(positions: Positions) -> Iterator[tuple[Array, Array, Array]]:
    for rows in windows(positions.samples):
        yield positions.samples["lat"][rows], positions.samples["lon"][rows], positions.faults[rows]
