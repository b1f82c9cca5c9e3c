"""GPS receiver logs in NMEA 0183."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, time
from typing import Any

import pynmea2

from clustering.formats.table import FAULT, LINE, Source, Table, fixed_table
from clustering.tracks.arrays import DAY_S
from clustering.tracks.reasons import Reason


def read(source: Source) -> Iterator[Table]:
    source.check_document_size()
    kinds = {line.partition("$")[2][2:5] for _, line in source.log_lines()}
    # Receivers report each fix in several sentences. Only RMC has the date, and only GGA the altitude.
    best = next((kind for kind in ("RMC", "GGA") if kind in kinds), "GLL")
    names = ["time", "lat", "lon", "altitude", "speed", "heading"]
    table = fixed_table("GPS NMEA", names, lambda: _rows(source, best), speed_unit="kt")
    dated = kinds & {"RMC", "ZDA"}
    yield table if dated else replace(table, notes=["The log has no dates, so positions keep file order."])


def _rows(source: Source, best: str) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    fix: dict[str, Any] = {}
    height: tuple[Any, Any] = (None, None)
    dated: datetime | None = None
    undated: list[dict[str, Any]] = []
    for number, line in source.log_lines():
        row: dict[str, Any] = {LINE: number, FAULT: Reason.NOT_A_POSITION.value}
        rows.append(row)
        try:
            sentence = pynmea2.parse(line[line.find("$") : line.find("*") + 3 if "*" in line else None])
            kind = getattr(sentence, "sentence_type", None)
            if kind in ("RMC", "ZDA") and sentence.data[8 if kind == "RMC" else 1]:
                dated = datetime.combine(sentence.datestamp, sentence.timestamp or time(12, tzinfo=UTC))
                _date_backwards(undated, dated)
            if kind == "GGA":
                height = (sentence.timestamp, sentence.altitude)
            if kind == best:
                row |= _fix(sentence, dated)
                fix = row
                undated += [row] if not dated and row.get("clock") else []
        except pynmea2.SentenceTypeError:
            continue
        except (ValueError, TypeError, AttributeError, IndexError):
            row[FAULT] = Reason.MALFORMED.value
        if fix.get("clock") == height[0]:
            fix["altitude"] = height[1]
    return rows


def _date_backwards(undated: list[dict[str, Any]], dated: datetime) -> None:
    """Empties the list of the fixes that came before the log's first date, which is theirs too."""
    while undated:
        row = undated.pop()
        row["time"] = _nearest(dated, row["clock"])
        dated = datetime.fromtimestamp(row["time"], UTC)


def _is_valid(sentence: Any) -> bool:
    # pynmea2 also refuses an RMC whose last field is V, which only says that no safety status is given.
    if sentence.sentence_type == "RMC":
        return bool(sentence.status == "A" and sentence.mode_indicator != "N")
    return bool(sentence.is_valid)


def _fix(sentence: Any, dated: datetime | None) -> dict[str, Any]:
    if not (_is_valid(sentence) and sentence.lat and sentence.lon):
        return {FAULT: Reason.NO_POSITION.value}
    if sentence.lat_dir not in ("N", "S") or sentence.lon_dir not in ("E", "W"):
        return {FAULT: Reason.MALFORMED.value}
    return {
        FAULT: 0,
        "clock": sentence.timestamp,
        "time": _nearest(dated, sentence.timestamp) if dated and sentence.timestamp else None,
        "lat": sentence.latitude,
        "lon": sentence.longitude,
        "speed": getattr(sentence, "spd_over_grnd", None),
        "heading": getattr(sentence, "true_course", None),
    }


def _nearest(dated: datetime, clock: time) -> float:
    """The time of day on the date nearest to `dated`: a fix after midnight may be logged before the new date is."""
    seconds = datetime.combine(dated.date(), clock).timestamp()
    return seconds + DAY_S * round((dated.timestamp() - seconds) / DAY_S)
