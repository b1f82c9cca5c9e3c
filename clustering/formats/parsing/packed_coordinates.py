"""Coordinates packed into one column: a pair, WKT or a JSON list."""

import polars as pl

LAT, LON, VERTEX = "\0lat", "\0lon", "\0vertex"
_NUMBER = r"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
# The first that fits the whole cell wins. An altitude or more may follow.
_PAIRS = (
    r"([-+]?\d+\.\d+)[,;\s]+([-+]?\d+\.\d+)(?:[,;\s]+[^,;\sNSEW].*)?",
    r"([^;]+);([^;]+)(?:;[^;]*)?",
    r"([^NSEW]+[NSEW])[,\s]*([^NSEW]+[NSEW])",
    r"([NSEW][^NSEW]+?)[,\s]*([NSEW][^NSEW]+)",
    r"([-+]?\d+,\d+),?\s+([-+]?\d+,\d+)",
    r"([^,]+),([^,]+)(?:,[^,]*)?",
    r"(\S+)\s+(\S+)(?:\s+\S+)?",
)


def unpack_positions(frame: pl.DataFrame, column: str, lon_first: bool | None) -> pl.DataFrame:
    """A row for each vertex, with LAT, LON and VERTEX columns.

    `lon_first` is the order that the column's name states, if it does. Otherwise a bare pair is latitude first,
    unless its letters say otherwise, and WKT and JSON lists are longitude first, as their standards say.
    """
    text = pl.col(column).cast(pl.String).str.strip_prefix("geo:")
    standard = text.str.contains(r"^\s*([\[{]|[A-Za-z]{4})")
    vertices = text.str.extract_all(rf"{_NUMBER}(?:\s+{_NUMBER})+|\[\s*{_NUMBER}\s*,\s*{_NUMBER}")
    frame = frame.with_columns(pl.when(standard).then(vertices).otherwise(pl.concat_list(text)).alias(LAT))
    frame = frame.with_columns(pl.int_ranges(pl.col(LAT).list.len()).alias(VERTEX))
    frame = frame.explode(LAT, VERTEX, empty_as_null=True)
    pair = pl.col(LAT).str.strip_chars("[]() ")
    # Of a vertex, only x and y count.
    pair = pl.when(standard).then(pair.str.replace(r"^([^,\s]+)[,\s]+([^,\s]+).*", "$1,$2")).otherwise(pair)
    frame = frame.with_columns(pair.str.extract_groups(f"^(?:{'|'.join(_PAIRS)})$").alias(LON))
    one, other = (
        pl.coalesce(pl.col(LON).struct[2 * i + half] for i in range(len(_PAIRS))) for half in (0, 1)
    )
    by_form = standard if lon_first is None else pl.lit(lon_first) | text.str.contains(r"^\s*[A-Za-z]{4}")
    is_lon_first = by_form | one.str.contains(r"^[EW]|[EW]\s*$")
    # A cell that is not a pair is kept for the report. The suffix stops a lone number being read as both axes.
    spoiled = pl.col(LAT).str.replace(r"^[^a-zA-Z]*\d.*", "$0 (no pair)")
    return frame.with_columns(
        pl.coalesce(pl.when(is_lon_first).then(other).otherwise(one), spoiled).alias(LAT),
        pl.coalesce(pl.when(is_lon_first).then(one).otherwise(other), spoiled).alias(LON),
        pl.col(VERTEX).fill_null(0),
    )
