"""Writes simulated flights of any number: `python -m benchmarks.traffic TRACKS OUT.csv [SEED]`."""

import sys

import numpy as np
import polars as pl

POSITIONS = 250
ROUTES = 24
AT_ONCE = 4000
FIRST_DAY = 1_767_225_600  # 1 January 2026


def route_paths():
    """Winding paths of 60 to 120 km in complex metres, which all start near one airport and often cross."""
    random = np.random.default_rng(0)
    knots = np.cumsum(random.normal(0, 0.55, (ROUTES, 10)), axis=1) + random.uniform(0, 7, (ROUTES, 1))
    headings = np.array([np.interp(np.linspace(0, 9, POSITIONS), np.arange(10), row) for row in knots])
    return np.cumsum(np.exp(1j * headings), axis=1) * random.uniform(240, 480, (ROUTES, 1))


def flights(numbers, random, seed):
    count, shares = len(numbers), np.linspace(0, 1, POSITIONS)
    popularity = 1 / np.arange(3, ROUTES + 3)
    routes = random.choice(ROUTES, count, p=popularity / popularity.sum())

    def planar(size, *shape):
        return random.normal(0, size, shape) + 1j * random.normal(0, size, shape)

    waves = np.sin(np.pi * np.arange(1, 9)[:, None] * shares) / np.arange(1, 9)[:, None]
    metres = route_paths()[routes] + planar(900, count, 8) @ waves + planar(15, count, POSITIONS)
    starts = FIRST_DAY + random.integers(0, 90 * 86_400, (count, 1))
    times = starts + np.round(np.arange(POSITIONS) * random.uniform(3, 5, (count, 1))).astype(int)
    columns = {
        "track_id": np.repeat(numbers + seed * 10**7, POSITIONS),
        "time": (times.ravel() * 1000).astype("datetime64[ms]"),
        "lat": (47 + metres.imag / 111_195).round(5).ravel(),
        "lon": (8 + metres.real / 75_835).round(5).ravel(),
        "altitude": (np.sqrt(shares) * random.uniform(5000, 9000, (count, 1))).astype(int).ravel(),
        "route": np.repeat(routes, POSITIONS),
        "operator": np.repeat(random.integers(0, 12, count), POSITIONS),
    }
    return pl.DataFrame(columns)


def write_flights(path, count, seed=0):
    """Files with different seeds have the same routes, and no flight in common."""
    random = np.random.default_rng([1, seed])
    with path.open("wb") as file:
        for start in range(0, count, AT_ONCE):
            frame = flights(np.arange(start, min(start + AT_ONCE, count)), random, seed)
            frame.write_csv(file, include_header=not start, datetime_format="%Y-%m-%dT%H:%M:%SZ")
    return path


if __name__ == "__main__":
    from pathlib import Path

    write_flights(Path(sys.argv[2]), int(sys.argv[1]), *map(int, sys.argv[3:]))
