"""Stored tracks as small figures."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import shapely
from django.contrib.gis.db.models.functions import AsWKB

from clustering.engine.analysis.figures import figure_of
from clustering.models import Run, RunCluster, Track
from clustering.reports.sketches import Sketch, sketch
from clustering.tracks.arrays import Array
from clustering.views.review.profiles import speed_profiles


def thumbnails(run: Run, summaries: Sequence[RunCluster]) -> Mapping[int | None, Sketch]:
    """Each representative's path or, where the run is about behaviour, its speed from start to end."""
    keys = [each.representative_id for each in summaries if each.representative_id]
    if run.series.by != "behaviour":
        return {key: sketch(figure) for key, (figure, _) in figures_by_key(keys).items()}
    speeds = np.nan_to_num(speed_profiles(Track.objects.in_order(keys)))
    return {
        key: sketch(np.linspace(0, 1, len(speed)) + 0.7j * speed / max(speed.max(), 1e-9))
        for key, speed in zip(keys, speeds, strict=True)
    }


def figures_by_key(keys: Collection[int]) -> dict[int, tuple[Array, str]]:
    rows = Track.objects.filter(pk__in=keys).values_list("pk", AsWKB("line"), "object_id")
    return {
        key: (figure_of(shapely.get_coordinates(shapely.from_wkb(bytes(line)))), name)
        for key, line, name in rows
    }
