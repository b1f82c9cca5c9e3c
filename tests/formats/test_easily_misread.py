"""Files that a plain reading would get wrong without a word."""

import json
from datetime import date, timedelta

import polars as pl
import pytest

from clustering.formats.options import QuestionError
from tests.formats.readings import faults, ids, labels, times, valid
from tests.formats.writers import parquet

NOON = "2021-09-07 12:00:00"
SENTENCE = "!AIVDM,1,1,,A,13@ngWgP1T0p4oPOhN83Q2n1P000,0*1D"


@pytest.mark.parametrize(
    "cell",
    [
        "55.5,-12.25",
        "55.5 -12.25",
        "(55.5, -12.25, 30)",
        "55.5 -12.25 520 5",
        "55.5, -12.25 (±5 m)",
        "55.5, 12.25 W",
        "55,5; -12,25",
        "55,5 -12,25",
        "55,5, -12,25",
        "55 30.000N 012 15.000W",
        "N55 30.0 W12 15.0",
        "55°30'N, 12°15'W",
        "12.25W 55.5N",
        "55 30, -12 15",
        "POINT Z (-12.25 55.5 3)",
    ],
)
def test_a_position_in_one_cell_is_split_between_its_coordinates(read, cell):
    reading = read(f"id\ttime\tposition\na\t{NOON}\t{cell}\n")
    assert (valid(reading, "lat"), valid(reading, "lon")) == ([55.5], [-12.25])


@pytest.mark.parametrize("cell", ["55,5,12,25", "55 30 12 15", "55.5", "55.5N", "-"])
def test_a_cell_that_is_not_clearly_a_pair_is_set_aside(read, cell):
    reading = read(f"id\ttime\tposition\na\t{NOON}\t1,2\nb\t{NOON}\t{cell}\n")
    assert faults(reading) == {3: "no_position" if cell == "-" else "unreadable_position"}


@pytest.mark.parametrize(
    ("header", "cells", "place"),
    [
        ("Latitude (S),Longitude (W)", "55,12", (-55, -12)),
        ("lat (deg N),lon (deg W)", "55,12", (55, -12)),
        ("lat (deg N),lon (deg W)", "55,-12", (55, -12)),
        ("lat,lon (deg W)", "55,200", (55, 160)),
        ("lat (N/S),lon (E/W)", "55,12", (55, 12)),
        ("lat (negative south),lon (East or West)", "55,12", (55, 12)),
        ("lat (- south),lon (+ east - west)", "55,12", (55, 12)),
        ("lat,lon（°W）", "55,12", (55, -12)),
        ("lat,lon,N/S,E/W", "55,12,S,W", (-55, -12)),
        ("lat,lon,lon_ref", "55,12,w", (55, -12)),
        ("lat,lon,direction", "55,12,W", (55, 12)),
    ],
)
def test_a_hemisphere_that_the_table_states_is_used(read, header, cells, place):
    reading = read(f"id,time,{header}\na,{NOON},{cells}\n")
    assert (*valid(reading, "lat"), *valid(reading, "lon")) == place


@pytest.mark.parametrize(("header", "day"), [("date", "2021-09-07"), ("year,month,day", "2021,9,7")])
@pytest.mark.parametrize(
    ("name", "value", "options"),
    [
        ("time_s", 45000, {}),
        ("time", 45000, {"time_unit": "s"}),
        ("Time (ms)", 45_000_000, {}),
        ("Time (h)", 12.5, {}),
        ("Time (hrs)", 1230, {}),
        ("time", 123000, {}),
        ("time (hhmmss.ms)", "123000.000", {}),
    ],
)
def test_a_number_beside_a_date_is_a_time_of_that_day(read, header, day, name, value, options):
    reading = read(f"id,{header},{name},lat,lon\na,{day},{value},1,2\n", **options)
    assert times(reading) == ["2021-09-07 12:30:00"]


def test_numbers_beside_a_date_that_no_clock_shows_are_asked_about(read):
    rows = "".join(f"a,2021-09-07,{43200 + 30 * i},1,2\n" for i in range(20))
    with pytest.raises(QuestionError, match="--time-unit"):
        read(f"id,date,time,lat,lon\n{rows}")


@pytest.mark.parametrize(
    "columns", [{"date": date(2021, 9, 7), "time": timedelta(hours=12)}, {"time": 20210907120000.0}]
)
def test_a_duration_beside_a_date_and_a_compact_time_in_floats_are_read_as_meant(read, columns):
    assert times(read(parquet(pl.DataFrame({"id": "a", "lat": 1, "lon": 2} | columns)))) == [NOON]


def test_the_user_may_say_that_a_two_digit_year_comes_first(read):
    assert times(read("id,time,lat,lon\na,21/09/07 12:00,1,2\n", day_order="year-first")) == [NOON]


def test_a_zone_with_a_reversed_sign_in_its_name_keeps_its_meaning(read):
    assert times(read("id,Time (Etc/GMT+5),lat,lon\na,2021-09-07 07:00,1,2\n")) == [NOON]


def test_a_table_that_keeps_raw_sentences_is_read_as_a_table(read):
    assert ids(read(f'id,time,lat,lon,raw\nferry,{NOON},1,2,"{SENTENCE}"\n')) == ["ferry"]
    assert ids(read(f"# time, lat, lon\n{SENTENCE}\n")) == ["219000734"]


def test_a_logs_question_about_the_day_order_can_be_answered(read):
    content = f"07/09/2021 12:00:00 {SENTENCE}\n"
    with pytest.raises(QuestionError, match="--day-order"):
        read(content)
    assert times(read(content, day_order="day-first")) == [NOON]


@pytest.mark.parametrize(
    "fields",
    [
        {"lat": 55, "lon": 12, "acc": [1, 2, 3], "gyro": [4, 5, 6]},
        {"position": [12, 55], "advance": [3, 4]},
        {"location": {"type": "Point", "coordinates": [12, 55]}},
    ],
)
def test_a_record_with_lists_in_it_is_one_position(read, fields):
    assert valid(read(json.dumps([{"id": "a", "time": NOON} | fields])), "lat") == [55]


def test_unnamed_tracks_that_swap_places_at_the_same_times_stay_apart(read):
    lines = [
        {
            "type": "Feature",
            "properties": {"times": [NOON, "2021-09-07 12:01:00"]},
            "geometry": {"type": "LineString", "coordinates": [[12, 55], [12.01, 55.01]][::way]},
        }
        for way in (1, -1)
    ]
    reading = read(json.dumps({"type": "FeatureCollection", "features": lines}))
    assert len({label.key for label in labels(reading)}) == 2
