"""Columns that suit a role equally need no question if they say the same."""

import numpy as np
import polars as pl

from clustering.formats.options import IN_SI, Role
from clustering.formats.parsing.numbers import parse_degrees, parse_numbers
from clustering.formats.parsing.times import parse_times
from clustering.formats.schema.column_names import name_and_unit
from clustering.formats.schema.time_names import named_unit, named_zone
from clustering.formats.table import as_text
from clustering.tracks.arrays import Array

# What rounding may explain: degrees, metres, m/s and seconds.
_ROUNDING: dict[Role, float] = {
    "lat": 1e-4,
    "lon": 1e-4,
    "heading": 1,
    "altitude": 1,
    "speed": 0.5,
    "time": 1,
}
AGREEING_SHARE = 0.95
# Zones differ from UTC by whole multiples of this.
ZONE_STEP_S = 900


def agreeing_column(role: Role, tied: pl.DataFrame) -> str | None:
    """The one to use of some columns, if they agree."""
    if role == "time":
        return _agreeing_time(tied)
    fullest = min(tied, key=lambda column: as_text(column).null_count()).name
    if role not in _ROUNDING:
        # Ids agree if they group the rows alike, and dates or positions if they are written alike.
        if role in ("id", "trip"):
            return fullest if all(column.n_unique() == tied.n_unique() > 1 for column in tied) else None
        return fullest if all(column.equals(tied[fullest]) for column in tied) else None
    parse = parse_degrees if role in ("lat", "lon") else parse_numbers
    values = [parse(column).to_numpy() * IN_SI.get(name_and_unit(column.name)[1] or "", 1) for column in tied]
    return fullest if all(_mostly_small(each - values[0], _ROUNDING[role]) for each in values) else None


def _agreeing_time(tied: pl.DataFrame) -> str | None:
    """One in UTC is best, then the finest. A time of day, or a local time, may stand beside it."""
    read = {column.name: parse_times(column, "day-first", named_unit(column.name)) for column in tied}
    whole = [name for name, (seconds, _) in read.items() if np.mean(~np.isnan(seconds)) > 0.5]
    is_zoned = {name: bool(named_zone(name)) or not read[name][1].any() for name in whole}
    if not (best := max(whole, key=lambda name: (is_zoned[name], tied[name].n_unique()), default=None)):
        return None
    for column in tied:
        if column.name in whole:
            apart = read[column.name][0] - read[best][0]
            shift = (
                ZONE_STEP_S * np.round(np.nanmedian(apart) / ZONE_STEP_S) if not np.isnan(apart).all() else 0
            )
            apart -= shift * (is_zoned[best] and read[column.name][1].any())
        else:
            clocks = parse_times("1970-01-01 " + as_text(column), None, None)[0]
            apart = (clocks - read[best][0] + 1) % ZONE_STEP_S - 1
        if not _mostly_small(apart, _ROUNDING["time"]):
            return None
    return best


def _mostly_small(differences: Array, limit: float) -> bool:
    known = differences[~np.isnan(differences)]
    return bool(len(known) and np.mean(np.abs(known) <= limit) >= AGREEING_SHARE)
