"""Distances as people write them."""

import re

UNITS = {"m": 1, "km": 1000, "nm": 1852, "mi": 1609.344, "ft": 0.3048}


def parse_distance(text: str) -> float:
    """Metres, from a number and its unit. A bare number is refused, since any unit could be meant."""
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]+)\s*", text.lower())
    if not found or found[2] not in UNITS:
        raise ValueError("write a number and its unit, such as 500m, 2km, 1.5NM, 2mi or 3000ft")
    return float(found[1]) * UNITS[found[2]]


def distance_in_words(metres: float) -> str:
    """To two figures."""
    value, unit = (metres / 1000, "km") if metres >= 995 else (metres, "m")
    return f"{float(f'{value:.2g}'):,g} {unit}"


def distance_to_edit(metres: float | None) -> str:
    """For a form's field, so `parse_distance` reads it back."""
    return f"{metres:.6f}".rstrip("0").rstrip(".") + "m" if metres else ""
