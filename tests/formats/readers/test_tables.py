import io
import json
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from clustering.errors import InputError
from clustering.formats.options import QuestionError, ReadOptions
from clustering.formats.readers import delimited
from tests.formats.readings import FOOT, assert_first_fix, faults, ids, labels, times, valid, workbook

CLEAN = """\
id,time,lat,lon,altitude,kind
007,2021-09-17 12:00:00,55.5,-12.25,1200.5,Ærø
007,2021-09-17 12:00:10,55.625,-12.5,1300,Ærø
3944e1,2021-09-17 12:00:00,-33.75,151.125,0,NA
"""
SAVED_OTHERWISE = {
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.strip(),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1300", "1.300"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "quoted after spaces": "".join('"' + '", "'.join(line.split(",")) + '"\n' for line in CLEAN.splitlines()),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "capitals and units": CLEAN.replace("id,time,lat,lon", "ID,Time (UTC),Latitude [°],LONGITUDE_deg"),
    "title": "Export of lat, lon\nMade 2021-09-18\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "thousands": CLEAN.replace("1200.5", '"1,200.5"'),
    "hemispheres": CLEAN.replace("55.5", "55°30'N")
    .replace("-12.25", "W 12 15 00")
    .replace("-33.75", "33.75S"),
    "typeset digits": CLEAN.replace("-12.5", "−12.5").replace("55.5", "５５．５"),
    "padded with NULs": CLEAN.replace("Ærø", "Ærø\0\0"),
    "JSON Lines": pl.read_csv(CLEAN.encode(), infer_schema=False).write_ndjson(),
    "JSON": pl.read_csv(CLEAN.encode(), infer_schema=False).write_json(),
}


@pytest.mark.parametrize("content", SAVED_OTHERWISE.values(), ids=SAVED_OTHERWISE)
def test_a_file_saved_another_way_gives_the_clean_result(read, content):
    reading = read(content)
    assert reading.positions.samples.tobytes() == read(CLEAN).positions.samples.tobytes()
    assert_first_fix(reading, "007", "2021-09-17 12:00:00", 55.5, -12.25, 1200.5)
    assert ids(reading) == ["007", "007", "3944e1"]
    assert [dict(label.attributes)["kind"] for label in labels(reading)] == ["Ærø", "Ærø", "NA"]


def test_text_in_another_encoding_is_asked_about(read):
    with pytest.raises(QuestionError, match=r"not UTF-8 text.*--encoding"):
        read(CLEAN.encode("cp1252"))
    assert labels(read(CLEAN.encode("cp1252"), encoding="cp1252"))[0].attributes == (("kind", "Ærø"),)


@pytest.mark.parametrize("block", [40, 10_000])
def test_each_bad_row_is_set_aside_under_its_own_line(read, monkeypatch, block):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    rows = [
        "mmsi,time,lat,lon,note",
        '1,2021-01-01 00:00,10,20,"two\nlines"',
        "",
        "1,2021-01-01 00:01,400,20,",
        "1,2021-01-01 00:02,0,0,",
        "1,2021-01-01 00:03,,,",
        '1,2021-01-01 00:04,north,20,"stray',
        "1,2021-02-30 00:05,10,20,",
        ",2021-01-01 00:06,10,20,",
        "1,2021-01-01 00:07,10,5,20,5",
        "1,2021-01-01 00:08,10,181,",
        "1,2021-01-01 00:09,0,20.5,",
    ]
    reading = read("\n".join(rows))
    assert faults(reading) == {
        5: "impossible_position",
        6: "zero_position",
        7: "no_position",
        8: "unreadable_position",
        9: "unreadable_time",
        10: "no_id",
        11: "malformed",
        12: "impossible_position",
    }
    assert valid(reading, "lon") == [20, 20.5]


def test_a_file_with_no_valid_position_is_refused_with_the_reason(read):
    with pytest.raises(InputError, match=r"unreadable time \(1\).*Line 2 has 'teatime'"):
        read("time,lat,lon\nteatime,1,2\n")
    with pytest.raises(InputError, match="has no rows"):
        read("time,lat,lon\n")
    with pytest.raises(InputError, match="is empty"):
        read("\n")


@pytest.mark.parametrize(
    ("header", "chosen"),
    [
        ("id,trip_id,vehicle_id", "c"),
        ("id,trip_id,note", "b"),
        ("id,name,note", "a"),
        ("user_id,MMSI,id", "b"),
        ("id,tracker_id,trip_id", "b"),
    ],
)
def test_a_vehicle_column_beats_a_trip_column_which_beats_id(read, header, chosen):
    assert ids(read(f"{header},lat,lon\na,b,c,1,2\n")) == [chosen]


def test_two_equally_likely_id_columns_are_asked_about(read):
    content = "vehicle_id,driver_id,lat,lon\nv,d,1,2\n"
    with pytest.raises(QuestionError, match="--id-column") as asked:
        read(content)
    assert (asked.value.option, asked.value.choices) == ("id_column", ["vehicle_id", "driver_id"])
    assert ids(read(content, id_column="driver_id")) == ["d"]


def test_objects_under_an_unknown_name_are_asked_about_when_their_times_collide(read):
    content = "Schiff,time,lat,lon\n" + "".join(f"{s},{1e9 + t},{t + 1},2\n" for t in range(3) for s in "ab")
    with pytest.raises(QuestionError) as asked:
        read(content)
    assert asked.value.choices == ["Schiff", "none"]


def test_row_numbers_are_not_ids(read):
    assert set(ids(read("id,lat,lon\n1,1,2\n2,1,3\n3,1,4\n", "walk.csv"))) == {"walk.csv"}


def test_columns_with_unknown_names_or_none_can_be_chosen(read):
    with pytest.raises(QuestionError) as asked:
        read("wer,wann,p,q\nx,2021-01-01 10:00,1,2\n")
    assert (asked.value.option, asked.value.choices) == ("lat_column", ["wer", "wann", "p", "q"])
    rows = "x,2021-01-01 10:00,1,2\nx,2021-01-01 10:01,1,3\n"
    named = read("wer,wann,p,q\n" + rows, id_column="wer", lat_column="p", lon_column="q")
    assert_first_fix(named, "x", "2021-01-01 10:00:00", 1, 2)
    bare = read(rows, id_column="column 1", lat_column="column 3", lon_column="column 4")
    assert_first_fix(bare, "x", "2021-01-01 10:00:00", 1, 2)


def test_swapped_latitude_and_longitude_are_asked_about(read):
    content = "lat,lon\n-122.1,37.1\n-122.2,37.2\n"
    with pytest.raises(QuestionError, match="--axes"):
        read(content)
    assert valid(read(content, axes="swapped"), "lat") == [37.1, 37.2]


def test_axes_swapped_within_90_degrees_are_given_away_by_the_heading(read):
    northwards = "".join(f"{52 + step / 100},4,0\n" for step in range(30))
    assert valid(read("lat,lon,course\n" + northwards), "lon") == [4] * 30
    with pytest.raises(QuestionError, match=r"headings fit.*--axes"):
        read("lon,lat,course\n" + northwards)
    assert valid(read("lon,lat,course\n" + northwards, axes="as-named"), "lat") == [4] * 30


def test_hemispheres_in_columns_of_their_own_give_the_sign(read):
    assert_first_fix(read("lat,N/S,lon,E/W\n33.5,S,70.5,W\n"), "upload", None, -33.5, -70.5)


def test_columns_named_like_patterns_are_ordinary(read):
    assert labels(read("*,lat,lon,^a$\nx,1,2,y\n"))[0].attributes == (("(*)", "x"), ("(^a$)", "y"))


def test_longitudes_from_0_to_360_are_wrapped(read):
    assert valid(read("lat,lon\n5,179\n5,181\n5,183\n5,185\n"), "lon") == [179, -179, -177, -175]


def test_projected_coordinates_need_their_system(read):
    content = "x,y\n500000,4649776.22\n500000,4649876\n"
    with pytest.raises(QuestionError, match="--crs"):
        read(content)
    assert_first_fix(read(content, crs="epsg:32619"), "upload", None, 42, -69)


def test_units_are_si_unless_the_header_or_the_user_says_otherwise(read):
    assert_first_fix(read("lat,lon,alt,speed,course\n1,2,100,36,-90\n"), "upload", None, 1, 2, 100, 36, 270)
    assert_first_fix(read("lat,lon,alt_ft,Speed (km/h)\n1,2,100,36\n"), "upload", None, 1, 2, 100 * FOOT, 10)
    chosen = read("lat,lon,alt,speed\n1,2,100,10\n", altitude_unit="ft", speed_unit="mph")
    assert_first_fix(chosen, "upload", None, 1, 2, 100 * FOOT, 4.4704)
    units_row = read("latitude,longitude,speed\ndegrees_north,degrees_east,km/h\n1,2,36\n")
    assert valid(units_row, "speed") == [10]


def test_a_measurement_that_is_no_number_is_left_empty_and_mentioned(read):
    reading = read("time,lat,lon,alt\n1e9,1,2,high\n")
    assert np.isnan(valid(reading, "altitude")).all()
    assert reading.notes() == ["Column 'alt' was left empty where it is no number, as in 'high' (1)."]


def test_positions_and_lines_in_one_cell_are_unpacked(read):
    assert_first_fix(read("id,geometry\na,POINT (12.5 55.25)\n"), "a", None, 55.25, 12.5)
    lines = read('label,wkt\nx,"LINESTRING (1 2, 3 4)"\ny,"LINESTRING (5 6, 7 8)"\n')
    assert (ids(lines), valid(lines, "lat")) == (["line 2", "line 2", "line 3", "line 3"], [2, 4, 6, 8])


def test_the_reading_is_described(read):
    rows = "".join(f"F1,{day}/02/2021 10:00,1,2,otter,{day * 7}\n" for day in range(10, 20))
    shown = read("animal,Zeit,Breite,Länge,species,battery\n" + rows, timezone="Europe/Berlin").understood[0]
    assert shown.columns == {"id": "animal", "time": "Zeit", "lat": "Breite", "lon": "Länge"}
    assert (shown.format, shown.day_order, shown.timezone) == ("CSV", "day-first", "Europe/Berlin")
    assert (shown.attributes, shown.unused) == (["species"], ["battery"])


def test_options_survive_json():
    options = ReadOptions(timezone="Asia/Shanghai", day_order="day-first", id_column="bird", axes="swapped")
    assert ReadOptions.model_validate_json(options.model_dump_json()) == options


def test_parquet_keeps_long_ids_and_typed_times(read):
    noon = datetime(2021, 1, 1, 12, 0, 0, 250000, UTC)
    row = {"mmsi": 1234567890123456789, "time": noon, "at": {"lat": 1.5, "lon": 2.5}, "serials": [1]}
    pl.DataFrame([row]).write_parquet(buffer := io.BytesIO())
    reading = read(buffer.getvalue(), timezone="Asia/Tokyo")
    assert_first_fix(reading, "1234567890123456789", "2021-01-01 12:00:00.250000", 1.5, 2.5)
    with pytest.raises(InputError, match="not valid Parquet"):
        read(buffer.getvalue()[:-20])


FIXES = [{"t": 1e9, "lat": 1.5, "lon": 2.5}, {"t": 1e9 + 1, "lat": 1.6, "lon": 2.6}]
LONG_ID = 1234567890123456789
JSON_SHAPES = {
    "wrapped": {"status": "ok", "data": [{"id": LONG_ID, **fix} for fix in FIXES]},
    "nested": [{"id": LONG_ID, "points": [{"id": n, **fix} for n, fix in enumerate(FIXES)]}],
    "by column": {"id": LONG_ID, **{name: [fix[name] for fix in FIXES] for name in FIXES[0]}},
    "split": {"columns": ["id", *FIXES[0]], "data": [[LONG_ID, *fix.values()] for fix in FIXES]},
}


@pytest.mark.parametrize("document", JSON_SHAPES.values(), ids=JSON_SHAPES)
def test_json_records_are_found_wherever_they_sit(read, document):
    reading = read(json.dumps(document, indent=1))
    assert_first_fix(reading, str(LONG_ID), "2001-09-09 01:46:40", 1.5, 2.5)
    assert len(reading.positions) == 2


def test_json_lists_that_are_alike_are_different_objects(read):
    assert ids(read(json.dumps({"Ann": FIXES, "Bo": FIXES[:1]}))) == ["Ann", "Ann", "Bo"]


def test_a_broken_json_line_spoils_only_itself(read):
    assert faults(read('{"lat": 1, "lon": 2}\n{"lat": 1, "lo\n\n{"lat": 1, "lon": 3}\n')) == {2: "malformed"}


def test_a_workbook_is_read_below_its_title_with_dates_and_times_in_two_cells(read):
    header = dict(zip("BCDEF", ["mmsi", "Date", "Time", "Lat", "Lon"], strict=True))
    fix = dict(zip("BCDEF", [219000734, (44197,), (0.5,), 55.5, 12.25], strict=True))
    sheet = {2: {"B": "Fleet"}, 4: header, 5: fix, 7: fix | {"E": 400}}
    reading = read(workbook(About={1: {"A": "Notes"}}, Data=sheet), timezone="Europe/Paris")
    assert_first_fix(reading, "219000734", "2021-01-01 11:00:00", 55.5, 12.25)
    assert faults(reading) == {7: "impossible_position"}
    assert reading.notes() == ["Sheet 'About' names no latitude and longitude, and was not read."]


def test_each_sheet_without_ids_is_an_object(read):
    sheets = {
        name: {1: {"A": "lat", "B": "lon"}, 2: {"A": lat, "B": 2}} for name, lat in (("Ann", 1), ("Bo", 3))
    }
    reading = read(workbook(**sheets), "walks.xlsx")
    assert (ids(reading), times(reading)) == (["walks.xlsx, Ann", "walks.xlsx, Bo"], [None, None])
