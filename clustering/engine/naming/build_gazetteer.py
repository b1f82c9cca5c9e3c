"""Makes the bundled gazetteer afresh, from the sources that NOTICE.md names.

python -m clustering.engine.naming.build_gazetteer airports.csv UpdatedPub150.csv cities500.json
"""

import json
import sys
from pathlib import Path

import polars as pl

from clustering.engine.naming.gazetteer import PER_DEGREE, TABLE


def _entries(kind: str, rows: pl.DataFrame, name: pl.Expr, weight: pl.Expr, zone: pl.Expr) -> pl.DataFrame:
    place = (pl.col("lat", "lon").cast(pl.Float64) * PER_DEGREE).round().cast(pl.Int32)
    found = rows.select(place, kind=pl.lit(kind), name=name, weight=weight.cast(pl.Int8), zone=zone)
    return found.sort("lat", "lon", "name")


def build(airports: Path, ports: Path, towns: Path) -> None:
    code = pl.col("iata").replace("", None)
    short = pl.col("name").str.replace(r"( (International|Intl|Regional|Municipal))*( Airport)?$", "")
    airport = pl.coalesce(
        pl.format("{} ({})", pl.col("city").replace("", None).fill_null(short), code), short
    )
    weight = 3 + 6 * code.is_not_null() + 3 * pl.col("name").str.contains("International")
    harbours = pl.read_csv(ports, infer_schema=False).rename({"Latitude": "lat", "Longitude": "lon"})
    places = pl.DataFrame(list(json.loads(towns.read_bytes()).values())).rename(
        {"latitude": "lat", "longitude": "lon"}
    )
    tables = [
        _entries("airport", pl.read_csv(airports, infer_schema=False), airport, weight, pl.col("tz")),
        _entries("port", harbours, pl.col("Main Port Name"), pl.lit(3), pl.lit("")),
        _entries("town", places, pl.col("name"), 3 + (pl.col("population") > 40_000), pl.col("timezone")),
    ]
    pl.concat(tables).write_parquet(TABLE, compression_level=22)


if __name__ == "__main__":
    build(*map(Path, sys.argv[1:]))
