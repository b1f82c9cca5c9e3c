"""Counts, distances, heights, speeds and durations, as people write and read them."""

import re
from typing import Literal, NamedTuple

METRES_IN = {"m": 1, "km": 1000, "nm": 1852, "mi": 1609.344, "ft": 0.3048}
UnitSystem = Literal["metric", "nautical", "aviation"]


def parse_distance(text: str) -> float:
    """Metres, from a number and its unit or a flight level. A bare number is refused: any unit could be meant."""
    if level := re.fullmatch(r"\s*fl\s*(\d{1,3})\s*", text.lower()):
        return 100 * int(level[1]) * METRES_IN["ft"]
    found = re.fullmatch(r"\s*(-?\d+\.?\d*|\.\d+)\s*([a-z]+)\s*", text.lower())
    if not found or found[2] not in METRES_IN:
        raise ValueError("write a number and its unit, such as 500m, 2km, 1.5NM, 2mi or 3000ft")
    return float(found[1]) * METRES_IN[found[2]]


def distance_to_edit(metres: float | None) -> str:
    """In the unit that gives the roundest number, so that `parse_distance` reads it back."""
    if metres is None:
        return ""
    spellings = (
        f"{metres / METRES_IN[unit.lower()]:.6f}".rstrip("0").rstrip(".") + unit
        for unit in ("m", "km", "NM", "ft", "mi")
    )
    exact = (text for text in spellings if abs(parse_distance(text) - metres) < 1e-6)
    return min(exact, key=lambda text: ("." in text, len(text.rstrip("kmNMfti").strip("0"))))


class Unit(NamedTuple):
    symbol: str
    # Its size in metres, or in metres a second.
    size: float

    def words(self, value: float) -> str:
        """To two figures, or three from 100 up."""
        count = value / self.size
        return f"{float(f'{count:.{2 + (abs(count) >= 100)}g}'):,.10g} {self.symbol}"


class Units(NamedTuple):
    title: str
    length: Unit
    height: Unit
    speed: Unit

    def unit_for(self, metres: float) -> Unit:
        return self.length if metres >= 995 else _METRE

    def distance(self, metres: float) -> str:
        return self.unit_for(metres).words(metres)


_METRE, _MILE, _KNOT = Unit("m", 1), Unit("NM", 1852), Unit("kt", 1852 / 3600)
UNITS: dict[str, Units] = {
    "metric": Units("Metric", Unit("km", 1000), _METRE, Unit("km/h", 1 / 3.6)),
    "nautical": Units("Nautical", _MILE, _METRE, _KNOT),
    "aviation": Units("Aviation", _MILE, Unit("ft", METRES_IN["ft"]), _KNOT),
}
METRIC = UNITS["metric"]


def duration_in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if (minutes := round(seconds / 60)) < 120:
        return f"{minutes} min"
    if minutes < 600:
        return f"{minutes // 60} h {minutes % 60} min".removesuffix(" 0 min")
    return f"{minutes / 60:.0f} h" if minutes < 72 * 60 else f"{minutes / 1440:,.0f} days"


def rate_in_words(per_day: float | None) -> str:
    if per_day is None:
        return "–"
    return f"{per_day:,.0f}" if abs(per_day) >= 9.95 else f"{float(f'{per_day:.2g}'):.10g}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
