"""Other ways to write the same fix."""

import json
from math import nan

import pytest
from pyais import encode_dict

from clustering.formats.options import QuestionError
from clustering.time_zones import zone_named
from tests.formats.readings import FOOT, KNOT, assert_first_fix, faults, ids, labels, times, valid

NOON = "2021-09-07 12:00:00"


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("date", "12:00:00 07-Sep-2021", {}),
        ("date,time", "210907,120000", {"day_order": "year-first"}),
        ("date,time", "2021250,12:00", {}),
        ("Lcl Date,Lcl Time", "2021-09-07,12:00:00", {}),
        ("date,time,UTCOfst", "2021-09-07,06:00:00,-06:00", {"timezone": "Asia/Tokyo"}),
        ("time,utc_offset", "2021-09-07 17:30,5.5", {}),
        ("time,timezone", "2021-09-07 14:00,Europe/Paris", {}),
        ("time", "2021-09-07 06:00", {"timezone": "UTC-6"}),
        ("time", "2021-09-07 06:00", {"timezone": "denver"}),
        ("time", "12h00 le 07|09|2021", {"time_format": "%Hh%M le %d|%m|%Y"}),
        ("time", "07092021 140000.0+0200", {"time_format": "%d%m%Y %H%M%S.%f%z", "timezone": "Asia/Tokyo"}),
        ("UTC_datetime,UTC_date,UTC_time", f"{NOON},2021-09-07,12:00:00", {}),
        ("datetime(local),datetime(utc)", f"2021-09-07 14:00:00,{NOON}", {}),
    ],
)
def test_a_time_is_read_however_it_is_written(read, header, cells, options):
    assert times(read(f"id,{header},lat,lon\na,{cells},1,2\n", **options)) == [NOON]


@pytest.mark.parametrize(
    ("header", "cells", "options", "option"),
    [
        ("gps_time,fix_time,lat,lon", f"{NOON},2021-09-07 12:07:00,1,2", {}, "time_column"),
        ("time,tz_offset,lat,lon", f"{NOON},-120,1,2", {}, "timezone"),
        ("time,lat,lon", f"{NOON},1,2", {"time_format": "%H %Q"}, "time_format"),
        ("time,lat,lon", f"{NOON},4812.5,1130.0", {}, "coordinate_unit"),
        ("time,lat,lon", f"{NOON},482000000,113000000", {}, "coordinate_unit"),
        ("time,lat,lon", f"{NOON},5340000,671000", {}, "crs"),
    ],
)
def test_what_stays_open_is_asked_with_the_option_that_settles_it(read, header, cells, options, option):
    with pytest.raises(QuestionError) as asked:
        read(f"id,{header}\na,{cells}\nb,{cells}\n", **options)
    assert asked.value.option == option


@pytest.mark.parametrize(
    ("text", "zone"),
    [
        ("new york", "America/New_York"),
        ("GMT+5:30", "UTC+05:30"),
        ("Etc/GMT+5", "Etc/GMT+5"),
        ("utc", "UTC"),
        ("UTC+40", None),
    ],
)
def test_a_zone_goes_by_its_city_or_its_offset(text, zone):
    assert zone_named(text) == zone


@pytest.mark.parametrize(
    ("fields", "options"),
    [
        ({"latitudeE7": 482500000, "longitudeE7": -115000000}, {}),
        ({"lat": 575644922, "lon": -137200344}, {"coordinate_unit": "semicircles"}),
        ({"lat": 4815, "lon": -1130}, {"coordinate_unit": "ddmm.mm"}),
        ({"latlng": "48.25,-11.5"}, {}),
        ({"lat_long": [48.25, -11.5]}, {}),
        ({"lon_lat": "-11.5,48.25"}, {}),
        ({"Lat1(N)": 48.25, "Long1(E)": -11.5, "Lat2(N)": 50, "Long2(E)": 16}, {}),
        (
            {
                "Message": {"Latitude": 48.25, "Longitude": -11.5},
                "MetaData": {"latitude": 48.25, "longitude": -11.5},
            },
            {},
        ),
    ],
)
def test_a_place_is_read_however_it_is_written(read, fields, options):
    assert_first_fix(
        read(json.dumps([{"ssvid": "a", "time": NOON} | fields]), **options), "a", NOON, 48.25, -11.5
    )


@pytest.mark.parametrize(
    "fields",
    [
        {"altitude": "5,000 ft", "speed": "100 kts"},
        {"altitude_m": "FL50", "speed": "185.2 km/h"},
        {"altitude": {"feet": 5000, "meters": 1524}, "speed": {"kmh": 185.2, "kts": 100}},
    ],
)
def test_a_measure_is_read_with_its_unit_or_in_two_that_agree(read, fields):
    reading = read(json.dumps([{"lat": 1, "lon": 2} | fields]))
    assert (*valid(reading, "altitude"), *valid(reading, "speed")) == pytest.approx(
        (5000 * FOOT, 100 * KNOT), rel=1e-4
    )


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [("valid", "true", "false"), ("manually-marked-outlier", "", "TRUE"), ("gps_status", "A", "V")],
)
def test_fixes_that_the_provider_marks_as_bad_are_set_aside_unless_all_are(read, column, good, bad):
    assert faults(read(f"lat,lon,{column}\n1,2,{good}\n1,3,{bad}\n")) == {3: "flagged"}
    assert faults(read(f"lat,lon,{column}\n1,2,{bad}\n1,3,{bad}\n")) == {}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["My Boat", "My\u00a0Boat", "My Boat\u200b"], {"My Boat"}),
        (["Zo\u00e9", "Zoe\u0301"], {"Zo\u00e9"}),
        (["A7", "\uff21\uff17"], {"A7"}),
        (
            ["7.0", "219,000,734", "219.000.735", "219\u00a0000\u00a0736"],
            {"7", "219000734", "219000735", "219000736"},
        ),
    ],
)
def test_an_id_is_the_same_however_a_program_spelled_it(read, written, meant):
    assert set(ids(read("mmsi;lat;lon\n" + "".join(f"{each};1;2\n" for each in written)))) == meant


def test_ids_that_differ_stay_as_they_are_written(read):
    written = ["7", "7.0", "07", "7.10", "150.250", "7E+00", "192.168.100.101", "\u2116 2\u00b2"]
    assert ids(read("mmsi;lat;lon\n" + "".join(f"{each};1;2\n" for each in written))) == written


def test_a_trip_and_an_attribute_are_the_same_in_either_unicode_form(read):
    rows = "a,No\u00ebl,Zo\u00e9 1,1,2\na,Noe\u0308l,Zoe\u0301\u00a01,1,3"
    [label] = set(labels(read(f"mmsi,tour,skipper,lat,lon\n{rows}", trip_column="tour")))
    assert (label.trip, dict(label.attributes)["skipper"]) == ("No\u00ebl", "Zo\u00e9 1")


def test_a_separator_at_the_end_of_each_line_changes_nothing(read):
    [clean], [trailing] = (read(f"id,lat,lon,kind{end}\na,1,2,bus{end}\n").understood for end in ("", ","))
    assert (trailing.attributes, trailing.layout_key) == (["kind"], clean.layout_key)
    assert read("id,lat,lon,\na,1,2,bus\n").understood[0].attributes == ["column 4"]


def test_an_empty_date_column_is_named_as_the_reason_for_no_times(read):
    [note] = read("id,date,time,lat,lon\na,,12:00:00,1,2\na,,12:01:00,1,3\n").notes()
    assert note.startswith("Column 'date' gives no position a time")


@pytest.mark.parametrize("title", ["# exported today", "```json"])
def test_json_lines_are_read_below_a_line_of_text(read, title):
    reading = read(title + '\n{"id": "a", "lat": 1, "lon": 2}' * 2)
    assert (valid(reading, "lon"), faults(reading)) == ([2, 2], {1: "malformed"})


def test_a_moving_feature_is_known_by_its_temporal_geometry(read):
    shape = {"type": "MovingPoint", "coordinates": [[2, 1], [3, 1]], "datetimes": [NOON, NOON]}
    assert valid(read(json.dumps({"temporalGeometry": shape})), "lon") == [2, 3]


@pytest.mark.parametrize(
    ("name", "options"),
    [("sog", {}), ("sog (0.1 kn)", {}), ("SOG (1/10 knot)", {}), ("sog", {"speed_unit": "0.1kt"})],
)
def test_ais_speeds_and_courses_may_be_left_in_tenths(read, name, options):
    # Ten knots to the east, along the equator.
    rows = [f"1,{1631016000 + 60 * i},0.01,{i / 360:.6f},100,{898 + i % 5}" for i in range(30)]
    rows.append(f"1,1631017800,0.01,{30 / 360:.6f},1023,3600")
    reading = read("\n".join([f"mmsi,time,lat,lon,{name},cog", *rows]), **options)
    assert valid(reading, "speed")[-2:] == pytest.approx([10 * KNOT, nan], rel=1e-4, nan_ok=True)
    assert valid(reading, "heading")[-2:] == pytest.approx([90.2, nan], nan_ok=True)


@pytest.mark.parametrize(("talker", "encoding"), [("II", None), ("EC", None), ("BD", "utf-16-le")])
def test_nmea_is_read_from_any_talker_and_a_late_date_is_that_of_the_earlier_fixes(read, talker, encoding):
    lines = [f"${talker}GLL,4815.0,N,01130.0,E,{clock},A" for clock in ("235959", "000001")]
    content = "\n".join([*lines, f"${talker}ZDA,000002,08,09,2021,,"]).encode(encoding or "ascii")
    assert times(read(content, encoding=encoding)) == ["2021-09-07 23:59:59", "2021-09-08 00:00:01"]


def test_a_rescue_aircrafts_ais_report_is_a_position(read):
    [sentence] = encode_dict(
        {"type": 9, "mmsi": 111000001, "alt": 300, "speed": 120, "lat": 55, "lon": 11, "course": 90}
    )
    assert_first_fix(read(sentence), "111000001", None, 55, 11, 300, 120 * KNOT, 90)


@pytest.mark.parametrize(("minute", "objects"), [(2, 1), (40, 2)])
def test_stretches_of_one_name_that_follow_straight_on_are_one_object(read, minute, objects):
    def stretch(first, lon):
        whens = "".join(f"<when>2021-09-07T12:{first + i:02}:00Z</when>" for i in range(2))
        coords = f"<coord>{lon} 50</coord><coord>{lon + 0.1} 50</coord>"
        return f"<Placemark><name>N1</name><Track>{whens}{coords}</Track></Placemark>"

    assert (
        len({label.key for label in labels(read(f"<kml>{stretch(0, 8)}{stretch(minute, 8.2)}</kml>"))})
        == objects
    )
