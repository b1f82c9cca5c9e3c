"""Compares each route's traffic in two periods."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal, NamedTuple

import numpy as np

from clustering.engine.traffic.coverage import Coverage
from clustering.engine.traffic.rates import FALSE_ALARMS, chance_of
from clustering.errors import InputError
from clustering.tracks.arrays import Array

Days = Literal["all", "weekdays", "weekend"]
# Part days are left out of the measure of how traffic varies from day to day.
WHOLE_DAY = 0.75


class Period(NamedTuple):
    """Times without a zone are local."""

    since: datetime | None = None
    until: datetime | None = None
    days: Days = "all"

    def pieces(self, covered: Array, zone: tzinfo) -> Array:
        """Rows of first and last seconds: the part of each of its local days that the feed covers."""
        low, high = (
            time.replace(tzinfo=time.tzinfo or zone).timestamp() if time else edge
            for time, edge in ((self.since, -np.inf), (self.until, np.inf))
        )
        pieces = []
        for start, end in covered.clip(low, high).tolist():
            while start < end:
                day = (datetime.fromtimestamp(0, UTC) + timedelta(seconds=start)).astimezone(zone)
                midnight = (
                    day.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
                ).timestamp()
                if self.days in ("all", "weekend" if day.weekday() >= 5 else "weekdays"):
                    pieces.append((start, min(midnight, end)))
                start = max(midnight, start + 1)
        return np.reshape(pieces, (-1, 2))


class Difference(NamedTuple):
    cluster: int
    # Trips a day in each period.
    first: float
    second: float
    # How likely so large a difference is if nothing changed, and whether that is low enough among so many routes.
    chance: float
    beyond_chance: bool

    @property
    def difference(self) -> float:
        return self.second - self.first


class Comparison(NamedTuple):
    # The days of each period that the feed covers.
    days: tuple[float, float]
    differences: list[Difference]


def compare_periods(
    starts: Array,
    clusters: Array,
    first: Period,
    second: Period,
    zone: tzinfo,
    coverage: Coverage | None = None,
) -> Comparison:
    """`starts` are seconds or NaN, and `clusters` are numbers, or 0 for an outlier.

    Where they are only some of a feed's trips, their silences are no outages, so give the feed's `coverage`.
    """
    covered = (coverage := coverage or Coverage.of(starts)).periods
    order, present = np.argsort(starts), np.bincount(clusters) > 0
    starts, numbers, columns = starts[order], np.flatnonzero(present), (present.cumsum() - 1)[clusters[order]]
    totals, days, scatter, freedom = [], [], np.zeros(len(numbers)), np.zeros(len(numbers))
    both = first.pieces(covered, zone), second.pieces(covered, zone)
    for name, pieces in zip(("first", "second"), both, strict=True):
        if not (lengths := coverage.days_in(pieces)).any():
            raise InputError(f"There is no data for the {name} period.")
        counts = np.array(
            [
                np.bincount(columns[first:end], minlength=len(numbers))
                for first, end in starts.searchsorted(pieces)
            ]
        )
        totals.append(counts.sum(axis=0))
        days.append(float(lengths.sum()))
        if (is_whole := lengths > WHOLE_DAY).sum() > 1:
            whole, mean = counts[is_whole], counts[is_whole].mean(axis=0)
            scatter += ((whole - mean) ** 2).sum(axis=0) / np.maximum(mean, 1e-9)
            freedom += (len(whole) - 1) * (mean > 0)
    if (both[0][:, 0].searchsorted(both[1][:, 1]) > both[0][:, 1].searchsorted(both[1][:, 0], "right")).any():
        raise InputError("The two periods overlap. Choose two that share no time.")
    # Traffic that varies from day to day more than Poisson's counts for less.
    dispersion = np.maximum(scatter / np.maximum(freedom, 1), 1)
    routes = np.flatnonzero(numbers)
    chances = chance_of(totals[0] / dispersion, totals[1] / dispersion, days[0] / sum(days))[routes]
    # Benjamini and Hochberg's rule.
    ranked = np.sort(chances)
    limit = ranked[ranked <= FALSE_ALARMS * np.arange(1, len(ranked) + 1) / max(len(ranked), 1)].max(
        initial=-1
    )
    rates = (total[routes] / length for total, length in zip(totals, days, strict=True))
    rows = zip(*(each.tolist() for each in (numbers[routes], *rates, chances, chances <= limit)), strict=True)
    differences = sorted((Difference(*row) for row in rows), key=lambda each: (each.chance, each.cluster))
    return Comparison((days[0], days[1]), differences)
