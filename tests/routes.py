"""Made-up traffic whose true routes are known."""

import csv
import io

import numpy as np

from clustering.tracks.arrays import DAY_S, SAMPLE, Tracks, as_datetime

NOON = 1_717_243_200  # 1 June 2024


def track_along(corners, random, *, lat=52.0, lon=4.0, noise=25.0, speed=8.0, start=NOON, count=None):
    """Samples along corners given as complex metres east and north of (lat, lon)."""
    count = count or int(random.integers(30, 60))
    along = np.r_[0, np.cumsum(np.abs(np.diff(corners)))]
    reached = np.linspace(0, along[-1], count)
    metres = (
        np.interp(reached, along, corners)
        + random.normal(0, noise, count)
        + 1j * random.normal(0, noise, count)
    )
    samples = np.full(count, np.nan, SAMPLE)
    samples["lat"] = lat + metres.imag / 111_195
    samples["lon"] = (lon + metres.real / 111_195 / np.cos(np.radians(lat)) + 180) % 360 - 180
    samples["time"] = start + np.round(reached / speed)
    return samples


def route_corners(route):
    """A bent route of 6 to 14 km, the same every time."""
    random = np.random.default_rng(1000 + route)
    headings = 2.4 * route + np.cumsum(random.uniform(-0.7, 0.7, 5))
    start = complex(*random.normal(0, 600 * np.sqrt(route), 2))
    return start + np.cumsum(np.r_[0, np.exp(1j * headings) * random.uniform(1200, 2800)])


def traffic(sizes, *, seed=0, prefix="ship", **where):
    """Tracks with `sizes[r]` on route r, each with its `route` as an attribute, and those routes."""
    random = np.random.default_rng(seed)
    routes = np.repeat(np.arange(len(sizes)), sizes)
    parts = [
        track_along(route_corners(route) + complex(*random.normal(0, 40, 2)), random, **where)
        for route in routes
    ]
    ids = [f"{prefix}-{n}" for n in range(len(routes))]
    return Tracks.from_parts(parts, ids, [{"route": f"r{route}"} for route in routes]), routes


def strayed(name, start=NOON):
    corners = route_corners(0)
    corners = np.insert(
        corners, 3, corners[2:4].mean() + 900j * np.exp(1j * np.angle(corners[3] - corners[2]))
    )
    return Tracks.from_parts(
        [track_along(corners, np.random.default_rng(0), count=60, start=start)], [name], [{"route": "r0"}]
    )


def weekend_and_monday():
    """Route 0 has 12 trips on the Saturday and one that strays. Route 1 has 12 then, and 60 on the Monday."""
    groups = [
        traffic([12, 12])[0],
        strayed("stray"),
        traffic([0, 60], seed=1, prefix="monday", start=NOON + 2 * DAY_S)[0],
    ]
    return Tracks.from_parts(
        [each[i] for each in groups for i in range(len(each))],
        [name for each in groups for name in each.object_ids],
    )


def scribbles(count):
    """Samples of tracks that wander at random, so that no two are alike."""
    random = np.random.default_rng(1)
    steps = random.normal(0, 2500, (count, 20)) + 1j * random.normal(0, 2500, (count, 20))
    return [track_along(corners, random, count=90) for corners in np.cumsum(steps, axis=1)]


def as_csv(tracks):
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["id", "time", "lat", "lon", *tracks.attributes[0]])
    for index, object_id in enumerate(tracks.object_ids):
        for time, lat, lon in tracks[index][["time", "lat", "lon"]].tolist():
            when = as_datetime(time)
            writer.writerow(
                [object_id, when and when.isoformat(), lat, lon, *tracks.attributes[index].values()]
            )
    return text.getvalue().encode()


def same_groups(one, other):
    pairs = set(zip(one, other, strict=True))
    return len(pairs) == len(set(one)) == len(set(other))
