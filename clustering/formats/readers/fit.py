"""Garmin's FIT activity files."""

import io
import struct
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import fitdecode

from clustering.formats.parsing.coordinates import PER_DEGREE
from clustering.formats.table import FAULT, LINE, Source, Table, fixed_table
from clustering.tracks.reasons import Reason


def read(source: Source) -> Iterator[Table]:
    source.check_document_size()
    rows: list[dict[str, Any]] = []
    sport = None
    # A camera counts seconds from when it was switched on, and says elsewhere when that was.
    switched_on: float | None = None
    with io.BytesIO(_finished(source.path.read_bytes())) as file:
        checks = {"check_crc": fitdecode.CrcCheck.RAISE, "error_handling": fitdecode.ErrorHandling.IGNORE}
        try:
            for frame in fitdecode.FitReader(file, **checks):
                if not isinstance(frame, fitdecode.FitDataMessage):
                    continue
                values = {field.name: field.value for field in frame.fields if field.value is not None}
                if frame.name == "record":
                    rows.append({LINE: len(rows) + 1, **_fix(values)})
                elif frame.name == "timestamp_correlation" and isinstance(
                    now := values.get("timestamp"), datetime
                ):
                    switched_on = now.timestamp() - frame.get_raw_value("system_timestamp")
                elif frame.name in ("sport", "session"):
                    sport = values.get("sport", sport)
        except (fitdecode.FitError, ValueError, TypeError, KeyError, AssertionError, struct.error):
            # A device that ran out of power leaves a file that is good up to where it ends.
            rows.append({LINE: len(rows) + 1, FAULT: Reason.MALFORMED.value})
    for row in rows:
        if switched_on is not None and row.get("uptime") is not None:
            row["time"] = switched_on + row["uptime"]
    names = ["time", "lat", "lon", "altitude", "speed", "sport"]
    yield fixed_table("FIT", names, lambda: (row | {"sport": sport} for row in rows))


def _finished(content: bytes) -> bytes:
    """A device writes the size into the header last, so one that crashed leaves 0 there."""
    if len(content) < 14 or any(content[4:8]):
        return content
    # A checksum of 0 stands for none.
    header = (content[:4] + struct.pack("<I", len(content)) + content[8:12]).ljust(content[0], b"\0")
    return header + content[len(header) :]


def _fix(values: dict[str, Any]) -> dict[str, Any]:
    time = values.get("timestamp")
    lat, lon = (values.get(name) for name in ("position_lat", "position_long"))
    return {
        # A device that has not found the time yet counts seconds since it was switched on.
        "time": time.timestamp() if isinstance(time, datetime) else None,
        "uptime": time if isinstance(time, int) else None,
        "lat": None if lat is None else lat / PER_DEGREE["semicircles"],
        "lon": None if lon is None else lon / PER_DEGREE["semicircles"],
        "altitude": values.get("enhanced_altitude", values.get("altitude")),
        "speed": values.get("enhanced_speed", values.get("speed")),
    }
