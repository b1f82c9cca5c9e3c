"""One row of each provider's table, in the provider's units, against the same fix in SI."""

from math import nan

import pytest

from clustering.formats.providers import LAYOUTS
from tests.formats.readings import FOOT, KNOT, assert_first_fix, faults, ids, times, valid

NOON = "2021-09-07 12:00:00"
ROWS = {
    "OpenSky state vectors": (
        "time,icao24,lat,lon,velocity,heading,callsign,baroaltitude,geoaltitude\n"
        "1631016000,3944e1,40,116,200,90,AFR1,1000,1050",
        ("3944e1", 1000, 200, 90),
    ),
    "traffic": (
        "timestamp,icao24,latitude,longitude,altitude,groundspeed,track\n1631016000000,3944e1,40,116,1000,200,90",
        ("3944e1", 1000 * FOOT, 200 * KNOT, 90),
    ),
    "traffic, by flight": (
        "flight_id,timestamp,latitude,longitude,altitude,groundspeed,track,vertical_rate\n"
        "F1,2021-09-07T12:00:00,40,116,1000,200,90,0",
        ("F1", 1000 * FOOT, 200 * KNOT, 90),
    ),
    "readsb aircraft": (
        '{"now": 1631016000, "aircraft": [{"hex": "3944e1", "t": "A320", "alt_baro": 1000, "gs": 200,'
        ' "track": 90, "lat": 40, "lon": 116}]}',
        ("3944e1", 1000 * FOOT, 200 * KNOT, 90),
    ),
    "Flightradar24": (
        "Timestamp,UTC,Callsign,Position,Altitude,Speed,Direction\n"
        '1631016000,2021-09-07T12:00:00Z,AFR1,"40,116",1000,200,90',
        ("AFR1", 1000 * FOOT, 200 * KNOT, 90),
    ),
    "Flightradar24 granular": (
        "time,hex,callsign,latitude,longitude,altitude,speed,track,vspeed\n"
        "2021-09-07 12:00:00Z.000,0x3944e1,AFR1,40,116,1000,200,90,0",
        ("0x3944e1", 1000 * FOOT, 200 * KNOT, 90),
    ),
    "Flightradar24 API": (
        '[{"fr24_id": "34242a02", "tracks": [{"timestamp": "2021-09-07T12:00:00Z", "lat": 40, "lon": 116,'
        ' "alt": 1000, "gspeed": 200, "vspeed": 0, "track": 90, "callsign": "AFR1"}]}]',
        ("34242a02", 1000 * FOOT, 200 * KNOT, 90),
    ),
    "VariFlight": (
        "Time,UTC TIME,Anum,Fnum,Height,Speed,Angle,Longitude,Latitude\n"
        "1631016000,2021-09-07 12:00:00,B1,CZ1,1000,360,360,116,40",
        ("CZ1", 1000, 100, 0),
    ),
    "VariFlight (Chinese)": (
        "航班号,经度,纬度,高度,水平速度,航向,时间\nCZ1,116,40,1000,360,90,2021-09-07 20:00:00",
        ("CZ1", 1000, 100, 90),
    ),
    "MarineCadastre AIS": (
        "MMSI,BaseDateTime,LAT,LON,SOG,COG,Heading\n367000140,2021-09-07T12:00:00,40,116,10,-60.6,511",
        ("367000140", nan, 10 * KNOT, 349),
    ),
    "Danish AIS": (
        "# Timestamp,Type of mobile,MMSI,Latitude,Longitude,SOG,COG,Heading,ETA\n"
        "07/09/2021 12:00:00,Class A,219000734,40,116,10,90,91,08/09/2021 02:00:00",
        ("219000734", nan, 10 * KNOT, 90),
    ),
    "AIS": ("mmsi,ts,lat,lon,sog,cog,heading\n1,1631016000,40,116,10,360,91", ("1", nan, 10 * KNOT, 91)),
    "AIS, spelled out": (
        '{"mmsi": 1, "msgtime": "2021-09-07T12:00:00Z", "latitude": 40, "longitude": 116,'
        ' "speedOverGround": 10, "courseOverGround": 360, "trueHeading": 91}',
        ("1", nan, 10 * KNOT, 91),
    ),
    "Movebank": (
        "event-id,timestamp,location-long,location-lat,ground-speed,heading,height-above-ellipsoid,"
        "tag-local-identifier,individual-local-identifier\n9,2021-09-07 12:00:00.000,116,40,7,90,25,1072,F1",
        ("F1", 25, 7, 90),
    ),
    "Porto taxis": ('TRIP_ID,TAXI_ID,TIMESTAMP,POLYLINE\nT1,20,1631016000,"[[116,40],[116.1,40]]"', ("T1",)),
    "IBTrACS": (
        "SID,NAME,ISO_TIME,LAT,LON,WMO_WIND,STORM_SPEED,STORM_DIR\n"
        " , , ,degrees_north,degrees_east,kts,kts,degrees\nN1,CONSON,2021-09-07 12:00:00,40,116,65,10,90",
        ("N1", nan, 10 * KNOT, 90),
    ),
    "OpenSky track": (
        '{"icao24": "3944e1", "startTime": 1, "path": [[1631016000, 40, 116, 1000, 90, false]]}',
        ("3944e1", 1000, nan, 90),
    ),
    "Flightradar24 receivers": (
        "network_time,receiver_time,hex,lat,lon,altitude\n1631016000,1631015000,3944e1,40,116,1000",
        ("3944e1", 1000 * FOOT),
    ),
    "BaseStation": (
        "MSG,3,1,1,3944E1,1,2021/09/07,12:00:00.000,2021/09/07,12:00:09.000,,1000,,,40,116,,,0,0,0,0",
        ("3944E1", 1000 * FOOT),
    ),
    "ForeFlight": (
        "Pilot,Start Latitude,Start Longitude,End Latitude,End Longitude,Start Time,End Time,Distance,Duration\n"
        "A,1,2,3,4,5,6,7,8\nTimestamp,Latitude,Longitude,Altitude,Course,Speed,Bank,Pitch\n"
        "1631016000,40,116,1000,90,200,0,0",
        ("upload", 1000 * FOOT, 200 * KNOT, 90),
    ),
    "AIS, decoded": ("mmsi,time,lat,lon,speed,course\n1,1631016000,40,116,10,90", ("1", nan, 10 * KNOT, 90)),
    "Google Timeline": (
        '[{"startTime": "2021-09-07T11:55:00Z", "endTime": "2021-09-07T13:55:00Z",'
        ' "timelinePath": [{"point": "geo:40.0,116.0", "durationMinutesOffsetFromStartTime": "5"}]}]',
        ("upload",),
    ),
    "Garmin records": ("timestamp,position_lat,position_long\n1631016000,477218588,1383933907", ("upload",)),
    "T-Drive": ("17,2021-09-07 20:00:00,116.0,40.0", ("17",)),
}


@pytest.mark.parametrize("name", [layout.name for layout in LAYOUTS])
def test_a_known_layout_is_read_in_its_own_units(read, name):
    content, (object_id, *measured) = ROWS[name]
    reading = read(content)
    assert reading.understood[0].layout == name
    assert_first_fix(reading, object_id, NOON, 40, 116, *measured)


@pytest.mark.parametrize(("column", "value"), [("Callsign", "A"), ("UTC", "2021-09-07T12:00:00Z")])
def test_flightradar24s_export_is_in_feet_and_knots_with_a_column_deleted_too(read, column, value):
    reading = read(
        f'Timestamp,{column},Position,Altitude,Speed,Direction\n1631016000,{value},"40,116",1000,200,90'
    )
    assert reading.positions.samples[["altitude", "speed"]].item() == pytest.approx((1000 * FOOT, 200 * KNOT))


def test_the_field_names_of_openskys_api_are_read_as_its_state_vectors(read):
    reading = read(
        "icao24,time_position,last_contact,longitude,latitude,baro_altitude,velocity,true_track,geo_altitude\n"
        "3944e1,1631016000,1631016009,116,40,,200,90,1050"
    )
    assert_first_fix(reading, "3944e1", NOON, 40, 116, 1050, 200, 90)


def test_the_ais_codes_for_not_available_are_missing_values(read):
    reading = read(
        "MMSI,BaseDateTime,LAT,LON,SOG,COG,Heading\n1,1e9,91,181,0,0,0\n1,1e9,40,5,102.3,360,511\n"
    )
    assert faults(reading) == {2: "no_position"}
    assert_first_fix(reading, "1", "2001-09-09 01:46:40", 40, 5)


def test_porto_vertices_are_fifteen_seconds_apart_and_an_empty_trip_is_counted(read):
    reading = read(ROWS["Porto taxis"][0] + '\nT2,20,1631016000,"[]"')
    assert times(reading) == [NOON, "2021-09-07 12:00:15"]
    assert faults(reading) == {3: "no_position"}


def test_fixes_that_movebank_hides_are_set_aside(read):
    content = "visible,timestamp,location-long,location-lat\ntrue,1e9,1,2\nfalse,1e9,3,4\n"
    assert faults(read(content)) == {3: "flagged"}


def test_ibtracs_longitudes_beyond_180_are_west(read):
    assert valid(read("SID,ISO_TIME,LAT,LON\na,1e9,10,-60\nb,1e9,10,190\n"), "lon") == [-60, -170]


def test_marinecadastre_speeds_over_51_knots_are_written_as_negative(read):
    reading = read("MMSI,BaseDateTime,LAT,LON,SOG,COG\n1,1e9,40,5,-42.4,0\n1,1e9,40,5,-0.1,0\n")
    assert valid(reading, "speed") == pytest.approx([60 * KNOT, nan], nan_ok=True, rel=1e-5)


@pytest.mark.parametrize("name", ["Flightradar24", "Flightradar24 granular"])
def test_flightradar24_has_no_altitude_on_the_ground(read, name):
    assert valid(read(ROWS[name][0].replace(",1000,", ",0,")), "altitude") == pytest.approx(
        [nan], nan_ok=True
    )


def test_a_providers_zone_is_named_and_gives_way_to_the_users(read):
    content = ROWS["T-Drive"][0]
    assert read(content).notes() == ["Times were read in Asia/Shanghai, the zone of T-Drive files."]
    reading = read(content, timezone="Etc/UTC")
    assert (times(reading), reading.notes()) == (["2021-09-07 20:00:00"], [])


@pytest.mark.parametrize(
    "content",
    [
        "time,icao24,lat,lon,velocity,baroaltitude,lastposupdate\n1631016240,a,40,116,200,1000,1631016000.2",
        '{"time": 1631016240, "states": [["a", "AFR1", "France", 1631016000, 1631016239, 116, 40, 1000, false, 200]]}',
        '{"now": 1631016030.5, "aircraft": [{"hex": "a", "alt_baro": 1, "gs": 2,'
        ' "lat": 40, "lon": 116, "seen_pos": 30.4}]}',
    ],
    ids=["OpenSky's archive", "OpenSky's API", "readsb"],
)
def test_a_position_in_a_snapshot_has_the_time_when_it_was_heard(read, content):
    reading = read(content)
    assert (times(reading), valid(reading, "lat"), valid(reading, "lon")) == ([NOON], [40], [116])


def test_a_flightradar24_export_whose_callsign_starts_late_is_one_whole_flight(read):
    header, row = ROWS["Flightradar24"][0].split("\n")
    assert ids(read("\n".join([header, row.replace("AFR1", ""), row]))) == ["AFR1"] * 2
