"""Finds tracks by where they go. The index has only their simplified lines, so doubtful ones are looked at in full."""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

import numpy as np
import shapely
from django.contrib.gis.geos import GEOSGeometry
from django.db.models import F, FloatField, Func, Q
from django.db.models.lookups import LessThanOrEqual
from shapely.affinity import translate

from clustering.models.tracks import Track
from clustering.tracks.lines import TOLERANCE, full_lines

BLOCK_TRACKS = 1000
# A line is surely in a box if it goes deeper than it can stray. These depths are tried, as shares of the box.
DEPTHS = (1 / 200, 1 / 20, 1 / 3)


def _copies(shape: Any) -> list[Any]:
    """In each copy of the world that a line may reach, since both may run on past 180°."""
    nearest = -round(shape.bounds[0] / 360)
    return [translate(shape, 360 * turn) for turn in (nearest - 1, nearest, nearest + 1)]


def _in_any_copy(shape: Any, condition: Callable[[GEOSGeometry], Q]) -> Q:
    return Q(
        *(condition(GEOSGeometry(memoryview(each.wkb), 4326)) for each in _copies(shape)), _connector=Q.OR
    )


def _straying(line: str) -> Func:
    """The most degrees between a simplified line and its track."""
    spans = ", ".join(f"ST_{axis}Max(%(expressions)s) - ST_{axis}Min(%(expressions)s)" for axis in "XY")
    return Func(F(line), template=f"greatest({spans}) * {1.01 * TOLERANCE}", output_field=FloatField())


def drawn_across(ring: Sequence[Sequence[float]], line: str) -> Q:
    """Lines that touch a polygon, as the map draws them."""
    # A lasso may cross itself.
    return _in_any_copy(
        shapely.make_valid(shapely.Polygon(ring)), lambda each: Q((f"{line}__intersects", each))
    )


def passing_near(shape: Any, line: str) -> Q:
    """The tracks that may touch a Shapely geometry."""
    # The first condition is for the index.
    return _in_any_copy(
        shape,
        lambda each: Q(
            (f"{line}__dwithin", (each, 360 * TOLERANCE)), (f"{line}__dwithin", (each, _straying(line)))
        ),
    )


def passing_through(dataset_id: UUID, box: Sequence[float], path: str) -> Q:
    """The tracks whose full samples touch west, south, east and north, from a model that reaches them by `path`."""
    west, south, east, north = box
    area = shapely.make_valid(shapely.box(west, south, east + 360 * (east < west), north))
    size = min(np.diff(np.reshape(area.bounds, (2, 2)), axis=0)[0])

    def surely(line: str) -> Q:
        def as_deep(depth: float) -> Q:
            inner = area.buffer(-depth, join_style="mitre")
            return _in_any_copy(inner, lambda each: Q((f"{line}__intersects", each))) & Q(
                LessThanOrEqual(_straying(line), depth)
            )

        return Q(*(as_deep(size * share) for share in DEPTHS), _connector=Q.OR) if size > 1e-7 else Q(pk=None)

    doubtful = Track.objects.filter(passing_near(area, "line"), ~surely("line"), dataset=dataset_id)
    keys, found = list(doubtful.values_list("pk", flat=True)), []
    for start in range(0, len(keys), BLOCK_TRACKS):
        lines = full_lines(Track.objects.in_order(block := keys[start : start + BLOCK_TRACKS]))
        found += np.compress(shapely.intersects(lines[:, None], _copies(area)).any(axis=1), block).tolist()
    return surely(f"{path}line") | Q((f"{path}pk__in", found))
