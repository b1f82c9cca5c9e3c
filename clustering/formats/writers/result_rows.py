"""The columns of a result. The command and the site write the same ones, in every format."""

from datetime import datetime
from typing import NamedTuple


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
    reviewed: bool = False
    approved: bool = False
    notes: str = ""


def iso_time(time: datetime | None) -> str | None:
    return time.isoformat().replace("+00:00", "Z") if time else None
