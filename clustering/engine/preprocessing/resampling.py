"""Tracks as equally long sequences: by distance for their geometry, and by time for their motion."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from clustering.engine.linear_algebra import unit_length
from clustering.engine.parallel import map_chunks
from clustering.engine.preprocessing.laps import without_repeated_laps
from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.geodesy import unit_vectors
from clustering.tracks.spans import spread_ties

POINTS = 64
LAP_POINTS = 256
# Movement within this share of a track's extent adds no length, so jitter during a stop takes no points.
JITTER_SHARE = 0.008
# A single timed position counts as standing still for this long.
MOMENT_S = 1.0


@dataclass(frozen=True)
class Resampled:
    """For n tracks. Places are unit vectors; NaN is a value that a track has nowhere."""

    path: Array  # (n, POINTS, 3), equally far apart
    path_altitude: Array  # (n, POINTS)
    motion: Array  # (n, POINTS, 3), equally long apart; like `path` where a track has no times
    motion_altitude: Array  # (n, POINTS)
    duration: Array  # (n,) seconds

    def __len__(self) -> int:
        return len(self.path)


def kernel_input(tracks: Tracks, rows: slice) -> tuple[Array, Array, Array]:
    """Some tracks as compiled code takes them: x, y, z and altitude (4, samples), times, and offsets."""
    offsets = tracks.offsets[rows.start : rows.stop + 1]
    samples = tracks.samples[offsets[0] : offsets[-1]]
    values = np.empty((4, len(samples)))
    values[:3], values[3] = unit_vectors(samples["lat"], samples["lon"]).T, samples["altitude"]
    return values, spread_ties(samples["time"], offsets[:-1] - offsets[0]), offsets - offsets[0]


def resample(tracks: Tracks, single_laps: bool) -> Resampled:
    def chunk(rows: slice) -> tuple[Array, ...]:
        return _resample(*kernel_input(tracks, rows), single_laps)

    by_distance, by_time, duration = map(
        np.concatenate, zip(*map_chunks(chunk, len(tracks), 500), strict=True)
    )
    return Resampled(
        path=unit_length(by_distance[..., :3]),
        path_altitude=by_distance[..., 3].astype(np.float32),
        motion=unit_length(by_time[..., :3]),
        motion_altitude=by_time[..., 3].astype(np.float32),
        duration=duration,
    )


@njit(cache=True, nogil=True)
def _chord(values: Array, a: int, b: int) -> float:
    total = 0.0
    for axis in range(3):
        total += (values[axis, a] - values[axis, b]) ** 2
    return float(np.sqrt(total))


@njit(cache=True, nogil=True)
def _distance_along(values: Array, start: int, end: int) -> Array:
    """Distance travelled up to each sample, counted only at samples that have left the jitter behind."""
    extent = 0.0
    for i in range(start, end):
        extent = max(extent, _chord(values, start, i))
    along = np.full(end - start, np.nan)
    along[0], anchor = 0.0, start
    for i in range(start + 1, end):
        step = _chord(values, anchor, i)
        if step > JITTER_SHARE * extent or i == end - 1:
            along[i - start], anchor = along[anchor - start] + step, i
    return along


@njit(cache=True, nogil=True)
def limits(values: Array) -> tuple[float, float]:
    """The least and the greatest that are not NaN.

    numba's nanmin and nanmax share a name, and code cached by two processes at once seems to mix them up.
    """
    low, high = np.inf, -np.inf
    for value in values:
        low, high = value if value < low else low, value if value > high else high
    return low, high


@njit(cache=True, nogil=True)
def interpolate(axis: Array, values: Array, output: Array) -> float:
    """Fills `output` (points, channels) evenly along `axis`, and returns the span of the axis.

    Samples whose axis or value is NaN are passed over.
    """
    first, last = limits(axis)
    targets = np.linspace(first, last, len(output))
    for channel in range(len(values)):
        series, before, point = values[channel], -1, 0
        for i in range(len(axis)):
            if np.isnan(axis[i]) or np.isnan(series[i]):
                continue
            while point < len(output) and targets[point] <= axis[i]:
                share = (axis[i] - targets[point]) / (axis[i] - axis[before]) if before >= 0 else 0.0
                output[point, channel] = series[i] + share * (
                    series[before if before >= 0 else i] - series[i]
                )
                point += 1
            before = i
        output[point:, channel] = series[before] if before >= 0 else np.nan
    return float(last - first)


@njit(cache=True, nogil=True)
def _resample(values: Array, times: Array, offsets: Array, single_laps: bool) -> tuple[Array, Array, Array]:
    count = len(offsets) - 1
    by_distance, by_time = np.empty((count, POINTS, 4)), np.empty((count, POINTS, 4))
    duration = np.full(count, np.nan)
    for n in range(count):
        start, end = offsets[n], offsets[n + 1]
        track, time = values[:, start:end], times[start:end]
        along = _distance_along(values, start, end)
        length = interpolate(along, track, by_distance[n])
        if single_laps:
            dense = np.empty((LAP_POINTS, 4))
            interpolate(along, track, dense)
            lap = without_repeated_laps(dense, length)
            if len(lap) < LAP_POINTS:
                interpolate(np.arange(len(lap)) * 1.0, lap.T, by_distance[n])
        earliest, latest = limits(time)
        if latest > earliest:
            duration[n] = interpolate(time, track, by_time[n])
        else:
            by_time[n] = by_distance[n]
            if end - start == 1 and not np.isnan(time[0]):
                duration[n] = MOMENT_S
    return by_distance, by_time, duration
