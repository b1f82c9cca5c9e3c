"""Each cluster's figures. They are kept with it until its tracks change, and worked out when next asked for."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import shapely
from django.contrib.gis.db.models.functions import AsWKB
from django.contrib.postgres.aggregates import ArrayAgg
from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef

from clustering.engine.traffic.cluster_figures import CORRIDOR_TRACKS, Figures
from clustering.engine.traffic.corridors import Corridor
from clustering.engine.traffic.coverage import covered_days
from clustering.formats.writers.result_rows import SummaryRow
from clustering.models import Run, RunCluster, Track
from clustering.services.stored_features import features_of
from clustering.storage.bulk_rows import binary_rows, is_any_of
from clustering.storage.extents import seconds_of
from clustering.tracks.arrays import Array


def samples_of(run: Run, clusters: Sequence[RunCluster], size: int) -> list[list[int]]:
    """The keys of a stable random sample of each cluster's tracks, the representative first."""
    members = run.memberships.filter(cluster=OuterRef("cluster"), outlier=False).order_by("sample_key")
    found = run.found.filter(pk__in=[each.pk for each in clusters]).annotate(
        keys=ArraySubquery(members.values("track")[:size])
    )
    keys = dict(found.values_list("pk", "keys"))
    return [
        [*dict.fromkeys(filter(None, [each.representative_id, *keys[each.pk]]))][:size] for each in clusters
    ]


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
    stored: dict[int, Any] = dict(
        run.found.filter(pk__in=[each.pk for each in clusters]).values_list("pk", "figures")
    )
    if missing := [each for each in clusters if stored[each.pk] is None]:
        for each, figures in zip(missing, _measured(run, missing), strict=True):
            stored[each.pk] = figures.stored()
            # Someone may have corrected the cluster meanwhile.
            unchanged = run.found.filter(pk=each.pk, revision=each.revision, size=each.size)
            unchanged.update(figures=stored[each.pk])
    return [Figures.from_stored(stored[each.pk]) for each in clusters]


def _measured(run: Run, clusters: Sequence[RunCluster]) -> list[Figures]:
    members = run.memberships.filter(cluster__in=[each.cluster_id for each in clusters], outlier=False)
    seconds = seconds_of("track__ended_at") - seconds_of("track__started_at")
    listed = members.values_list("cluster").annotate(
        keys=ArrayAgg("track__object_key"), metres=ArrayAgg("track__length_m"), seconds=ArrayAgg(seconds)
    )
    values = {key: rest for key, *rest in binary_rows(listed)}
    samples = (
        samples_of(run, clusters, CORRIDOR_TRACKS) if run.series.by == "route" else [[] for _ in clusters]
    )
    lines, either = lines_of([key for keys in samples for key in keys]), run.engine_settings.either_direction
    found = []
    for each, keys in zip(clusters, samples, strict=True):
        objects, metres, durations = values.get(each.cluster_id, ([], [0], []))
        corridor = Corridor.of([lines[key] for key in keys], either) if keys else None
        found.append(Figures.of(objects, np.array(metres), np.array(durations, float), corridor))
    return found


def days_of(run: Run) -> float:
    """0 without times."""
    return covered_days(features_of(run)["extents"]["start"]) if run.days is None else run.days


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
