"""Normalises a column's name (case and punctuation), and splits off the unit that it states."""

import re
import unicodedata
from functools import lru_cache
from itertools import product

_METRES, _FEET = "m meters metres meter metre", "ft feet foot"
_KILOMETRES = "km kms kilometers kilometres kilometer kilometre"
_KNOTS = "kt kts kn knot knots"
_SECOND, _HOUR = "s sec second", "h hr hour"


def _rates(lengths: str, times: str) -> str:
    """Spellings of a speed unit, such as "km/h", "km per h" and "km h-1", with the punctuation removed."""
    pairs = product(lengths.split(), times.split())
    return " ".join(f"{length}{time} {length}per{time} {length}{time}1" for length, time in pairs)


_UNITS = {
    "m": f"{_METRES} masl mamsl 米 м",
    "ft": _FEET,
    "km": _KILOMETRES,
    "FL": "fl",
    "m/s": f"{_rates(_METRES, _SECOND)} mps 米秒 мс",
    "km/h": f"{_rates(_KILOMETRES, _HOUR)} kph kmph kmu kmt 公里小时 千米小时 кмч",
    "kt": f"{_KNOTS} knoten noeuds nudos 节 {_rates('nm nmi', _HOUR)}",
    "mph": f"{_rates('mi mile miles', _HOUR)} mph",
    "ft/s": f"{_rates(_FEET, _SECOND)} fps",
    "cm/s": _rates("cm", _SECOND),
    "0.1kt": " ".join(
        map("".join, product(("01", "110", "tenths", "tenthsof", "tenthsofa"), _KNOTS.split()))
    ),
    "deg": "deg degree degrees degreesnorth degreeseast s sec seconds",
    "E7": "e7",
    "E6": "e6 microdegrees",
    "semicircles": "semicircle semicircles",
    "ddmm.mm": "ddmm dddmm ddmmmm dddmmmm ddmmmmmm dddmmmmmm",
    "radians": "rad radians",
}
UNIT_SPELLINGS = {spelling: unit for unit, spellings in _UNITS.items() for spelling in spellings.split()}
_DATUMS = {"msl", "amsl", "asl", "agl", "hae", "wgs84"}
# Words in brackets that say what was measured or how, and not in which unit.
_QUALIFIER_WORDS = (
    "in above over mean sea level ground ellipsoid geoid gps gnss baro barometric pressure geometric "
    "sog true horizontal 2d 3d raw smoothed corrected calculated estimated reported average avg"
)
_QUALIFIERS = {*_DATUMS, *_QUALIFIER_WORDS.split()}

# JSON records wrap a position's own fields in objects with these names, which add nothing to a field's.
_WRAPPERS = re.compile(
    r"(?i)^((vehicle(?=\.\w+\.|\.timestamp)|trip(?=\.trip)|message|metadata|\w*positionreport|properties|payload|coords)\.)+"
)


def words_of(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    return re.findall(r"[^\W_]+", spaced.casefold())


def split_brackets(column: str) -> tuple[str, str]:
    """What comes before a name's first bracket, and the rest."""
    name, *rest = re.split(r"(?<=\S)\s*(?=[(\[])", unicodedata.normalize("NFKC", column), maxsplit=1)
    return name, "".join(rest)


@lru_cache(4096)
def name_and_unit(column: str) -> tuple[str, str | None]:
    """("groundspeed", "km/h") for "Ground Speed (km/h)", "ground_speed_kmh" or "groundSpeedKmh".

    A bracketed unit that is not known is given as it is written.
    """
    name, brackets = split_brackets(_WRAPPERS.sub("", column))
    words = words_of(name)
    if spelling := "".join(word for word in words_of(brackets) if word not in _QUALIFIERS):
        return "".join(words), UNIT_SPELLINGS.get(spelling, brackets)
    bare = words[:-1] if words and words[-1] in _DATUMS else words
    for cut in range(max(1, len(bare) - 3), len(bare)):
        if unit := UNIT_SPELLINGS.get("".join(bare[cut:])):
            return "".join(bare[:cut]).removesuffix("in" if bare[cut - 1] == "in" else ""), unit
    return "".join(words), None


def plain(column: str) -> str:
    return name_and_unit(column)[0]
