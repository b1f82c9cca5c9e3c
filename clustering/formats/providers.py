"""The tables that data providers publish: how to know each, and what its columns mean.

To add one, add a row. Names are in their plain form: lower case, letters and digits only. A role that a row
leaves out is found by the usual column names; one that it sets to "" stays unfilled.
"""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from functools import partial

from clustering.formats.options import AltitudeUnit, CoordinateUnit, DayOrder, Role, SpeedUnit


@dataclass(frozen=True)
class Layout:
    name: str
    # Space-separated columns that must all be there; of "a|b", either will do.
    signature: str = ""
    # Space-separated columns for each role, the best first.
    columns: Mapping[Role, str] = field(default_factory=dict)
    altitude_unit: AltitudeUnit = "m"
    speed_unit: SpeedUnit = "m/s"
    missing: Mapping[Role, tuple[float, ...]] = field(default_factory=dict)
    day_order: DayOrder | None = None
    # The zone of times that name none, unless the user gives one.
    timezone: str | None = None
    # What to add to a negative heading or speed to get its true value.
    heading_wrap: float = 360
    speed_wrap: float = 0
    longitudes_to_360: bool = False
    # What its coordinates are in, where they are too large for degrees.
    large_coordinates: CoordinateUnit | None = None
    # A column that says how long after the row's time its position was taken, and the seconds in its unit.
    delay: tuple[str, float] | None = None
    # The rows are snapshots, each with the latest position that had been heard. Its time is taken to the second.
    snapshots: bool = False
    # A file is one flight, whose id may be missing from its first rows.
    one_flight: bool = False
    # The time between the vertices of a line that has only a start time.
    vertex_seconds: float | None = None
    # For a file with no header, whose columns are the signature's: a pattern for a row joined by commas.
    row_pattern: str | None = None

    def fits(self, names: Set[str]) -> bool:
        return not any(names.isdisjoint(either.split("|")) for either in self.signature.split())


# ITU-R M.1371 gives each field a value for "not available". Speeds are sent in tenths, and some decoders leave them so.
AIS_MISSING: Mapping[Role, tuple[float, ...]] = {
    "lat": (91,),
    "lon": (181,),
    "speed": (102.3, 1023),
    "heading": (360, 511),
}
_AIS: Mapping[Role, str] = {"id": "mmsi", "speed": "sog", "heading": "cog heading", "trip": ""}
# Flightradar24 writes an altitude of 0 on the ground, however high the airport.
_ON_THE_GROUND: Mapping[Role, tuple[float, ...]] = {"altitude": (0,)}
_in_feet_and_knots = partial(Layout, altitude_unit="ft", speed_unit="kt")
_ais = partial(Layout, speed_unit="kt", missing=AIS_MISSING)

LAYOUTS = (
    Layout(
        "OpenSky state vectors",
        "icao24 velocity baroaltitude",
        {
            "id": "icao24",
            "time": "lastposupdate timeposition time",
            "altitude": "baroaltitude geoaltitude",
            "speed": "velocity",
        },
        snapshots=True,
    ),
    Layout(
        "OpenSky track", "icao24 time baroaltitude truetrack", {"id": "icao24", "altitude": "baroaltitude"}
    ),
    _in_feet_and_knots(
        "traffic",
        "icao24 timestamp latitude longitude altitude",
        {"id": "icao24", "time": "timestamp", "altitude": "altitude", "heading": "track heading"},
    ),
    _in_feet_and_knots(
        "traffic, by flight",
        "flightid timestamp latitude longitude altitude groundspeed verticalrate",
        {"id": "flightid", "time": "timestamp", "altitude": "altitude", "heading": "track heading"},
    ),
    _in_feet_and_knots(
        "readsb aircraft",
        "hex altbaro gs",
        {"id": "hex", "time": "now", "altitude": "altbaro altgeom", "heading": "track trueheading"},
        delay=("seenpos", -1),
        snapshots=True,
    ),
    _in_feet_and_knots(
        "Flightradar24",
        "timestamp utc|callsign position altitude speed direction",
        {"id": "callsign", "time": "timestamp", "heading": "direction"},
        missing=_ON_THE_GROUND,
        one_flight=True,
    ),
    _in_feet_and_knots(
        "Flightradar24 granular",
        "hex callsign latitude longitude altitude speed track vspeed",
        {"id": "hex", "time": "networktime", "heading": "track"},
        missing=_ON_THE_GROUND,
    ),
    _in_feet_and_knots(
        "Flightradar24 receivers",
        "networktime receivertime latitude|lat longitude|lon",
        {"time": "networktime"},
        missing=_ON_THE_GROUND,
    ),
    _in_feet_and_knots(
        "Flightradar24 API",
        "timestamp lat lon alt gspeed vspeed",
        {"id": "fr24id callsign", "speed": "gspeed", "heading": "track"},
        missing=_ON_THE_GROUND,
    ),
    _in_feet_and_knots(
        "BaseStation",
        "messagetype transmissiontype session aircraft hexident flight date time datelogged timelogged callsign"
        " altitude groundspeed track latitude longitude verticalrate squawk alert emergency spi onground",
        {"id": "hexident", "date": "date", "time": "time", "heading": "track"},
        row_pattern=r"MSG,\d,\d*,\d*,~?[0-9A-Fa-f]{6},.*",
    ),
    _in_feet_and_knots("ForeFlight", "timestamp latitude longitude altitude course speed bank pitch"),
    Layout(
        "VariFlight",
        "anum|fnum height speed angle",
        {"id": "fnum", "time": "time utctime", "altitude": "height", "heading": "angle"},
        speed_unit="km/h",
    ),
    Layout(
        "VariFlight (Chinese)",
        "航班号|飞机编号 经度 纬度 高度 水平速度",
        {"id": "航班号 飞机编号", "speed": "水平速度"},
        speed_unit="km/h",
        timezone="Asia/Shanghai",
    ),
    _ais(
        "MarineCadastre AIS",
        "mmsi basedatetime sog cog",
        {**_AIS, "time": "basedatetime"},
        timezone="UTC",
        # Some years hold tenths as signed numbers of 12 bits (course) and 10 bits (speed).
        missing={**AIS_MISSING, "heading": (360, 511, -49.6), "speed": (102.3, 1023, -0.1)},
        heading_wrap=409.6,
        speed_wrap=102.4,
    ),
    _ais(
        "Danish AIS",
        "timestamp typeofmobile mmsi sog cog",
        {**_AIS, "time": "timestamp"},
        day_order="day-first",
        timezone="UTC",
    ),
    _ais("AIS", "mmsi sog", _AIS),
    _ais("AIS, spelled out", "mmsi speedoverground", {**_AIS, "heading": "courseoverground trueheading"}),
    _ais("AIS, decoded", "mmsi speed", {"id": "mmsi", "trip": "", "heading": "course cog heading"}),
    Layout(
        "Movebank",
        "timestamp locationlong locationlat",
        {
            "id": "individuallocalidentifier individualid taglocalidentifier tagid",
            "time": "timestamp",
            "altitude": "heightabovemsl heightaboveellipsoid heightraw",
            "speed": "groundspeed",
        },
        timezone="UTC",
    ),
    Layout(
        "Google Timeline",
        "starttime endtime point",
        {"id": "", "trip": "", "time": "time starttime", "lat": "", "lon": "", "position": "point"},
        delay=("durationminutesoffsetfromstarttime", 60),
    ),
    Layout("Garmin records", "timestamp positionlat positionlong", large_coordinates="semicircles"),
    Layout(
        "Porto taxis",
        "tripid taxiid timestamp polyline",
        {"id": "tripid", "trip": "", "time": "timestamp"},
        vertex_seconds=15,
    ),
    Layout(
        "IBTrACS",
        "sid isotime lat lon",
        {"id": "sid", "time": "isotime", "speed": "stormspeed stormspd", "heading": "stormdir"},
        speed_unit="kt",
        longitudes_to_360=True,
        timezone="UTC",
    ),
    Layout(
        "T-Drive",
        "taxi datetime longitude latitude",
        {"id": "taxi"},
        row_pattern=r"\d+,\d{4}\D\d\d\D\d\d\D\d\d:\d\d:\d\d,1[01]\d[.,]\d+,[34]\d[.,]\d+,?",
        timezone="Asia/Shanghai",
    ),
)
UNKNOWN = Layout("")


# Columns in which a provider marks bad fixes, in any table, and the values that do. The first pattern that fits
# any column wins: Movebank's "visible" already sums up its outlier marks and their exceptions.
_NO, _YES = ("false", "f", "0", "0.0", "no", "n"), ("true", "t", "1", "1.0", "yes", "y")
_NO_FIX = ("v", "void", "invalid", "nofix", "no fix", "no_fix", "no sats")
FLAGS = {
    "visible": _NO,
    "(is|fix|gps|gpsfix|position|location)?valid(fix|ity)?": (*_NO, *_NO_FIX),
    "(manually|algorithm|import)markedoutlier|(is)?(invalid|outlier)": _YES,
    "(gps)?fix(quality|type)": ("0", *_NO_FIX),
    "(gps|fix|gpsfix)status|(gps)?fix": _NO_FIX,
}
# JSON lists whose entries are bare lists, by the key that they are under and one beside it.
UNNAMED_FIELDS = {
    (
        "states",
        "time",
    ): "icao24 callsign origin_country time_position last_contact longitude latitude baro_altitude"
    " on_ground velocity true_track vertical_rate sensors geo_altitude squawk spi position_source category",
    ("path", "icao24"): "time latitude longitude baro_altitude true_track on_ground",
}
