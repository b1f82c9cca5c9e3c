"""The zone and the unit that a time column's name states."""

import re

from clustering.formats.options import TimeUnit
from clustering.formats.parsing.times import ZONE_HOURS
from clustering.formats.schema.column_names import split_brackets, words_of
from clustering.time_zones import fixed_offset, time_zones, zone_named

_UNITS: dict[TimeUnit, str] = {
    "s": "s sec secs second seconds",
    "ms": "ms msec msecs millis millisecond milliseconds",
    "us": "us μs usec micros microsecond microseconds",
    "ns": "ns nsec nanos nanosecond nanoseconds",
    "min": "min mins minute minutes",
    "h": "h hr hrs hour hours",
}
_UNIT_OF = {spelling: unit for unit, spellings in _UNITS.items() for spelling in spellings.split()}
_OFFSET = re.compile(r"(?i)(?:utc|gmt|[(\[])\s*([-+−]\s*\d\d?(?::?\d\d|\.\d+)?)(?!\d)")
# In lower case these are more often words: time_est is an estimate.
_ALSO_WORDS = ("est", "west", "wet")


def named_unit(column: str) -> TimeUnit | None:
    if "hh" in column.casefold():
        # A pattern such as hhmmss.s.
        return None
    name, brackets = split_brackets(column)
    words = words_of(brackets) or words_of(name)[1:]
    units = {_UNIT_OF[word] for word in words if word in _UNIT_OF}
    return units.pop() if len(units) == 1 else None


def named_zone(column: str) -> tuple[str, float | None] | None:
    """The zone's name, and its seconds ahead of UTC unless it is a place with rules of its own."""
    # Named zones are tried before offsets, because Etc/GMT+5 means UTC-5.
    place = re.search(r"Etc/GMT[-+]\d+|[A-Z]\w+(/[\w-]+)+", column)
    if place and place[0] in time_zones():
        return place[0], None
    if (offset := _OFFSET.search(column)) and (zone := zone_named(offset[1])):
        return zone, fixed_offset(zone)
    if re.search(r"(?i)^(utc|gmt)|(utc|gmt)$|zulu", column):
        return "UTC", 0
    for word in words_of(column):
        if word in ZONE_HOURS and (word not in _ALSO_WORDS or word.upper() in column):
            return word.upper() if ZONE_HOURS[word] else "UTC", 3600 * ZONE_HOURS[word]
    return None


def names_an_unknown_zone(column: str) -> bool:
    """Whether it has an abbreviation such as CST, which several zones go by."""
    return bool(re.search(r"[(\[]([A-Z]{1,2}[SD]T|MSK|SGT|HKT)[)\]]|(?i:[ _][bci]st$)", column))
