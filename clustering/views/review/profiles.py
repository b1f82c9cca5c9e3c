"""What a set of tracks is like: how high and how fast along the way, when, and by the user's attributes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from django.utils.timezone import get_current_timezone_name

from clustering.engine.naming.descriptions import step_speeds
from clustering.engine.traffic.corridors import Corridor, evenly_spaced, facing, passings
from clustering.models import Track
from clustering.storage.bulk_rows import binary_rows, is_any_of
from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.geodesy import step_lengths
from clustering.tracks.wall_clock import on_the_wall
from clustering.views.charts import band_chart, bar_chart
from clustering.views.review.selection import Selection

PROFILED_TRACKS, COUNTED_TRACKS = 100, 2000
MOST_BARS = 60
SHOWN_VALUES = 6


def _spaced(tracks: Tracks) -> tuple[Array, Array]:
    """The tracks at even steps of distance: unit vectors (n, steps, 3), and altitudes and speeds (n, 2, steps)."""
    paths, rows = evenly_spaced(tracks.lines())
    values = np.full((len(tracks), 2, rows.shape[1]), np.nan)
    for i, samples in enumerate(tracks[i] for i in range(len(tracks))):
        # The reported speed, or else the speed between positions.
        speeds = (
            samples["speed"] if np.isfinite(samples["speed"]).any() else np.r_[np.nan, step_speeds(samples)]
        )
        for j, each in enumerate((samples["altitude"], speeds)):
            if len(known := np.flatnonzero(np.isfinite(each))):
                values[i, j] = np.interp(rows[i] - tracks.offsets[i], known, each[known])
    return paths, values


def speed_profiles(tracks: Tracks) -> Array:
    return _spaced(tracks)[1][:, 1, ::2] if len(tracks) else np.empty(0)


def _profiles(tracks: Tracks, corridor: Corridor | None, either_direction: bool) -> Array:
    """(tracks, 2, steps) altitudes and speeds: at the corridor's stations, or else along each track."""
    paths, values = _spaced(tracks)
    if corridor is None:
        return values
    if either_direction:
        is_reversed = facing(paths, evenly_spaced([corridor.centre])[0][0])
        paths[is_reversed], values[is_reversed] = paths[is_reversed, ::-1], values[is_reversed, :, ::-1]
    rows = passings(corridor.stations, paths)[1]
    return np.array(
        [
            [np.interp(at, np.arange(len(each)), each) for each in own]
            for at, own in zip(rows, values, strict=True)
        ]
    )


def value_counts(attributes: Iterable[Mapping[str, str]]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for values in attributes:
        for name, value in values.items():
            counts[name][value] += 1
    return dict(sorted(counts.items()))


def profile_context(selection: Selection, corridor: Corridor | None) -> dict[str, Any]:
    if not (keys := selection.keys(selection.selected, COUNTED_TRACKS).tolist()):
        return {}
    run, starts = selection.run, selection.members.starts[selection.selected]
    starts = on_the_wall(starts[~np.isnan(starts)], run.series.dataset.zone)
    tracks, units = Track.objects.in_order(keys[:PROFILED_TRACKS]), run.series.dataset.shown_units
    profiles = _profiles(tracks, corridor, run.engine_settings.either_direction)
    bands = {
        f"Altitude, {units.height.symbol}": band_chart(profiles[:, 0] / units.height.size),
        f"Speed, {units.speed.symbol}": band_chart(profiles[:, 1] / units.speed.size),
    }
    distances = []
    if corridor:
        unit = units.unit_for(corridor.widths.max())
        bands = {
            f"Width of the corridor, {unit.symbol}": band_chart(corridor.widths[None] / unit.size)
        } | bands
        length = step_lengths(*corridor.centre.T[::-1]).sum()
        distances = [units.distance(length / 2), units.distance(length)]
    attributes = [
        each
        for (each,) in binary_rows(
            Track.objects.filter(is_any_of("id", np.array(keys))).values_list("attributes")
        )
    ]
    breakdown = [
        (name, counts.most_common(SHOWN_VALUES), max(len(counts) - SHOWN_VALUES, 0))
        # Those with few values say most about a group.
        for name, counts in sorted(value_counts(attributes).items(), key=lambda item: len(item[1]))
    ]
    return {
        "bands": {title: band for title, band in bands.items() if band},
        "distances": distances,
        "profiled": len(tracks),
        "counts": _counts(starts) if len(starts) else {},
        "breakdown": breakdown,
        "counted": len(attributes),
    }


def _counts(starts: Array) -> dict[str, Any]:
    numbers, tracks = np.unique(np.floor(starts / 3600).astype(np.int32), return_counts=True)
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
        f"By hour of the day, {get_current_timezone_name()}": bar_chart(
            [f"{hour:02}:00" for hour in range(24)], by_hour
        ),
    }
