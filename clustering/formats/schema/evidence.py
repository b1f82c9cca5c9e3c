"""What a table's values show about a column whose name says too little, or misleads."""

import numpy as np
import polars as pl

from clustering.formats.options import ReadOptions, Role
from clustering.formats.parsing.numbers import parse_degrees, parse_numbers
from clustering.formats.schema.column_roles import candidates, find_column, is_plainly_time, is_sure_id
from clustering.formats.schema.plan import CLOCK, DATE_AND_TIME, filled
from clustering.formats.table import PART, as_text, visible_columns
from clustering.tracks.geodesy import project, unit_vectors


def track_is_course(rows: pl.DataFrame, column: str, options: ReadOptions) -> bool | None:
    """Whether a column called "track" holds a course, as in aviation, and not a track's number. None if unclear."""
    if as_text(rows[column]).str.contains(r"^\d+[.,]\d+$").any():
        return True
    numbers = parse_numbers(filled(rows[column]))
    if numbers.is_empty() or numbers.has_nulls() or not numbers.is_between(-1, 360).all():
        return False
    # Tracks numbered from 1 that all lead north would fit as courses too.
    if (numbers <= min(numbers.n_unique(), 45)).all():
        return False
    if _fits_motion(rows, column, options):
        return True
    seldom = numbers.unique_counts() < 3
    return None if len(seldom) > 10 and seldom.sum() > len(seldom) / 5 else False


def _fits_motion(rows: pl.DataFrame, column: str, options: ReadOptions) -> bool:
    names = [name for name in visible_columns(rows) if name != column]
    lats, lons, owners = (_likely(role, names, options) for role in ("lat", "lon", "id"))
    if not (lats and lons):
        return False
    rows = rows.sort(owners, maintain_order=True) if owners else rows
    lat, lon, course = (parse_degrees(rows[name]).to_numpy() for name in (lats[0], lons[0], column))
    places = unit_vectors(lat, lon)
    steps = project(places[1:], places[:-1])
    errors = (np.pi / 2 - np.angle(steps) - np.radians(course[1:]))[np.abs(steps) > 1]
    alignment = np.cos(errors[~np.isnan(errors)])
    # A file may list the newest position first.
    agreeing = max(np.count_nonzero(way * alignment > np.cos(np.radians(20))) for way in (1, -1))
    return bool(agreeing > 0.6 * len(alignment))


def _likely(role: Role, columns: list[str], options: ReadOptions) -> list[str]:
    chosen = options.column(role)
    found = chosen and find_column(chosen, columns)
    return [found] if found else candidates(role, columns)


def standing_times(rows: pl.DataFrame, options: ReadOptions) -> set[str]:
    """Columns named like a time that date a trip or an export, and not each position."""
    columns = visible_columns(rows)
    named = [column for column in columns if candidates("time", [column])]
    if not named or PART in rows.columns or not _likely("lat", columns, options):
        return set()
    owners = {*_likely("id", columns, options), *_likely("trip", columns, options)} - set(named)
    head = rows.head(100)

    def mostly(column: str, pattern: str) -> bool:
        return bool(as_text(head[column]).str.contains(pattern).sum() > len(head) / 2)

    def distinct(*among: str) -> int:
        return rows.n_unique(list(among)) if among else 1

    dated = [column for column in columns if mostly(column, DATE_AND_TIME)]
    if len({*named, *dated}) == 1 and is_plainly_time(named[0]):
        return set()
    counts = {column: distinct(*{*owners, column}) for column in {*named, *dated}}
    objects, most = distinct(*owners), max((counts[column] for column in dated), default=0)

    def stands(column: str) -> bool:
        constant, outdone = counts[column] == objects <= len(rows) / 3, counts[column] <= most / 3
        return (constant and outdone) if is_plainly_time(column) else (constant or outdone)

    # One fix a day may well have the same time of day.
    return {column for column in named if stands(column) and not mostly(column, CLOCK)}


def seconds_of_minutes(rows: pl.DataFrame) -> set[str]:
    """Columns named like a time that hold the second of the minute, or one of AIS's four codes after 59."""
    columns = visible_columns(rows)
    named = [column for column in columns if candidates("time", [column])]
    ships = [*filter(is_sure_id, columns)][:1]
    if len(named) < 2 and not ships:
        return set()
    counts = {column: filled(rows[column]).n_unique() for column in named}
    small = {
        column
        for column in named
        if counts[column] and filled(rows[column]).str.contains(r"^([0-5]?\d|6[0-3])$").all()
    }
    finest = max((counts[column] for column in named if column not in small), default=0)

    def comes_round(column: str) -> bool:
        """A count from the start does not."""
        steps = rows.select(pl.lit(parse_numbers(rows[column])).alias("\0"), *ships).select(
            pl.first().diff().over(ships)
        )
        return bool((steps.to_series() < 0).any() and (steps.to_series() > 0).any())

    return {
        each for each in small if counts[each] <= max(len(rows) / 3, finest) or (ships and comes_round(each))
    }
