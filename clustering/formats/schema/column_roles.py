"""Deciding, from their names, which columns hold the id, time, position and measurements."""

import re
from collections.abc import Sequence

import polars as pl

from clustering.errors import InputError
from clustering.formats.options import NO_COLUMN, ROLES, QuestionError, ReadOptions, Role
from clustering.formats.providers import LAYOUTS, UNKNOWN, Layout
from clustering.formats.schema.agreement import agreeing_column
from clustering.formats.schema.column_names import plain
from clustering.formats.table import visible_columns

_OBJECTS = (
    "vehicle vessel ship boat aircraft plane individual animal bird taxi cab bus car truck object "
    "user person driver storm drone buoy float ring"
)
_DEVICES = "device tag collar tracker unit sensor platform asset entity agent"
_TRIPS = "trip track trajectory traj flight voyage journey ride trace activity"


def _id_names(nouns: str) -> str:
    return " ".join(f"{noun}(id|no|number) id{noun}" for noun in nouns.split())


_TRIP_NAMES = f"{_id_names(_TRIPS)} trip trajectory traj voyage journey tid"
LAT_FIRST, LON_FIRST = ".*lat(itude)?(lon|lng|long|longitude)", ".*(lon|lng|long|longitude)lat(itude)?"
# Patterns for normalised names, best rank first. The best rank with a match wins; two matches in it are a tie.
_RANKS: dict[Role, tuple[str, ...]] = {
    "id": (
        "(source)?mmsi ssvid icao24 icao(address|hex) individuallocalidentifier",
        f"{_id_names(_OBJECTS)} icao hex hexident deploy(ment)?id",
        f"{_OBJECTS} {_id_names(_DEVICES)} imei uid ptt",
        f"{_TRIP_NAMES} ectrlid",
        "id",
        "callsign flight registration tailnumber imo tag device ident identifier track",
        " ".join(f"{noun}name" for noun in f"{_OBJECTS} {_DEVICES}".split()),
        "name trackname",
    ),
    "trip": (_TRIP_NAMES,),
    "time": (
        "timestamp datetime basedatetime isotime",
        "time",
        "(utc|gmt)(time|timestamp|datetime)? (time|timestamp|datetime)(utc|gmt) t ts epoch unixtime 时间",
        "zeit uhrzeit zeitstempel heure hora tijd horodatage fechahora (recorded|observed|measured)at",
        ".*(timestamp|datetime).* basedateti (gps|fix|position|local|event|record|acquisition|obs|utc)time.*",
        ".+time time(?!zone).+ createdat when dt",
    ),
    "date": ("date", "datum fecha data 日期 (utc|gmt|gps|fix|local)date date(utc|gmt)"),
    "lat": (
        "lat latitude",
        "(location|position|gps|decimal|geo|coord|coords)lat(itude)? lat(itude)?(dd|wgs84|decimal|n)",
        "breite breitengrad latitud latitudine lattitude 纬度 широта",
        "lat(itude)?1",
        ".*latitude.* .*(?<![fp])lat",
        "y northing utmnorthing utmy ycoord pointy",
    ),
    "lon": (
        "lon lng long longitude",
        "(location|position|gps|decimal|geo|coord|coords)(lon|lng|long|longitude)"
        " (lon|long|longitude)(dd|wgs84|decimal|e)",
        "länge längengrad laenge longitud longitudine longtitude 经度 долгота",
        "(lon|lng|long|longitude)1",
        ".*longitude.* .*(lon|lng)",
        "x easting utmeasting utmx xcoord pointx",
    ),
    "position": (
        f"position polyline {LAT_FIRST} {LON_FIRST}",
        "geometry geom wkt thegeom",
        "coordinates location point",
        "(location|position|geometry|geo|loc|point)coordinates",
    ),
    "altitude": (
        "altitude alt",
        "elevation ele elev height 高度 höhe",
        "(baro|geo|gps)alt(itude)? alt(baro|gps)? z",
    ),
    "speed": (
        "speed",
        "groundspeed sog speedoverground",
        "velocity gs spd gndspd gpsspeed 速度 geschwindigkeit",
    ),
    "heading": (
        "cog course courseoverground",
        "heading",
        "bearing compassheading trueheading truetrack hdg azimuth 航向",
        "track",
    ),
}
_PATTERNS = {role: [re.compile("|".join(rank.split())) for rank in ranks] for role, ranks in _RANKS.items()}

_COORDINATES: tuple[Role, ...] = ("lat", "lon", "position")
_NOUNS: dict[Role, str] = {"id": "object's id", "lat": "latitude", "lon": "longitude"}


def candidates(role: Role, columns: Sequence[str]) -> list[str]:
    """The columns whose names suit the role best."""
    if role in ("lat", "lon"):
        columns = [
            column for column in columns if not re.fullmatch(f"{LAT_FIRST}|{LON_FIRST}", plain(column))
        ]
    for pattern in _PATTERNS[role]:
        if found := [column for column in columns if pattern.fullmatch(plain(column))]:
            return found
    return []


def is_sure_id(column: str) -> bool:
    """Whether it is named after a worldwide register of objects."""
    return bool(_PATTERNS["id"][0].fullmatch(plain(column)))


def is_device_id(column: str) -> bool:
    return any(device in plain(column) for device in _DEVICES.split())


def is_plainly_time(column: str) -> bool:
    """Whether the whole name is a word for a position's time, where "start_time" only contains one."""
    return any(
        pattern.fullmatch(plain(column)) for pattern in _PATTERNS["time"] if "." not in pattern.pattern
    )


def find_column(wanted: str, columns: Sequence[str]) -> str | None:
    """The column of that name, or failing that the one whose name differs only in case and punctuation."""
    return wanted if wanted in columns else next((c for c in columns if plain(c) == plain(wanted)), None)


def names_a_position(cells: Sequence[str], options: ReadOptions) -> bool:
    """Whether a row could be the header."""

    def holding(role: Role) -> set[str | None]:
        chosen = options.column(role)
        return {find_column(chosen, cells)} - {None} if chosen else set(candidates(role, cells))

    lat, lon = holding("lat"), holding("lon")
    return bool(lat and lon and lat != lon) or bool(holding("position") and sum(map(bool, cells)) > 1)


def recognise(columns: Sequence[str]) -> Layout:
    names = set(map(plain, columns))
    return next((layout for layout in LAYOUTS if layout.fits(names)), UNKNOWN)


def assign_roles(
    rows: pl.DataFrame, unfit: dict[Role, set[str]], layout: Layout, options: ReadOptions, file: str
) -> dict[Role, list[str]]:
    """Each role's columns; later ones fill the blanks of the first.

    The user's choice beats the layout's, which beats the names, which skip a role's `unfit` columns.
    """
    if not (columns := visible_columns(rows)):
        raise InputError(f"{file} has no named columns.")
    roles: dict[Role, list[str]] = {}
    by_plain_name = {plain(column): column for column in reversed(columns)}
    for role in ROLES:
        if not (chosen := options.column(role)):
            continue
        if found := find_column(chosen, columns):
            roles[role] = [found]
        elif chosen == NO_COLUMN:
            roles[role] = []
        else:
            raise QuestionError(f"{file} has no column {chosen!r}.", f"{role}_column", columns)
    if roles.get("position"):
        roles |= {"lat": [], "lon": []}

    # The position first: a file that has none is no track file, and needs no other questions.
    open_roles = dict.fromkeys(role for role in (*_COORDINATES, *layout.columns, *ROLES) if role not in roles)
    for role in open_roles:
        taken = {column for found in roles.values() for column in found}
        listed = [
            by_plain_name[name] for name in layout.columns.get(role, "").split() if name in by_plain_name
        ]
        if listed or layout.columns.get(role) == "" or (role == "position" and roles["lat"] and roles["lon"]):
            roles[role] = [column for column in listed if column not in taken]
            continue
        roles[role] = candidates(
            role, [c for c in columns if c not in taken and c not in unfit.get(role, ())]
        )
        if role == "position" and not roles[role]:
            break
        if len(roles[role]) > 1 and (best := agreeing_column(role, rows.select(roles[role]))):
            roles[role] = [best]
        if len(roles[role]) > 1:
            question = f"In {file}, more than one column could hold the {_NOUNS.get(role, role)}."
            raise QuestionError(question, f"{role}_column", roles[role])

    if not roles.get("position"):
        for role in ("lat", "lon"):
            if not roles[role]:
                question = f"No column of {file} is named like a {_NOUNS[role]}."
                raise QuestionError(question, f"{role}_column", columns)
    return {role: roles[role] for role in ROLES if roles[role]}
