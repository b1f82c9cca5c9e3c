"""Made-up movements, in metres east and north of a place, and their tracks."""

from collections import Counter

import numpy as np

from clustering.tracks.arrays import SAMPLE
from clustering.tracks.cleaning.building import build_tracks
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.positions import Label, Positions
from clustering.tracks.reasons import Reason

NOON = 1_600_000_000.0
METRES_PER_DEGREE = 111_195


def journey(*legs, every=10, noise=0, lat=40.0, lon=-74.0, seed=0):
    """Samples along legs of (seconds, m/s east + 1j * m/s north)."""
    velocity = np.concatenate([np.full(seconds // every, complex(speed)) for seconds, speed in legs])
    places = np.append(0, (velocity * every).cumsum())
    places += noise * (np.random.default_rng(seed).normal(size=(len(places), 2)) @ [1, 1j])
    samples = np.full(len(places), np.nan, SAMPLE)
    samples["time"] = NOON + every * np.arange(len(places))
    samples["lat"] = lat + places.imag / METRES_PER_DEGREE
    samples["lon"] = (lon + places.real / METRES_PER_DEGREE / np.cos(np.radians(lat)) + 180) % 360 - 180
    return samples


def upload(file="a.csv", **objects):
    """Raw positions of the named objects, with lines counted from 2."""
    samples = np.concatenate(list(objects.values()))
    label_of = np.repeat(np.arange(len(objects), dtype="<u4"), [len(one) for one in objects.values()])
    lines = np.arange(2, len(samples) + 2, dtype="<u4")
    labels = [Label(file, name, name) for name in objects]
    return Positions(samples, lines, np.zeros(len(samples), np.uint8), label_of, labels)


def build(samples, **options):
    return build_tracks([upload(one=samples)], CleaningOptions(**options))


def sizes(built):
    return np.diff(built.tracks.offsets).tolist()


def set_aside(built):
    return Counter(Reason(fate).code for fate in built.reasons if fate)


def rows_set_aside(built):
    return np.flatnonzero(built.reasons).tolist()
