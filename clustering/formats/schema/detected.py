"""How a file was read, for showing to the user before an import."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from clustering.formats.options import (
    ROLES,
    AltitudeUnit,
    Axes,
    CoordinateUnit,
    DayOrder,
    Role,
    SpeedUnit,
    layout_key,
)
from clustering.tracks.arrays import as_datetime
from clustering.tracks.positions import Positions
from clustering.units import UnitSystem


class DetectedSchema(BaseModel):
    """How one table was read. The files of an archive that were read alike share one instance."""

    file: str
    files: int = 1
    format: str
    layout: str | None = None
    # False where the format itself fixes the columns and units, so that those options do not apply.
    adjustable: bool = True
    available_columns: list[str] = []
    columns: dict[Role, str] = {}
    attributes: list[str] = []
    # Columns with no role that change too often to describe a track, such as a battery voltage.
    unused: list[str] = []
    altitude_unit: AltitudeUnit = "m"
    speed_unit: SpeedUnit = "m/s"
    # The zone given to times that name none; None if there were no such times.
    timezone: str | None = None
    day_order: DayOrder | None = None
    axes: Axes = "as-named"
    crs: str | None = None
    coordinate_unit: CoordinateUnit | None = None
    # The options that it was read with, and those of them that came from an earlier upload of the same layout.
    answers: dict[str, Any] = {}
    inherited: list[str] = []
    notes: list[str] = []

    @property
    def layout_key(self) -> str:
        return layout_key(self.format, self.available_columns, self.adjustable)

    @property
    def usual_units(self) -> UnitSystem:
        """Those that people who have such a file work in."""
        names = {name.lower() for name in self.available_columns}
        if "mmsi" in names or self.format == "AIS NMEA":
            return "nautical"
        if names & {"icao24", "hex", "squawk"} or ("altitude" in self.columns and self.altitude_unit == "ft"):
            return "aviation"
        return (
            "nautical"
            if "speed" in self.columns and self.speed_unit == "kt" and self.format != "GPS NMEA"
            else "metric"
        )

    def described_columns(self) -> list[tuple[str, str]]:
        """Each role, with its column and whatever qualifies it, such as ("speed", "SOG (kt)")."""
        details: dict[str, list[str | None]] = {
            "time" if "time" in self.columns else "date": [
                self.day_order,
                self.timezone and f"taken as {self.timezone}",
            ],
            "lat" if "lat" in self.columns else "position": [
                self.crs,
                self.coordinate_unit,
                "swapped" if self.axes == "swapped" else None,
            ],
            "altitude": [self.altitude_unit],
            "speed": [self.speed_unit],
        }
        said = {
            role: ", ".join(filter(None, details.get(role, []))) for role in ROLES if role in self.columns
        }
        return [(role, self.columns[role] + (f" ({text})" if text else "")) for role, text in said.items()]


def merged(understood: Iterable[DetectedSchema]) -> list[DetectedSchema]:
    """One for each way of reading, counting the files that were read in that way."""
    kinds: dict[str, DetectedSchema] = {}
    for one in understood:
        kind = one.model_dump_json(exclude={"file", "files"})
        kinds.setdefault(kind, one.model_copy(update={"files": 0})).files += one.files
    return list(kinds.values())


class Extent(BaseModel):
    """The valid positions before cleaning. `bbox` is the plain west, south, east and north limits."""

    positions: int = 0
    objects: int = 0
    bbox: tuple[float, float, float, float] | None = None
    first: datetime | None = None
    last: datetime | None = None

    @classmethod
    def of(cls, positions: Positions) -> Self:
        valid = positions.faults == 0
        if not valid.any():
            return cls()
        limits = {
            field: [
                float(limit.reduce(positions.samples[field], where=valid, initial=np.nan))
                for limit in (np.fmin, np.fmax)
            ]
            for field in ("lon", "lat", "time")
        }
        (west, east), (south, north) = limits["lon"], limits["lat"]
        first, last = map(as_datetime, limits["time"])
        used = np.zeros(len(positions.labels), bool)
        used[positions.label_of[valid]] = True
        objects = len({positions.labels[label].key for label in np.flatnonzero(used)})
        bbox = (west, south, east, north)
        return cls(positions=int(valid.sum()), objects=objects, bbox=bbox, first=first, last=last)
