"""Coordinates whose hemisphere is not in their own cells, but in another column or in their header."""

import re
from itertools import pairwise

import polars as pl

from clustering.formats.parsing.numbers import parse_degrees
from clustering.formats.schema.column_names import split_brackets, words_of
from clustering.formats.schema.plan import Plan, filled
from clustering.formats.table import visible_columns

_SIDE = "(ref|dir|direction|hem|hemi|hemisphere)"
# For each axis: its letters, the names of a column of those, and the word for its negative side.
_AXES = (
    ("NS", rf"(gps)?(lat(itude)?(ns|{_SIDE})|ns|northsouth|hemisphere)(indicator)?", "south"),
    ("EW", rf"(gps)?((lon|lng|long|longitude)(ew|{_SIDE})|ew|we|eastwest|hemisphere)(indicator)?", "west"),
)


def plan_hemispheres(plan: Plan, glance: pl.DataFrame) -> None:
    coordinates = (plan.roles["lat"][0], plan.roles["lon"][0])
    following = dict(pairwise(visible_columns(glance)))

    def has_only(letters: str, column: str | None) -> bool:
        values = set(filled(glance[column]).str.to_uppercase().unique()) if column else None
        return bool(values and values <= set(letters))

    # One N/S or E/W column could be a bus's direction, so require one after each coordinate, or a matching name.
    is_paired = all(
        has_only(axis[0], following.get(column)) for column, axis in zip(coordinates, _AXES, strict=True)
    )
    for column, (letters, names, negative) in zip(coordinates, _AXES, strict=True):
        named = (each for each in visible_columns(glance) if re.fullmatch(names, "".join(words_of(each))))
        side = following[column] if is_paired else next((c for c in named if has_only(letters, c)), None)
        if side:
            plan.hemispheres[column] = side
        elif _header_says(negative, column) and _is_unsigned(parse_degrees(glance[column])):
            plan.negated.add(column)
            plan.schema.notes.append(f"Column {column!r} was read as degrees {negative}.")


def _is_unsigned(degrees: pl.Series) -> bool:
    return bool((degrees > 0).sum() > len(degrees) / 2)


def _header_says(side: str, column: str) -> bool:
    """As in "lon (deg W)" and "longitude_west", but not in "lon (negative west)" or "lat_s"."""
    name, brackets = split_brackets(column)
    words = words_of(brackets) or words_of(name)[1:]
    rest = [word for word in words if word not in ("deg", "degree", "degrees", "decimal")]
    is_letter = rest == [side[0]] and bool(brackets or "°" in name or rest != words)
    return (is_letter or rest == [side]) and not re.search(r"[-−+<]", brackets)
