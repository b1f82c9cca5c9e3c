"""An event: a stretch where a track did what the others of its route do not. Needs only NumPy."""

from enum import StrEnum
from typing import NamedTuple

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
