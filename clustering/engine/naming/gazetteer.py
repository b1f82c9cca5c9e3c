"""The world's airports, ports and towns, from a bundled table. NOTICE.md beside this credits its sources."""

from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from clustering.tracks.geodesy import EARTH_RADIUS_M, unit_vectors

Kind = Literal["airport", "port", "town"]
TABLE = Path(__file__).with_name("gazetteer.parquet")
# The table has whole numbers of this many to the degree.
PER_DEGREE = 10_000


class Entry(NamedTuple):
    name: str
    lat: float
    lon: float
    # Its distance is divided by this, so that a larger one wins over one that is a little nearer.
    weight: int
    zone: str


@cache
def _entries(kind: Kind) -> pl.DataFrame:
    """They are in the order of their latitudes."""
    rows = pl.scan_parquet(TABLE).filter(kind=kind).select(Entry._fields)
    return rows.with_columns(pl.col("lat", "lon") / PER_DEGREE).collect()


def nearest(kind: Kind, lat: float, lon: float, reach: float) -> Entry | None:
    """Within `reach` metres."""
    entries, degrees = _entries(kind), np.degrees(reach / EARTH_RADIUS_M)
    low, high = entries["lat"].to_numpy().searchsorted([lat - degrees, lat + degrees]).tolist()
    band = entries[low:high]
    vectors = unit_vectors(band["lat"].to_numpy(), band["lon"].to_numpy())
    metres = EARTH_RADIUS_M * np.linalg.norm(vectors - unit_vectors(np.array(lat), np.array(lon)), axis=1)
    if not len(near := np.flatnonzero(metres <= reach)):
        return None
    return Entry(*band.row(int(near[(metres / band["weight"].to_numpy())[near].argmin()])))
