"""Local times to UTC, including the hour that a clock change skips or repeats."""

import re
from typing import Literal

import numpy as np
import polars as pl

from clustering.errors import InputError
from clustering.formats.parsing.times import ZONE_HOURS
from clustering.time_zones import zone_named
from clustering.tracks.arrays import DAY_S, Array
from clustering.tracks.positions import Positions
from clustering.tracks.reasons import Reason


def zone_in_cell(text: str) -> str | None:
    """For a name, an offset, or hours or seconds ahead of UTC. Minutes are not taken, since their sign varies."""
    if re.fullmatch(r"[-+]?[1-9]\d{3,4}", text) and int(text) % 1800 == 0:
        return zone_named(f"{int(text) / 3600:+}")
    if text.casefold() in ZONE_HOURS:
        return zone_named(f"{ZONE_HOURS[text.casefold()]:+}")
    return (
        None if re.fullmatch(r"[-+]?\d{3}", text) else zone_named(f"+{text}" if text[0].isdecimal() else text)
    )


def to_utc(local: Array, zone: str) -> tuple[Array, Array]:
    """Each local time in UTC (NaN if skipped, the earlier if repeated), and the seconds to its repeat, or 0."""
    clocks = pl.Series(np.rint(local * 1e6).astype(np.int64)).cast(pl.Datetime("us"))

    def reading(which: Literal["earliest", "latest"]) -> Array:
        zoned = clocks.dt.replace_time_zone(zone, ambiguous=which, non_existent="null")
        return np.asarray(zoned.dt.epoch("us").cast(pl.Float64).to_numpy() / 1e6)

    try:
        earlier = reading("earliest")
        return earlier, np.nan_to_num(np.rint(reading("latest") - earlier))
    except pl.exceptions.ComputeError:
        raise InputError(
            f"The rules of the time zone {zone} are not known. Choose a nearby city's."
        ) from None


def settle_repeated_hour(positions: Positions, rows: Array, delays: Array) -> None:
    """Move those of `rows` that belong to the second pass through a repeated hour `delays` later.

    The second pass starts where an object's clock steps back in the file. Rows that neither file order nor
    the object's other times can place are set aside.
    """
    time = positions.samples["time"]
    delay_of = np.zeros(len(positions), np.float32)
    delay_of[rows] = delays
    _, by_object, offsets = positions.rows_by_object()
    for number in np.unique(offsets.searchsorted(np.flatnonzero(delay_of[by_object]), side="right") - 1):
        own = by_object[offsets[number] : offsets[number + 1]]
        own = own[(positions.faults[own] == 0) & ~np.isnan(time[own])]
        while len(open_rows := own[delay_of[own] > 0]):
            night = own[np.abs(time[own] - time[open_rows[0]]) < DAY_S]
            doubtful = delay_of[night] > 0
            later = _second_pass(time[night], doubtful, float(delay_of[open_rows[0]]))
            if later is None:
                positions.faults[night[doubtful]] = Reason.CLOCK_CHANGE
            else:
                time[night[doubtful][later]] += delay_of[open_rows[0]]
            delay_of[night] = 0


def _second_pass(times: Array, doubtful: Array, delay: float) -> Array | None:
    """A mask over the ambiguous times, true for those in the hour's second pass; None if that cannot be decided."""
    steps = np.diff(times)
    direction = -1 if np.sum(steps < 0) > np.sum(steps > 0) else 1
    hour = times[doubtful][::direction]
    back = np.diff(hour, prepend=-np.inf) < 0
    if not back.any():
        # Hourly and half-hourly logs repeat the very same clock time instead.
        back = np.diff(hour, prepend=-np.inf) == 0
        back &= len(np.unique(hour)) == 1
    if back.sum() == 1:
        return (back.cumsum() > 0)[::direction]
    sure = times[~doubtful]
    lead_in = hour.min() - sure[sure < hour.min()].max(initial=-np.inf)
    lead_out = sure[sure > hour.max()].min(initial=np.inf) - hour.max() - delay
    if back.any() or min(lead_in, lead_out) > delay:
        return None
    return np.full(len(hour), lead_out < lead_in)
