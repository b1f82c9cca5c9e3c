"""AIS receiver logs: !AIVDM sentences, with times from tag blocks, $PGHP lines, or before or after each."""

import re
from collections.abc import Iterator
from functools import reduce
from operator import xor
from typing import Any, NamedTuple

import pyais
from pyais.exceptions import AISBaseException

from clustering.formats.providers import AIS_MISSING
from clustering.formats.table import FAULT, LINE, Source, Table, fixed_table
from clustering.tracks.reasons import Reason

_SENTENCE = re.compile(
    r"(?P<before>.*?)(?P<whole>!(?P<checked>\w\wVD[MO],(?P<count>[1-9]),(?P<index>[1-9]),(?P<group>\d*,\w*),"
    r"(?P<payload>[0-W`-w]*),\d)\*(?P<checksum>[0-9A-Fa-f]{2}))(?P<after>.*)"
)
_GATEHOUSE = re.compile(r"\$PGHP,1," + r"(\d{1,4})," * 7)
_EPOCH = re.compile(r"(?:^|[,;\s]|\bc:)(\d{10}(?:\d{3}|\.\d+)?)(?=$|[,;*\s])")
# A payload's first character is its message type: 1, 2, 3, 18, 19 and 27 are ships' positions, and 9 an aircraft's.
# Each must be long enough to hold its position, speed and course.
_POSITION_LENGTHS = {"1": 23, "2": 23, "3": 23, "9": 22, "B": 23, "C": 23, "K": 16}
_PARTICULARS = ("5", "H")
# Types 9 and 27 give whole knots, and have their own codes for none.
_NO_SPEED = {9: 1023, 27: 63}
_NO_ALTITUDE = 4095


class _Message(NamedTuple):
    lines: list[int]
    payload: str = ""
    sentences: tuple[str, ...] = ()
    time: str | None = None
    fault: Reason = Reason.KEPT


def read(source: Source) -> Iterator[Table]:
    ships: dict[int, dict[str, Any]] = {}
    for message in _messages(source):
        if message.payload.startswith(_PARTICULARS) and (decoded := _decoded(message)):
            ship_type = int(getattr(decoded, "ship_type", None) or 0)
            found = {"name": getattr(decoded, "shipname", None), "ship type": ship_type}
            ships.setdefault(decoded.mmsi, {}).update({name: value for name, value in found.items() if value})

    def rows() -> Iterator[dict[str, Any]]:
        for message in _messages(source):
            fault, shortest = message.fault, _POSITION_LENGTHS.get(message.payload[:1])
            if shortest and len(message.payload) >= shortest and (fix := _decoded(message)):
                yield (
                    _position(fix) | ships.get(fix.mmsi, {}) | {LINE: message.lines[0], "time": message.time}
                )
                yield from ({LINE: line, FAULT: Reason.NOT_A_POSITION.value} for line in message.lines[1:])
                continue
            fault = fault or (Reason.MALFORMED if shortest or not message.payload else Reason.NOT_A_POSITION)
            yield from ({LINE: line, FAULT: fault.value} for line in message.lines)

    names = ["id", "time", "lat", "lon", "altitude", "speed", "heading", "name", "ship type"]
    yield fixed_table("AIS NMEA", names, rows, speed_unit="kt", missing=AIS_MISSING)


def _decoded(message: _Message) -> Any:
    try:
        return pyais.decode(*message.sentences)
    except (AISBaseException, ValueError):
        return None


def _position(fix: Any) -> dict[str, Any]:
    unknown_speed = fix.speed == _NO_SPEED.get(fix.msg_type)
    return {
        "id": fix.mmsi,
        "lat": fix.lat,
        "lon": fix.lon,
        "altitude": fix.alt if getattr(fix, "alt", _NO_ALTITUDE) != _NO_ALTITUDE else None,
        "speed": None if unknown_speed else fix.speed,
        "heading": fix.course if fix.course < 360 else getattr(fix, "heading", None),
    }


def _messages(source: Source) -> Iterator[_Message]:
    """Whole messages, and the lines that belong to none."""
    unfinished: dict[str, _Message] = {}
    announced = None
    for number, line in source.log_lines():
        if not (sentence := _SENTENCE.match(line)):
            if stamp := _GATEHOUSE.search(line):
                announced = "{}-{:0>2}-{:0>2}T{:0>2}:{:0>2}:{:0>2}.{:0>3}Z".format(*stamp.groups())
            yield _Message([number], fault=Reason.MALFORMED if "VDM" in line else Reason.NOT_A_POSITION)
            continue
        time, announced = _time(sentence["before"], sentence["after"]) or announced, None
        if reduce(xor, sentence["checked"].encode()) != int(sentence["checksum"], 16):
            yield _Message([number], fault=Reason.MALFORMED)
            continue
        index, count = int(sentence["index"]), int(sentence["count"])
        so_far = unfinished.pop(sentence["group"], _Message([])) if count > 1 else _Message([])
        if len(so_far.lines) != index - 1:
            yield _Message(so_far.lines + [number] * (index > 1), fault=Reason.MALFORMED)
            if index > 1:
                continue
            so_far = _Message([])
        payload, sentences = so_far.payload + sentence["payload"], (*so_far.sentences, sentence["whole"])
        message = _Message([*so_far.lines, number], payload, sentences, so_far.time or time)
        if index < count:
            unfinished[sentence["group"]] = message
        else:
            yield message
    yield from (_Message(message.lines, fault=Reason.MALFORMED) for message in unfinished.values())


def _time(before: str, after: str) -> str | None:
    if epoch := _EPOCH.search(before) or _EPOCH.search(after):
        return epoch[1]
    written = re.search(
        r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[T ]\d\d?:\d\d[\d:.]*(Z|[-+]\d\d:?\d\d)?", f"{before} {after}"
    )
    return written[0] if written else None
