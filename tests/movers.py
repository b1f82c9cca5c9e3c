"""Made-up recordings of whole days and years, as CSV. Places are complex metres, and times are seconds."""

import numpy as np

from tests.routes import NOON

DAY = 86_400


def recording(name, waypoints, interval, *, noise=10, start=NOON):
    """Rows for an object that is at each (seconds since the one before, place) in turn."""
    times, places = np.cumsum([seconds for seconds, _ in waypoints]), [place for _, place in waypoints]
    random = np.random.default_rng(sum(name.encode()))
    clock = np.arange(0, times[-1], interval)
    metres = np.interp(clock, times, places) + random.normal(0, noise, (len(clock), 2)) @ [1, 1j]
    lat, lon = 20 + metres.imag / 111_195, metres.real / 104_490
    return [f"{name},{start + time:.0f},{y:.6f},{x:.6f}" for time, y, x in zip(clock, lat, lon, strict=True)]


def feed(*recordings):
    return "\n".join(["id,time,lat,lon", *(row for rows in recordings for row in rows), ""]).encode()


def bus(name, laps, layover=0, **details):
    """It rests for 15 minutes in town, and for `layover` seconds at the far end, with a fix every 2 minutes."""
    lap = [(920, 0), (900, 5000), (800, 8000 + 3000j), (layover, 8000 + 3000j), (800, 5000), (900, 0)]
    return recording(name, [(0, 0), *lap * laps, (900, 0)], 120, **details)


def forager(name, outings, **details):
    """From its nest to two new places each time, resting at both."""
    random, waypoints = np.random.default_rng(sum(name.encode())), [(0, 0)]
    for one, other in random.normal(0, 20_000, (outings, 2, 2)) @ [1, 1j] + 30_000:
        waypoints += [(50_000, 0), (3600, one), (1800, one), (2400, other), (1800, other), (3600, 0)]
    return recording(name, [*waypoints, (20_000, 0)], 120, **details)


def migrant(name, years):
    """It roams each range for five months, and breaks each journey for a week."""
    random, waypoints = np.random.default_rng(sum(name.encode())), [(0, 0)]
    for home in [0, -2e6j] * years + [0]:
        waypoints += [(8 * DAY, -1e6j), (7 * DAY, -1e6j), (8 * DAY, home)] * (len(waypoints) > 1)
        waypoints += [(DAY, home + place) for place in random.normal(0, 10_000, (150, 2)) @ [1, 1j]]
    return recording(name, waypoints, 4 * 3600)
