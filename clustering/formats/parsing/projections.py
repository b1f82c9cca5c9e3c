"""Coordinates in other systems than WGS 84's degrees."""

import re

import numpy as np

from clustering.errors import InputError
from clustering.tracks.arrays import Array


def to_degrees(x: Array, y: Array, crs: str) -> tuple[Array, Array]:
    """Longitudes and latitudes on WGS 84."""
    import pyproj

    # PROJ would open whatever grid file or URL a definition names.
    if re.search(r"(?i)grids|parameterfile|difference file|init\s*=|file\s*=", crs):
        raise InputError(
            "The file's coordinate system refers to other files. Export it in a standard system."
        )

    pyproj.network.set_network_enabled(False)  # type: ignore[attr-defined]
    try:
        lon, lat = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(x, y)
    except pyproj.exceptions.ProjError:
        raise InputError(f"The coordinate system {crs[:80]} cannot be turned into degrees.") from None
    return np.where(np.isnan(x), np.nan, lon), np.where(np.isnan(y), np.nan, lat)
