"""What a set of tracks is like: how high and how fast along the way, when, and by the user's attributes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from clustering.models import Track
from clustering.tracks.arrays import Array
from clustering.tracks.geodesy import step_lengths
from clustering.tracks.spans import spread_ties
from clustering.views.charts import band_chart, bar_chart

STEPS = 32
PROFILED_TRACKS = 100
MOST_BARS = 60
SHOWN_VALUES = 6


def _along(samples: Array, values: Array) -> Array:
    """Values at even steps of the distance travelled; NaN where the track has none."""
    known = np.isfinite(values)
    if not known.any():
        return np.full(STEPS, np.nan)
    travelled = np.r_[0, np.cumsum(step_lengths(samples["lat"], samples["lon"]))]
    return np.asarray(np.interp(np.linspace(0, travelled[-1], STEPS), travelled[known], values[known]))


def speed_profile(samples: Array) -> Array:
    """The reported speed, or else the speed between positions."""
    if np.isfinite(samples["speed"]).any():
        return _along(samples, samples["speed"])
    seconds = np.diff(spread_ties(samples["time"], np.zeros(1, int)))
    speeds = step_lengths(samples["lat"], samples["lon"]) / np.where(seconds > 0, seconds, np.nan)
    return _along(samples, np.r_[np.nan, speeds])


def value_counts(attributes: Iterable[Mapping[str, str]]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for values in attributes:
        for name, value in values.items():
            counts[name][value] += 1
    return dict(sorted(counts.items()))


def profile_context(keys: list[int], starts: list[list[int]]) -> dict[str, Any]:
    """From a selection summary's `sample` and `starts`."""
    tracks = Track.objects.in_order(keys[:PROFILED_TRACKS])
    samples = [tracks[i] for i in range(len(tracks))]
    bands = {
        "Altitude, m": band_chart([_along(each, each["altitude"]) for each in samples]),
        "Speed, m/s": band_chart([speed_profile(each) for each in samples]),
    }
    attributes = list(Track.objects.filter(pk__in=keys).values_list("attributes", flat=True))
    breakdown = [
        (name, counts.most_common(SHOWN_VALUES), max(len(counts) - SHOWN_VALUES, 0))
        # Those with few values say most about a group.
        for name, counts in sorted(value_counts(attributes).items(), key=lambda item: len(item[1]))
    ]
    return {
        "bands": {title: band for title, band in bands.items() if band},
        "profiled": len(tracks),
        "counts": _counts(starts) if starts else {},
        "breakdown": breakdown,
        "counted": len(attributes),
    }


def _counts(starts: list[list[int]]) -> dict[str, Any]:
    numbers, tracks = np.array(starts).T
    hours = numbers.astype("datetime64[h]")
    for code, unit in (("h", "hour"), ("D", "day"), ("M", "month"), ("Y", "year")):  # noqa: B007
        periods = hours.astype(f"datetime64[{code}]")
        if np.ptp(periods).astype(int) < MOST_BARS:
            break
    over_time = np.bincount((periods - periods.min()).astype(int), tracks)
    names = [str(periods.min() + i).replace("T", " ") + ":00" * (code == "h") for i in range(len(over_time))]
    by_hour = np.bincount(hours.astype(int) % 24, tracks, 24)
    return {
        f"Tracks starting each {unit}": bar_chart(names, over_time),
        "By hour of the day, UTC": bar_chart([f"{hour:02}:00" for hour in range(24)], by_hour),
    }
