"""The trace of one aircraft, as readsb and the sites built on it write it."""

from collections.abc import Iterator
from typing import Any

from clustering.formats.table import FAULT, LINE, Table, fixed_table
from clustering.tracks.reasons import Reason


def is_trace(document: Any) -> bool:
    return isinstance(document, dict) and {"icao", "timestamp", "trace"} <= document.keys()


def trace_table(document: dict[str, Any]) -> Table:
    about = {"id": document["icao"], "registration": document.get("r"), "type": document.get("t")}

    def rows() -> Iterator[dict[str, Any]]:
        callsign = None
        for number, entry in enumerate(document["trace"] if isinstance(document["trace"], list) else [], 1):
            try:
                offset, lat, lon, altitude, speed, track, *more = entry
                time = float(document["timestamp"]) + float(offset)
            except (TypeError, ValueError):
                yield {LINE: number, FAULT: Reason.MALFORMED.value}
                continue
            callsign = next(
                (one["flight"] for one in more if isinstance(one, dict) and "flight" in one), callsign
            )
            fix = {
                "time": time,
                "lat": lat,
                "lon": lon,
                "speed": speed,
                "heading": track,
                "callsign": callsign,
            }
            yield about | fix | {LINE: number, "altitude": None if altitude == "ground" else altitude}

    names = [*about, "callsign", "time", "lat", "lon", "altitude", "speed", "heading"]
    return fixed_table("readsb trace", names, rows, altitude_unit="ft", speed_unit="kt")
