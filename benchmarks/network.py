"""Writes simulated trips on 1,000 routes of very unequal size: `python -m benchmarks.network TRACKS OUT.csv [DAY]`.

They take a year, or with DAY only that one day after it.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.traffic import FIRST_DAY

POSITIONS, ROUTES, PLACES = 100, 1000, 150
ONE_OFF_SHARE = 0.01
AT_ONCE = 20_000
SHARES = np.linspace(0, 1, POSITIONS)
WAVES = np.sin(np.pi * np.arange(1, 5)[:, None] * SHARES) / np.arange(1, 5)[:, None]


def planar(random, size, *shape):
    return random.normal(0, size, shape) + 1j * random.normal(0, size, shape)


def bent(starts, ends, random):
    bends = np.abs(ends - starts)[:, None] * planar(random, 0.07, len(starts), 4) @ WAVES
    return starts[:, None] + (ends - starts)[:, None] * SHARES + bends


def route_paths():
    """In complex metres, each from one place to one of the 12 nearest, in a square of 400 km."""
    random = np.random.default_rng(0)
    places = random.uniform(-2e5, 2e5, PLACES) + 1j * random.uniform(-2e5, 2e5, PLACES)
    nearest = np.abs(places[:, None] - places).argsort(axis=1)[:, 1:13]
    starts, ranks = np.divmod(random.choice(nearest.size, ROUTES, replace=False), 12)
    return bent(places[starts], places[nearest[starts, ranks]], random)


def trips(numbers, paths, days, random):
    count, popularity = len(numbers), 1 / np.arange(1, ROUTES + 1)
    routes = random.choice(ROUTES, count, p=popularity / popularity.sum())
    metres, is_odd = paths[routes], random.random(count) < ONE_OFF_SHARE
    starts = planar(random, 1e5, is_odd.sum())
    metres[is_odd] = bent(starts, starts + planar(random, 4e4, is_odd.sum()), random)
    lengths = np.abs(metres[:, -1:] - metres[:, :1])
    metres += lengths * planar(random, 0.008, count, 4) @ WAVES + planar(random, 10, count, POSITIONS)
    seconds = SHARES * lengths / random.uniform(8, 12, (count, 1))
    times = FIRST_DAY + random.integers(*np.multiply(days, 86_400), (count, 1)) + seconds.astype(int)
    columns = {
        "track_id": np.repeat(numbers, POSITIONS),
        "time": (times.ravel() * 1000).astype("datetime64[ms]"),
        "lat": (47 + metres.imag / 111_195).round(5).ravel(),
        "lon": (8 + metres.real / 75_835).round(5).ravel(),
        "route": np.repeat(np.where(is_odd, -1, routes), POSITIONS),
        "operator": np.repeat(random.integers(0, 12, count), POSITIONS),
    }
    return pl.DataFrame(columns)


def write_trips(path, count, day=0):
    random, paths, days = (
        np.random.default_rng([1, day]),
        route_paths(),
        (364 + day, 365 + day) if day else (0, 365),
    )
    with path.open("wb") as file:
        for start in range(0, count, AT_ONCE):
            numbers = day * 10**8 + np.arange(start, min(start + AT_ONCE, count))
            frame = trips(numbers, paths, days, random)
            frame.write_csv(file, include_header=not start, datetime_format="%Y-%m-%dT%H:%M:%SZ")
    return path


if __name__ == "__main__":
    write_trips(Path(sys.argv[2]), int(sys.argv[1]), *map(int, sys.argv[3:]))
