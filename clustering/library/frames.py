"""A data frame as a Parquet file, so that it is read by the same rules as an upload."""

import json
from pathlib import Path
from typing import Any

import polars as pl
import shapely

from clustering.errors import InputError


def is_frame(source: object) -> bool:
    return isinstance(source, pl.LazyFrame) or (hasattr(source, "columns") and hasattr(source, "dtypes"))


def write_frame(frame: Any, path: Path) -> None:
    """Takes a pandas, GeoPandas or polars frame."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        frame.lazy().sink_parquet(path)
        return
    columns = [_column(str(name), values) for name, values in [*_index_columns(frame), *frame.items()]]
    names = [column.name for column in columns]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The frame has two columns named {repeated[0]}.")
    metadata = {}
    if geometry := getattr(frame, "active_geometry_name", None):
        crs = frame.crs and frame.crs.to_json_dict()
        metadata["geo"] = json.dumps({"primary_column": geometry, "columns": {geometry: {"crs": crs}}})
    pl.DataFrame(columns).write_parquet(path, metadata=metadata)


def _index_columns(frame: Any) -> list[tuple[Any, Any]]:
    """Ids and times are often kept in the index. Row numbers, which have no name, are left out."""
    levels = (frame.index.get_level_values(level).to_series() for level in range(frame.index.nlevels))
    named = (
        ("time" if level.name is None and level.dtype.kind == "M" else level.name, level) for level in levels
    )
    return [(name, level) for name, level in named if name is not None and name not in frame.columns]


def _column(name: str, values: Any) -> pl.Series:
    # polars' own conversion needs pyarrow, which pandas does not bring.
    if values.dtype.name == "geometry":
        return pl.Series(name, list(shapely.to_wkb(values.to_numpy())), pl.Binary)
    if getattr(values.dtype, "tz", None):
        return pl.Series(name, values.to_numpy("datetime64[us]")).dt.replace_time_zone("UTC")
    if values.dtype.kind in "Mm":
        return pl.Series(name, values.to_numpy(f"{values.dtype.kind}8[us]"))
    if values.dtype.kind == "f":
        return pl.Series(name, values.to_numpy(na_value=float("nan")), nan_to_null=True)
    if values.dtype.kind in "iu" and not values.hasnans:
        return pl.Series(name, values.to_numpy())
    cells = zip(values.tolist(), values.isna().tolist(), strict=True)
    return pl.Series(name, [None if missing else str(value) for value, missing in cells], pl.String)
