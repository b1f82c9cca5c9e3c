"""Parquet, and GeoParquet."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from clustering.errors import InputError
from clustering.formats.parsing.times import PER_SECOND
from clustering.formats.schema.headers import column_names
from clustering.formats.table import FRAME_ROWS, LINE, Source, Table
from clustering.tracks.arrays import DAY_S

# About 10,000 years. Polars panics on writing out a date that is far beyond.
FURTHEST_SECONDS = 3e11
_FAILURES = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    ValueError,
    KeyError,
    TypeError,
    AttributeError,
    OSError,
)


def read(source: Source) -> Iterator[Table]:
    with _refusing_damage(source):
        stored = pl.scan_parquet(source.path, glob=False, hive_partitioning=False)
        count = stored.select(pl.len()).collect().item()
        with source.path.open("rb") as file:
            geo = json.loads(pl.read_parquet_metadata(file).get("geo", "null"))
        geographic = _geoparquet(source, stored, geo) if geo and count else None

    def frames() -> Iterator[pl.DataFrame]:
        with _refusing_damage(source):
            rows = _plain_columns(stored)
            for start in range(0, count, FRAME_ROWS):
                source.progress(start / count)
                yield rows.slice(start, FRAME_ROWS).collect().with_row_index(LINE, start + 1)

    yield geographic or Table("Parquet", frames)


@contextmanager
def _refusing_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except _FAILURES:
        raise InputError(f"{source.name} is damaged or cut short, and is not valid Parquet.") from None


def _geoparquet(source: Source, stored: pl.LazyFrame, geo: Any) -> Table:
    from clustering.formats.readers.geometries import geoarrow_table, wkb_table

    source.check_document_size()
    column = geo["primary_column"]
    about = geo["columns"][column]
    # Early versions give the system as text, and later ones as a JSON object.
    crs = about.get("crs")
    crs = crs if crs is None or isinstance(crs, str) else json.dumps(crs)
    boxes = {path[0] for path in about.get("covering", {}).get("bbox", {}).values()}
    rows = stored.collect()
    shapes, others = rows[column].ext.storage(), _plain_columns(rows.drop(column, *boxes).lazy()).collect()
    properties = pl.DataFrame([pl.Series(LINE, range(1, len(rows) + 1)), *others])
    if shapes.dtype == pl.Binary:
        return wkb_table("GeoParquet", properties, shapes.to_numpy(), crs)
    return geoarrow_table("GeoParquet", properties, shapes, about["encoding"], crs)


def _plain_columns(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Numbers, text and times; a structure's fields become columns, and lists and bytes are left out."""
    rows = rows.unnest(pl.selectors.struct(), separator=".")
    rows = rows.drop(pl.selectors.nested() | pl.selectors.binary() | pl.selectors.matches("^__index_level_"))
    schema = rows.collect_schema()
    titles = [f"{name} (s)" if kind == pl.Duration else name for name, kind in schema.items()]
    rows = rows.rename(dict(zip(schema, column_names(titles), strict=True)))
    dates = rows.select(pl.selectors.date() | pl.selectors.datetime()).collect_schema()
    return rows.with_columns(
        *(_in_calendar(name, kind) for name, kind in dates.items()),
        pl.selectors.duration().dt.total_microseconds() / 1e6,
        (pl.selectors.categorical() | pl.selectors.enum() | pl.selectors.by_dtype(pl.Null)).cast(pl.String),
    )


def _in_calendar(name: str, kind: pl.DataType) -> pl.Expr:
    """Clips dates to ±`FURTHEST_SECONDS`. A clipped date is still out of range, so it is rejected later."""
    per_second = PER_SECOND[kind.time_unit] if isinstance(kind, pl.Datetime) else 1 / DAY_S
    furthest = min(int(FURTHEST_SECONDS * per_second), 2**63 - 1)
    return pl.col(name).to_physical().clip(-furthest, furthest).cast(kind)
