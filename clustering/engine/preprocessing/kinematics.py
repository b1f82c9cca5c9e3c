"""How each track moves: speed, stops, surges, turning and climb, free of place, compass and date."""

import numpy as np
from numba import njit

from clustering.engine.archive import Arrays
from clustering.engine.parallel import map_chunks
from clustering.engine.preprocessing.resampling import MOMENT_S, interpolate, kernel_input, limits
from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.geodesy import EARTH_RADIUS_M
from clustering.tracks.spans import spread_ties

# Each measure, and how many numbers it has. Logarithms make a change by a factor count the same anywhere.
MEASURES = {
    "speed": 4,
    "cruising": 2,
    "restlessness": 1,
    "turning": 3,
    "stops": 1,
    "surges": 1,
    "surge_rate": 1,
    "duration": 1,
    "climb": 3,
}
WIDTH = sum(MEASURES.values())
QUARTILES = np.array([0.25, 0.5, 0.75])


def common_interval(tracks: Tracks) -> float:
    """Seconds between steps, coarse enough that tracks sampled at different rates are seen alike."""
    clocks = np.split(spread_ties(tracks.samples["time"], tracks.offsets[:-1]), tracks.offsets[1:-1])
    times = [clock[~np.isnan(clock)] for clock in clocks]
    intervals = [np.median(np.diff(time)) for time in times if len(time) > 1] or [MOMENT_S]
    return float(max(np.quantile(intervals, 0.9), np.median([np.ptp(time) for time in times]) / 100))


def measure_kinematics(tracks: Tracks, interval: float) -> Array:
    """(n, WIDTH) for tracks that all have times; `split_measures` names the columns."""
    return np.concatenate(
        map_chunks(lambda rows: _measure(*kernel_input(tracks, rows), interval), len(tracks), 500)
    )


def split_measures(kinematics: Array) -> Arrays:
    return dict(
        zip(MEASURES, np.split(kinematics, np.cumsum(list(MEASURES.values()))[:-1], axis=1), strict=True)
    )


@njit(cache=True, nogil=True)
def _quantiles(values: Array, weights: Array, shares: Array) -> Array:
    order = np.argsort(values)
    ordered = weights[order] + 1e-9
    reached = (np.cumsum(ordered) - ordered / 2) / ordered.sum()
    return np.interp(shares, reached, values[order])


@njit(cache=True, nogil=True)
def _count_surges(speeds: Array, least: float) -> int:
    """How often the speed turns round and then changes by more than `least`."""
    count, rising, low, high = 0, 0, speeds[0], speeds[0]
    for speed in speeds:
        low, high = min(low, speed), max(high, speed)
        if rising <= 0 and speed > low + least:
            count, rising, high = count + 1, 1, speed
        elif rising >= 0 and speed < high - least:
            count, rising, low = count + 1, -1, speed
    return count


@njit(cache=True, nogil=True)
def _measure_one(points: Array, duration: float, row: Array) -> None:
    steps = len(points) - 1
    moves = (points[1:, :3] - points[:-1, :3]) * (EARTH_RADIUS_M * steps / duration)
    speeds, evenly = np.sqrt((moves * moves).sum(axis=1)), np.ones(steps)
    levels = _quantiles(speeds, evenly, np.array([0.25, 0.5, 0.75, 0.95, 0.9, 0.99]))
    cruise, peak = max(levels[4], speeds.mean(), 1e-6), levels[5] + 1e-6
    row[0:4] = np.log(levels[:4] + 0.1 * cruise)
    # The share of the distance that is covered near top speed, and how far the top is above the usual.
    row[4] = (speeds * (speeds > 0.85 * peak)).sum() / (speeds.sum() + 1e-6)
    row[5] = np.log(peak / (_quantiles(speeds, speeds, QUARTILES)[1] + 1e-6))
    # How often speeding up is followed at once by slowing down, or the reverse.
    changes = speeds[1:] - speeds[:-1]
    sequels = changes[1:] * changes[:-1]
    sizes = np.sqrt(np.abs(sequels))
    row[6] = (sizes * (sequels < 0)).sum() / (sizes + 0.01 * cruise).sum()
    # A standing object's heading is noise, so turns count by the slower of their two steps.
    cosines = (moves[1:] * moves[:-1]).sum(axis=1) / (speeds[1:] * speeds[:-1] + 1e-18)
    moving = np.minimum(np.minimum(speeds[1:], speeds[:-1]), cruise)
    row[7:10] = np.log(_quantiles(np.arccos(np.clip(cosines, -1, 1)), moving, QUARTILES) + 0.01)
    row[10] = np.sqrt((speeds < 0.2 * cruise).mean())
    surges = 1 + _count_surges(speeds, 0.15 * cruise)
    row[11], row[12], row[13] = np.log(surges), np.log(surges / duration), np.log(duration)
    # In units of 2 m/s, below which a GPS altitude is mostly noise. No altitude gives NaN.
    climbs = (points[1:, 3] - points[:-1, 3]) * (steps / duration / 2)
    row[14:17] = np.arcsinh(_quantiles(climbs, evenly, QUARTILES))


@njit(cache=True, nogil=True)
def _measure(values: Array, times: Array, offsets: Array, interval: float) -> Array:
    kinematics = np.zeros((len(offsets) - 1, WIDTH))
    for n in range(len(kinematics)):
        time = times[offsets[n] : offsets[n + 1]]
        earliest, latest = limits(time)
        steps = min(max(int((latest - earliest) / interval), 8), 2000)
        points = np.empty((steps + 1, 4))
        duration = interpolate(time, values[:, offsets[n] : offsets[n + 1]], points)
        _measure_one(points, duration or MOMENT_S, kinematics[n])
    return kinematics
