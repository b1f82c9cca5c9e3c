"""The columns of a result. The command and the site write the same ones, in every format."""

from datetime import datetime
from typing import Any, NamedTuple


class ResultRow(NamedTuple):
    object_id: str
    start: datetime | None
    end: datetime | None
    positions: int
    cluster: int
    cluster_name: str
    firmness: float
    outlier_score: float
    outlier: bool
    representative: bool
    machine_cluster: int
    colour: str
    reviewed: bool
    approved: bool
    notes: str
    length_m: float
    duration_s: float | None
    speed_mps: float | None


class SummaryRow(NamedTuple):
    cluster: int
    cluster_name: str
    tracks: int
    objects: int
    per_day: float | None
    origin: str
    destination: str
    length_m: float
    width_m: float | None
    duration_s: float | None
    duration_low_s: float | None
    duration_high_s: float | None
    colour: str


class EventRow(NamedTuple):
    object_id: str
    start: datetime | None
    end: datetime | None
    kind: str
    score: float
    lat: float
    lon: float
    cluster: int
    description: str
    # "confirmed", "dismissed" or nothing.
    verdict: str


def duration_and_speed(start: datetime | None, end: datetime | None, metres: float) -> tuple[Any, Any]:
    seconds = (end - start).total_seconds() if start and end else None
    return seconds, metres / seconds if seconds else None


def iso_time(time: datetime | None) -> str | None:
    return time.isoformat().replace("+00:00", "Z") if time else None
