"""GeoPackage and Shapefile layers, read by GDAL.

GDAL can also open formats that point at other files and at URLs. It only ever gets a file that begins as
one of these two does, under a name of ours, and only a GeoPackage's plain tables.
"""

import re
import shutil
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl
import pyogrio

from clustering.errors import InputError
from clustering.formats.options import ReadOptions
from clustering.formats.readers.geometries import wkb_table
from clustering.formats.readers.map_features import lines_are_the_tracks
from clustering.formats.schema.column_roles import candidates
from clustering.formats.schema.plan import DATE_AND_TIME
from clustering.formats.table import LINE, PART, LoosePartError, Source, Table, as_text, visible_columns
from clustering.tracks.arrays import Array

# pyogrio fails with the last of these on a .prj that is not text.
_DAMAGE = (
    pyogrio.errors.DataSourceError,
    pyogrio.errors.DataLayerError,
    sqlite3.Error,
    UnicodeError,
    UnboundLocalError,
)


class GisLayer(NamedTuple):
    # None for a Shapefile.
    name: str | None
    properties: pl.DataFrame
    # As WKB.
    geometries: Array
    crs: str | None


def read(source: Source) -> Iterator[Table]:
    layers = layers_of(source)
    tables = [
        wkb_table(
            "GeoPackage" if name else "Shapefile",
            properties,
            geometries,
            crs,
            name if len(layers) > 1 else None,
        )
        for name, properties, geometries, crs in layers
    ]
    yield from _with_tracks(tables, source.options) if len(tables) > 1 else tables


def layers_of(source: Source) -> list[GisLayer]:
    source.check_document_size()
    with source.path.open("rb") as file:
        is_database = file.read(6) == b"SQLite"
    try:
        if is_database:
            return _geopackage(source)
        if source.unpacked and source.path.with_suffix(".dbf").exists():
            return [_layer(source.path, None)]
        raise LoosePartError(
            f"{source.name} is one part of a Shapefile. Zip it with its .dbf, .shx and .prj."
        )
    except _DAMAGE:
        raise InputError(f"{source.name} is damaged, or is not a whole GeoPackage or Shapefile.") from None


def _geopackage(source: Source) -> list[GisLayer]:
    with TemporaryDirectory(prefix="trajsite-") as folder:
        path = Path(shutil.copyfile(source.path, Path(folder, "layers.gpkg")))
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
            schema = database.execute("SELECT type, lower(name), rootpage FROM sqlite_master").fetchall()
            # Views and virtual tables run code of the file's choosing; only stored tables have pages.
            stored = {name for kind, name, page in schema if kind == "table" and page}
            if any(
                name.startswith("gpkg_") and not page and kind != "trigger" for kind, name, page in schema
            ):
                raise InputError(f"{source.name} has views in place of a GeoPackage's own tables.")
            listed = database.execute("SELECT table_name FROM gpkg_contents WHERE data_type = 'features'")
            names = [name for (name,) in listed if str(name).lower() in stored]
        return [_layer(path, name) for name in names]


def _with_tracks(tables: list[Table], options: ReadOptions) -> Iterator[Table]:
    """Drops untimed layers where others hold the tracks: such points mark places, and such lines may be copies."""
    found = [(table, frame) for table in tables for frame in table.frames()]
    timed = [len(frame) * _is_timed(frame, options) for _, frame in found]
    has_tracks = any(timed) or any(PART in frame.columns for _, frame in found)
    fixes = sum(count for count, (_, frame) in zip(timed, found, strict=True) if PART not in frame.columns)
    kept, notes = [], []
    for count, (table, frame) in zip(timed, found, strict=True):
        if count or not has_tracks or (PART in frame.columns and lines_are_the_tracks(len(frame), fixes)):
            kept.append(table)
        else:
            notes.append(f"Layer {table.part!r} has no times, and was not read, as others hold the tracks.")
    return (replace(table, notes=notes) for table in kept)


def _is_timed(frame: pl.DataFrame, options: ReadOptions) -> bool:
    def times_in(column: str) -> int:
        is_named = candidates("time", [column]) or candidates("date", [column])
        if is_named or column in (options.time_column, options.date_column):
            return frame[column].count()
        return int(as_text(frame[column]).str.contains(DATE_AND_TIME).sum())

    # A time given for a whole line is on its first vertex only, so it does not make the layer timed.
    return any(times_in(column) > len(frame) / 2 for column in visible_columns(frame))


def _layer(path: Path, name: str | None) -> GisLayer:
    with warnings.catch_warnings(action="ignore"):
        about, _, geometries, fields = pyogrio.raw.read(path, layer=name, datetime_as_string=True)
    if geometries is None:
        raise pyogrio.errors.DataLayerError("The layer has no geometries.")
    columns = [
        pl.Series(field, values.tolist(), pl.String, strict=False)
        if values.dtype == object
        else pl.Series(field, values)
        for field, values in zip(about["fields"], fields, strict=True)
    ]
    properties = pl.DataFrame([pl.Series(LINE, range(1, len(geometries) + 1)), *columns])
    # GDAL makes up a definition for a GeoPackage's two codes that mean no system.
    crs = None if re.match(r'\w+\["Undefined ', about["crs"] or "") else about["crs"]
    return GisLayer(name, properties, geometries, crs)
