"""Finds tracks by where they go. The index has only their simplified lines, so doubtful ones are looked at in full."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import shapely
from django.contrib.gis.geos import GEOSGeometry
from django.db.models import F, FloatField, Func, Q, QuerySet
from django.db.models.lookups import LessThanOrEqual
from shapely.affinity import translate

from clustering.models.tracks import Track
from clustering.tracks.lines import TOLERANCE, full_lines

BLOCK_TRACKS = 1000
# A line is surely in a box if it goes deeper than it can stray. These depths are tried, as shares of the box.
DEPTHS = (1 / 200, 1 / 20, 1 / 3)


def copies_of(shape: Any) -> list[Any]:
    """In each copy of the world that a line may reach, since both may run on past 180°."""
    nearest = -round(shape.bounds[0] / 360)
    return [translate(shape, 360 * turn) for turn in (nearest - 1, nearest, nearest + 1)]


def lasso_of(ring: Sequence[Sequence[float]]) -> Any:
    # A lasso may cross itself.
    return shapely.make_valid(shapely.Polygon(ring))


def box_of(edges: Sequence[float]) -> Any:
    west, south, east, north = edges
    return shapely.make_valid(shapely.box(west, south, east + 360 * (east < west), north))


def _in_any(shapes: Sequence[Any], condition: Callable[[GEOSGeometry], Q]) -> Q:
    return Q(*(condition(GEOSGeometry(memoryview(each.wkb), 4326)) for each in shapes), _connector=Q.OR)


def _straying() -> Func:
    """The most degrees between a simplified line and its track."""
    spans = ", ".join(f"ST_{axis}Max(%(expressions)s) - ST_{axis}Min(%(expressions)s)" for axis in "XY")
    return Func(F("line"), template=f"greatest({spans}) * {1.01 * TOLERANCE}", output_field=FloatField())


def drawn_across(copies: Sequence[Any]) -> Q:
    """Lines that touch any of some `copies_of` a Shapely geometry, as the map draws them."""
    return _in_any(copies, lambda each: Q(line__intersects=each))


def _passing_near(copies: Sequence[Any]) -> Q:
    # The first condition is for the index.
    return _in_any(
        copies,
        lambda each: Q(("line__dwithin", (each, 360 * TOLERANCE)), ("line__dwithin", (each, _straying()))),
    )


def passing_through(tracks: QuerySet[Track], copies: Sequence[Any]) -> Q:
    """Of these tracks, those whose full samples touch any of some `copies_of` a `box_of`."""
    size = min(np.diff(np.reshape(copies[0].bounds, (2, 2)), axis=0)[0])

    def as_deep(depth: float) -> Q:
        return drawn_across([each.buffer(-depth, join_style="mitre") for each in copies]) & Q(
            LessThanOrEqual(_straying(), depth)
        )

    surely = Q(*(as_deep(size * share) for share in DEPTHS), _connector=Q.OR) if size > 1e-7 else Q(pk=None)
    keys, found = list(tracks.filter(_passing_near(copies), ~surely).values_list("pk", flat=True)), []
    for start in range(0, len(keys), BLOCK_TRACKS):
        lines = full_lines(Track.objects.in_order(block := keys[start : start + BLOCK_TRACKS]))
        found += np.compress(shapely.intersects(lines[:, None], copies).any(axis=1), block).tolist()
    return surely | Q(pk__in=found)
