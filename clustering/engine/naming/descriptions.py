"""A few words for a cluster's shape, or its way of moving."""

import numpy as np

from clustering.engine.analysis.figures import figure_of
from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.geodesy import step_lengths
from clustering.tracks.lines import lengths
from clustering.tracks.spans import spans_of, spread_ties
from clustering.units import Units

# A stop is under this share of the cruising speed.
STOPPED = 0.15
CLIMB_M = 300
# Aircraft go faster than the first of these in m/s, or than the second while they climb so far or so steeply.
JET_MPS, FLYING_MPS, STEEP = 90, 35, 0.02


def step_speeds(samples: Array) -> Array:
    """Between positions; NaN without times."""
    seconds = np.diff(spread_ties(samples["time"], np.zeros(1, int)))
    speeds: Array = step_lengths(samples["lat"], samples["lon"]) / np.where(seconds > 0, seconds, np.nan)
    return speeds


def are_flying(tracks: Tracks) -> bool:
    (starts, ends), metres, heights = tracks.time_spans(), lengths(tracks), tracks.samples["altitude"]
    speeds = np.nan_to_num(metres / np.maximum(ends - starts, 1))
    rises = np.fmax.reduceat(heights, tracks.offsets[:-1]) - np.fmin.reduceat(heights, tracks.offsets[:-1])
    is_flying = (speeds > JET_MPS) | ((speeds > FLYING_MPS) & (rises > np.minimum(CLIMB_M, STEEP * metres)))
    return bool(is_flying.mean() > 0.5)


def _figure(samples: Array) -> tuple[float, float, float, int]:
    """How direct it is, from 0 to 1, its net and its total turning in laps, and how often it changes hand."""
    legs = np.diff(figure_of(np.column_stack([samples["lon"], samples["lat"]])))
    turns = np.angle(legs[1:] * legs[:-1].conj()) / (2 * np.pi)
    bends = [
        turns[start:end].sum()
        for hand in (1, -1)
        for start, end in zip(*spans_of(hand * turns > 0.004), strict=True)
    ]
    real = [bend for bend in bends if abs(bend) > 0.1]
    swings = min(sum(bend > 0 for bend in real), sum(bend < 0 for bend in real))
    return abs(legs.sum()) / max(np.abs(legs).sum(), 1e-9), turns.sum(), sum(map(abs, real)), swings


def describe_shape(tracks: Tracks) -> str:
    directness, net, total, swings = np.median([_figure(tracks[i]) for i in range(len(tracks))], axis=0)
    hand, laps = "left" if net > 0 else "right", abs(net)
    if laps > 1.6:
        return f"{round(laps)} loops to the {hand}"
    if swings >= 2:
        return f"{'Zigzag' if directness > 0.45 else 'Back and forth'}, {round(2 * swings)} turns"
    if directness < 0.25:
        return "Figure of eight" if swings else f"Loop to the {hand}" if laps > 0.6 else "Out and back"
    if laps > 0.75:
        return f"Line with a loop to the {hand}"
    if laps > 0.38:
        return f"U-turn to the {hand}"
    if swings:
        return "S-bend"
    return f"Turn to the {hand}" if laps > 0.1 else "Straight" if total < 0.1 else "Nearly straight"


def _motion(samples: Array) -> tuple[float, float, float, float]:
    """Its cruising speed, its number of stops on the way, its gain in height, and its total turning in laps."""
    speeds, heights = step_speeds(samples), samples["altitude"][~np.isnan(samples["altitude"])]
    speeds = speeds[~np.isnan(speeds)]
    is_stopped = speeds < STOPPED * np.quantile(speeds, 0.85) if len(speeds) else np.zeros(0, bool)
    starts, ends = spans_of(is_stopped)
    return (
        float(np.median(speeds[~is_stopped])) if len(speeds) else 0,
        int(np.count_nonzero((starts > 0) & (ends < len(speeds)))),
        heights[-1] - heights[0] if len(heights) else 0,
        _figure(samples)[2],
    )


def describe_behaviour(tracks: Tracks, units: Units) -> str:
    speed, stops, gain, laps = np.median([_motion(tracks[i]) for i in range(len(tracks))], axis=0)
    parts = [
        speed > 0 and units.speed.words(speed),
        "frequent stops" if stops >= 4 else stops >= 1 and "some stops",
        abs(gain) > CLIMB_M and ("climbing" if gain > 0 else "descending"),
        laps > 2 and "winding",
    ]
    words = [part for part in parts if isinstance(part, str)]
    text = ", ".join(words if len(words) > 1 else [*words, "steady"])
    return text[0].upper() + text[1:]
