"""Clustering quality on simulated traffic that is hard in a known way: `python -m benchmarks.hard_cases`."""

import numpy as np

from clustering.engine import pipeline
from clustering.engine.analysis.scores import label_scores
from clustering.engine.settings import Settings
from clustering.tracks.arrays import SAMPLE, Tracks

# Tracks on each route, metres of GPS noise, and the radius in metres of the area that routes start in.
CASES = {
    "35 routes of 20 to 200 tracks, 70 m of noise": ([20, 200, 30, 20, 60] * 7, 70, 1500),
    "100 routes of 50 tracks": ([50] * 100, 15, 4000),
    "100 routes of 8 tracks": ([8] * 100, 15, 4000),
    "a route of 50 tracks among 10,000": ([50] + [995] * 10, 15, 4000),
}


def planar_noise(random, count=None):
    return random.normal(size=count) + 1j * random.normal(size=count)


def route(random, hubs):
    """From a 1 km walk to a 20 km drive, to or from a hub that other routes share."""
    legs = int(random.integers(4, 9))
    steps = np.exp(1j * (random.uniform(0, 7) + np.cumsum(random.uniform(-1, 1, legs)))) * random.uniform(
        1, 4, legs
    )
    corners = np.cumsum(np.r_[0, steps / np.abs(steps).sum() * 1000 * 20 ** random.random()]) + random.choice(
        hubs
    )
    return corners[:: random.choice([-1, 1])]


def recording(corners, noise, random):
    """A phone's view of one trip: uneven pace, stops, a late start, an early end, and sometimes a detour."""
    corners, count = corners.copy(), int(random.integers(40, 200))
    if random.random() < 0.3:
        corners[random.integers(1, len(corners) - 1)] += (
            0.04 * np.abs(np.diff(corners)).sum() * planar_noise(random)
        )
    along = np.r_[0, np.cumsum(np.abs(np.diff(corners)))]
    pace = random.gamma(3, size=count) * (random.random(count) > 0.1)
    pace[: count // 4] *= random.random() > 0.3
    late, early = random.exponential(0.04, 2).clip(0, 0.3)
    reached = (late + (1 - late - early) * np.cumsum(pace) / pace.sum()) * along[-1]
    wander = (
        np.convolve(planar_noise(random, count), np.ones(4) / 2, "same") * noise * random.uniform(0.4, 1.6)
    )
    metres = np.interp(reached, along, corners) + wander
    samples = np.full(count, np.nan, SAMPLE)
    samples["lat"], samples["lon"] = 40 + metres.imag / 111e3, 116 + metres.real / 85e3
    return samples


def main():
    print(f"{'case':46}{'ARI, k given':>14}{'ARI, k chosen':>15}{'k':>5}{'smallest route':>16}")
    for name, (sizes, noise, radius) in CASES.items():
        random = np.random.default_rng(11)
        hubs = planar_noise(random, max(3, len(sizes) // 4)) * radius
        routes, truth = [route(random, hubs) for _ in sizes], np.repeat(np.arange(len(sizes)), sizes)
        tracks = Tracks.from_parts([recording(routes[n], noise, random) for n in truth], [""] * len(truth))
        chosen = pipeline.cluster(tracks, Settings())
        given = pipeline.regroup(chosen.features, chosen.matches, chosen.order, chosen.model, len(sizes))
        scores = [label_scores(truth, result.labels)["ari"] for result in (given, chosen)]
        own = chosen.labels == np.bincount(chosen.labels[truth == 0]).argmax()
        smallest = f"{(own & (truth == 0)).sum()} of {own.sum()}"
        print(f"{name:46}{scores[0]:14.3f}{scores[1]:15.3f}{chosen.k:5}{smallest:>16}", flush=True)


if __name__ == "__main__":
    main()
