"""Each cluster's figures. They are kept with it until its tracks change, and worked out when next asked for."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import shapely
from django.contrib.gis.db.models.functions import AsWKB

from clustering.engine.traffic.cluster_figures import CORRIDOR_TRACKS, Figures
from clustering.engine.traffic.corridors import Corridor
from clustering.engine.traffic.coverage import covered_days
from clustering.formats.writers.result_rows import SummaryRow
from clustering.models import Run, RunCluster, Track
from clustering.services.snapshots import Snapshot, snapshot_of
from clustering.storage.bulk_rows import binary_rows, is_any_of
from clustering.tracks.arrays import Array, picked


def samples_of(members: Snapshot, clusters: Sequence[RunCluster], size: int) -> list[list[int]]:
    """The keys of a stable random sample of each cluster's tracks, the representative first."""
    return [
        _sample(each, members.track_ids[rows], size)
        for each, rows in zip(clusters, _rows(members, clusters), strict=True)
    ]


def _rows(members: Snapshot, clusters: Sequence[RunCluster]) -> list[Array]:
    return [
        rows[~members.outliers[rows]]
        for rows in members.groups([each.cluster.number for each in clusters]).values()
    ]


def _sample(found: RunCluster, track_ids: Array, size: int) -> list[int]:
    return [*dict.fromkeys(filter(None, [found.representative_id, *track_ids[:size].tolist()]))][:size]


def lines_of(keys: Collection[int]) -> dict[int, Array]:
    """The longitudes and latitudes of the tracks' simplified lines."""
    tracks = Track.objects.filter(is_any_of("id", np.array([*keys], int)))
    rows = binary_rows(tracks.values_list("pk", AsWKB("line")))
    points, owners = shapely.get_coordinates(shapely.from_wkb([line for _, line in rows]), return_index=True)
    return dict(
        zip((key for key, _ in rows), np.split(points, np.flatnonzero(np.diff(owners)) + 1), strict=False)
    )


def figures_of(run: Run, clusters: Sequence[RunCluster]) -> list[Figures]:
    """For some of the run's shown clusters."""
    keys = np.array([each.pk for each in clusters], int)
    stored = {
        key: figures or {}
        for key, figures in binary_rows(run.found.values_list("pk", "figures").filter(is_any_of("id", keys)))
    }
    if stale := [each for each in clusters if stored[each.pk].get("as_of") != [each.revision, each.size]]:
        for each, figures in zip(
            stale, _measured(run, stale, [stored[each.pk] for each in stale]), strict=True
        ):
            stored[each.pk] = figures
            # Someone may have corrected the cluster meanwhile.
            run.found.filter(pk=each.pk, revision=each.revision, size=each.size).update(figures=figures)
    return [Figures.from_stored(stored[each.pk]["figures"]) for each in clusters]


def _measured(
    run: Run, clusters: Sequence[RunCluster], earlier: Sequence[dict[str, Any]]
) -> Iterator[dict[str, Any]]:
    """A corridor takes long to draw, so it is kept for as long as its sample stays the same."""
    members, either = snapshot_of(run), run.engine_settings.either_direction
    groups, size = _rows(members, clusters), CORRIDOR_TRACKS * (run.series.by == "route")
    samples = [
        _sample(each, members.track_ids[rows], size) for each, rows in zip(clusters, groups, strict=True)
    ]
    lines = lines_of(
        [key for keys, old in zip(samples, earlier, strict=True) if keys != old.get("sample") for key in keys]
    )
    for each, rows, keys, old in zip(clusters, groups, samples, earlier, strict=True):
        if keys == old.get("sample"):
            corridor = Figures.from_stored(old["figures"]).corridor
        else:
            corridor = Corridor.of([lines[key] for key in keys], either) if keys else None
        extents, metres = picked(members.extents, rows), members.lengths[rows] if len(rows) else np.zeros(1)
        figures = Figures.of(extents["object"].tolist(), metres, extents["end"] - extents["start"], corridor)
        yield {"as_of": [each.revision, each.size], "sample": keys, "figures": figures.stored()}


def days_of(run: Run) -> float:
    """0 without times."""
    return covered_days(snapshot_of(run).starts) if run.days is None else run.days


def summary_rows(run: Run, clusters: Sequence[RunCluster], figures: Sequence[Figures]) -> list[SummaryRow]:
    days = days_of(run)
    return [
        SummaryRow(
            cluster=each.cluster.number,
            cluster_name=each.cluster.name,
            tracks=each.members,
            per_day=each.members / days if days else None,
            origin=each.cluster.origin,
            destination=each.cluster.destination,
            colour=each.cluster.colour,
            **own.columns(),
        )
        for each, own in zip(clusters, figures, strict=True)
    ]


def summary_of(run: Run) -> list[SummaryRow]:
    return summary_rows(run, clusters := run.shown_clusters(), figures_of(run, clusters))
