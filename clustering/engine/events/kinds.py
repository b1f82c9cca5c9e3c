"""An event: a stretch where a track did what the others of its route do not. Needs only NumPy."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from clustering.engine.archive import Arrays
from clustering.tracks.arrays import Array


class Kind(StrEnum):
    """What an event's `amount` is in brackets."""

    title_text: str

    # (metres from the other tracks)
    DETOUR = "detour", "Left its corridor"
    # (metres travelled meanwhile)
    LOOP = "loop", "Looped or held"
    TURN_BACK = "turn_back", "Turned back"
    # (metres gained)
    CLIMB = "climb", "Climbed or went around"
    # (the others' m/s there)
    HALT = "halt", "Halted"
    # (its speed over the others')
    SLOW = "slow", "Much slower"
    FAST = "fast", "Much faster"
    # (metres covered unheard)
    SILENCE = "silence", "Fell silent"

    def __new__(cls, value: str, title_text: str) -> "Kind":
        kind = str.__new__(cls, value)
        kind._value_, kind.title_text = value, title_text
        return kind


class Event(NamedTuple):
    track: int
    kind: Kind
    # Unix seconds; NaN on a track with no times.
    start: float
    end: float
    # From 1. Each doubling of how far it goes beyond the usual adds about 1.
    score: float
    amount: float
    # Where it was at its most unusual.
    lat: float
    lon: float
    # The stretch's longitudes and latitudes (n, 2).
    stretch: Array


def events_as_arrays(events: Sequence[Event]) -> Arrays:
    return {
        "tracks": np.array([each.track for each in events], int),
        "kinds": np.array([each.kind.value for each in events], str),
        "figures": np.array([each[2:-1] for each in events], float),
        "points": np.concatenate([np.empty((0, 2)), *(each.stretch for each in events)]),
        "ends": np.cumsum([len(each.stretch) for each in events], dtype=int),
    }


def events_from_arrays(arrays: Arrays) -> list[Event]:
    columns = (arrays[name].tolist() for name in ("tracks", "kinds", "figures"))
    rows = zip(*columns, np.split(arrays["points"], arrays["ends"]), strict=False)
    return [
        Event._make([track, Kind[kind.upper()], *figures, stretch]) for track, kind, figures, stretch in rows
    ]
