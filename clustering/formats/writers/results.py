"""The result of a clustering as a file."""

import csv
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from clustering.formats.writers.result_rows import ResultRow, iso_time
from clustering.formats.writers.spreadsheet_cells import inert_cell
from clustering.tracks.arrays import Array

if TYPE_CHECKING:
    from _typeshed import SupportsWrite


class Format(NamedTuple):
    title: str
    extension: str
    media_type: str


FORMATS = {
    "csv": Format("CSV", ".csv", "text/csv; charset=utf-8"),
    "geojson": Format("GeoJSON", ".geojson", "application/geo+json"),
    "gpkg": Format("GeoPackage", ".gpkg", "application/geopackage+sqlite3"),
    "kml": Format("KML", ".kml", "application/vnd.google-earth.kml+xml"),
    "parquet": Format("GeoParquet", ".parquet", "application/vnd.apache.parquet"),
}


def save_results(path: Path, rows: Sequence[ResultRow], lines: Callable[[], Array]) -> None:
    """Writes the format that the extension names. `lines` gives each row's line, where the format needs it."""
    extension = path.suffix.lower()
    if extension == ".csv":
        with path.open("w", encoding="utf-8", newline="") as out:
            return write_results(rows, out)
    # Imported here, because GDAL takes a while to load and CSV does not need it.
    from clustering.formats.writers import map_files

    return map_files.WRITERS[extension](path, rows, map_files.within_one_world(lines()))


def write_results(rows: Iterable[ResultRow], out: "SupportsWrite[str]") -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(ResultRow._fields)
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    match value:
        case str():
            return inert_cell(value)
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.3f}"
        case datetime():
            return iso_time(value)
    return value
