"""Geometries as GIS layers and GeoParquet hold them."""

from dataclasses import replace

import numpy as np
import polars as pl
import shapely

from clustering.formats.readers.map_features import OTHER, PATH, POINT, X, Y, Z, vertex_table
from clustering.formats.table import Table
from clustering.tracks.arrays import Array


def wkb_table(
    name: str, properties: pl.DataFrame, wkb: Array, crs: str | None, part: str | None = None
) -> Table:
    shapes = shapely.from_wkb(wkb, on_invalid="ignore")
    dimensions = shapely.get_dimensions(shapes)
    kinds = np.select([dimensions <= 0, dimensions == 1], [POINT, PATH], OTHER)
    # An area or an empty geometry is still one row to account for.
    shapes[(kinds == OTHER) | (shapely.get_num_coordinates(shapes) == 0)] = shapely.Point(np.inf, np.inf)
    points, owners = shapely.get_coordinates(shapes, include_z=True, return_index=True)
    vertices = pl.DataFrame(np.where(np.isinf(points), np.nan, points), [X, Y, Z], orient="row")
    return replace(vertex_table(name, properties, kinds, vertices, owners, crs), part=part)


def geoarrow_table(
    name: str, properties: pl.DataFrame, shapes: pl.Series, encoding: str, crs: str | None
) -> Table:
    """From structures of x, y and z, in as many levels of lists as the `encoding` has."""
    points = shapes.to_frame("point").with_row_index("owner")
    while points["point"].dtype == pl.List:
        points = points.explode("point", empty_as_null=True)
    axes = points["point"].struct.unnest()
    vertices = pl.DataFrame({X: axes["x"], Y: axes["y"], Z: axes.get_column("z", default=None)})
    kind = {"point": POINT, "linestring": PATH}.get(encoding.removeprefix("multi"), OTHER)
    return vertex_table(
        name, properties, np.full(len(shapes), kind), vertices, points["owner"].to_numpy(), crs
    )
