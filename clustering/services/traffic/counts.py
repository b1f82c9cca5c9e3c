"""A run's traffic across a line, between places, and in two periods."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import shapely
from django.contrib.gis.db.models.functions import AsWKB

from clustering.engine.traffic.coverage import Coverage
from clustering.engine.traffic.crossings import Gate
from clustering.engine.traffic.periods import Comparison, Period, compare_periods
from clustering.models import Run, Track
from clustering.models.filters import TrackFilter
from clustering.models.line_queries import copies_of
from clustering.services.passing import passing
from clustering.services.snapshots import snapshot_of
from clustering.storage.bulk_rows import binary_rows, columns_of, is_any_of
from clustering.storage.extents import seconds_of
from clustering.tracks.arrays import Array, as_datetime
from clustering.tracks.lines import full_lines, tolerances
from clustering.tracks.skeletons import sift


class Crossings(NamedTuple):
    directions: tuple[str, str]
    # By cluster number, with 0 for the outliers. The busiest is first.
    counts: dict[int, tuple[int, int]]


def count_crossings(run: Run, gate: Gate, shown: TrackFilter) -> Crossings:
    """Of the tracks that pass the filter `shown`."""
    line, members = shapely.LineString([gate[:2], gate[2:]]), snapshot_of(run)
    near = np.unique(np.concatenate([rows for _, rows in sift(members.skeletons, copies_of(line))]))
    near = near[passing(run.series.dataset, members, shown)[near]]
    near = near[np.argsort(members.track_ids[near])]
    keys, numbers = members.track_ids[near], members.counted[near]
    if not (
        rows := binary_rows(
            Track.objects.filter(is_any_of("id", keys)).order_by("pk").values_list(AsWKB("line"))
        )
    ):
        return Crossings(gate.directions, {})
    lines = shapely.from_wkb([each for (each,) in rows])

    def counted() -> Array:
        points, owners = shapely.get_coordinates(lines, return_index=True)
        return gate.crossings(points, owners, len(lines))

    # Simplifying may have moved a track past an end of the line, or cut off a corner that reaches it.
    ends = shapely.multipoints([(lon + 360 * turn, lat) for lon, lat in line.coords for turn in (-1, 0, 1)])
    slack, missing = 1.01 * tolerances(lines), np.flatnonzero(~counted().any(axis=1))
    doubtful, copies = shapely.dwithin(lines, ends, slack), shapely.multilinestrings(copies_of(line))
    doubtful[missing] |= shapely.dwithin(copies, lines[missing], slack[missing])
    if doubtful.any():
        lines[doubtful] = full_lines(Track.objects.in_order(keys[doubtful].tolist()))
    np.add.at(totals := np.zeros((numbers.max() + 1, 2), int), numbers, counted())
    busiest = np.argsort(-totals.sum(axis=1), kind="stable")[: np.count_nonzero(totals.any(axis=1))]
    return Crossings(gate.directions, {int(each): tuple(totals[each].tolist()) for each in busiest})


def trips_between(run: Run) -> Counter[tuple[str, str]]:
    """By origin and destination. A merge or a split leaves a trip its own ends, and a move gives it its new route's."""
    named = run.series.clusters.exclude(origin="").values_list("number", "origin", "destination")
    ends, members = {number: (origin, destination) for number, origin, destination in named}, snapshot_of(run)
    numbers = np.where(
        members.reviewed & np.isin(members.clusters, [*ends]), members.clusters, members.machine
    )
    pairs = Counter[tuple[str, str]]()
    for number, count in enumerate(np.bincount(numbers[~members.outliers]).tolist()):
        if count and number in ends:
            pairs[ends[number]] += count
    return pairs


def compare_in(run: Run, first: Period, second: Period, shown: TrackFilter) -> Comparison:
    """Of the tracks that pass the filter `shown`. A filtered run's silences are no outages of the feed."""
    dataset, members = run.series.dataset, snapshot_of(run)
    starts = members.starts[passing(dataset, members, TrackFilter(since=shown.since, until=shown.until))]
    if run.series.track_filter and not np.isnan(members.starts).all():
        span = [as_datetime(each(members.starts)) for each in (np.nanmin, np.nanmax)]
        others = dataset.tracks.current().filter(shown.period(), started_at__range=span)
        starts = np.r_[starts, columns_of(others, (seconds_of("started_at"), "float8"))[0]]
    passes = passing(dataset, members, shown)
    return compare_periods(
        members.starts[passes], members.counted[passes], first, second, dataset.zone, Coverage.of(starts)
    )
