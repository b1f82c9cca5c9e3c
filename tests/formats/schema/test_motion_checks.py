"""The motion checks what the names propose."""

import json

import pytest

from clustering.errors import InputError
from clustering.formats.options import QuestionError
from tests.formats.readings import ids, times, valid
from tests.formats.schema.test_misleading_columns import moment, question, table
from trajsite import read_tracks

# Degrees of latitude in 10 s at 10 m/s.
STEP = 100 / 111_195


def fleet(header, cells, *, at_once=True):
    """Three objects, far apart, with `cells(object, fix)` before each time and place."""
    rows = (
        (*cells(n, i), moment(10 * i + (n if at_once else 400 * n)), 45 + STEP * i, 7 + n / 10)
        for n in range(3)
        for i in range(30)
    )
    return table(f"{header},time,lat,lon", rows)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("collar_id,animal_id", lambda n, i: (n, "N/A")),
        ("device_id,vehicle_id", lambda n, i: (n, "unknown")),
        ("collar_id,animal_id", lambda n, i: (n, "" if n else "F12")),
        ("callsign,aircraft", lambda n, i: (n, "A320")),
        ("flight_id,aircraft", lambda n, i: (n, "A320" if n else "B738")),
        ("vehicle_id,vehicle_number", lambda n, i: (n, 100 + n)),
    ],
)
def test_the_id_is_the_column_that_tells_the_objects_apart(read, header, cells):
    assert set(ids(read(fleet(header, cells)))) == {"0", "1", "2"}


def test_an_id_that_holds_stays_though_another_column_is_finer(read):
    assert set(ids(read(fleet("aircraft,callsign", lambda n, i: (n, f"X{n}{i // 10}"))))) == {"0", "1", "2"}


@pytest.mark.parametrize(("header", "at_once"), [("tag_id,id", False), ("animal,wolf", True)])
def test_an_id_whose_object_leaps_when_another_column_changes_is_asked_about(read, header, at_once):
    content, (named, other) = fleet(header, lambda n, i: (5, f"B{n}"), at_once=at_once), header.split(",")
    with pytest.raises(QuestionError, match=rf"one of: {other} \(B0\), {named} \(5\)") as asked:
        read(content)
    assert asked.value.samples == {other: ["B0", "B1", "B2"], named: ["5"]}
    assert set(ids(read(content, id_column=named))) == {"5"}


def test_many_fixes_a_second_of_one_object_need_no_id(read):
    rows = [(moment(i // 10), 45 + i * 1e-5, 7, i % 3) for i in range(200)]
    assert set(ids(read(table("time,lat,lon,satellites", rows)))) == {"upload"}


def test_fields_that_json_wraps_are_found_and_a_messages_own_number_is_no_id(read):
    def message(i):
        vehicles = (
            {
                "vehicle": {"id": f"B{n}"},
                "position": {"latitude": 45 + STEP * i, "longitude": n + 1},
                "timestamp": 1e9 + i,
            }
            for n in range(2)
        )
        return json.dumps(
            {"entity": [{"id": (n + i) % 2, "vehicle": each} for n, each in enumerate(vehicles)]}
        )

    assert ids(read("\n".join(map(message, range(5))))) == ["B0", "B1"] * 5


@pytest.mark.parametrize(("reported", "unit"), [(10.4, "m/s"), (19.4, "kt"), (36, "km/h"), (22.4, "mph")])
def test_a_speed_with_no_unit_is_in_the_one_that_fits_the_positions(read, reported, unit):
    reading = read(fleet("id,speed", lambda n, i: (n, reported)))
    assert (reading.understood[0].speed_unit, valid(reading, "speed")[0]) == (
        unit,
        pytest.approx(10, abs=0.5),
    )


def test_a_speed_that_fits_in_no_unit_is_asked_about(read):
    content = fleet("id,speed", lambda n, i: (n, 100))
    assert question(read, content)[0] == "speed_unit"
    assert valid(read(content, speed_unit="m/s"), "speed")[0] == 100


def test_the_second_of_the_minute_in_ais_is_not_the_time(read):
    rows = [(1, 7 * i % 60, 1631016000000 + 67_000 * i, 45 + STEP * i, 7) for i in range(20)]
    assert times(read(table("mmsi,timestamp,timestampExternal,lat,lon", rows)))[1] == "2021-09-07 12:01:07"


@pytest.mark.parametrize(("start", "tick", "unit"), [(1_200_000_000, 200_000, "us"), (5000, 200, "ms")])
def test_a_count_from_power_on_is_asked_about(read, start, tick, unit):
    content = table("timestamp,lat,lon", [(start + tick * i, 45 + i * 1e-5, 7) for i in range(60)])
    assert question(read, content)[0] == "time_unit"
    assert valid(read(content, time_unit=unit), "time")[5] == pytest.approx(start / tick / 5 + 1)


def test_a_time_that_gives_absurd_speeds_is_asked_about(read):
    rows = [(f"2021-09-17 12:00:00.{i:03}", moment(10 * i), 45 + STEP * i, 7) for i in range(60)]
    assert question(read, table("timestamp,fix,lat,lon", rows)) == (
        "time_column",
        ["fix", "timestamp", "none"],
    )


def test_zoneless_times_that_fall_back_an_hour_are_asked_about(read):
    rows = [(f"2023-10-29 02:{5 * i % 60:02}", 45 + STEP * i, 7) for i in range(24)]
    assert question(read, content := table("time,lat,lon", rows))[0] == "timezone"
    assert times(read(content, timezone="vienna"))[::12] == ["2023-10-29 00:00:00", "2023-10-29 01:00:00"]
    assert len(times(read(content, timezone="UTC"))) == 24


def test_cleaning_asks_before_it_sets_aside_most_of_what_moves(tmp_path):
    rows = [("a", moment(60 * (i // 10)), 45 + STEP * i, 7) for i in range(100)]
    (path := tmp_path / "shuffled.csv").write_text(
        table("id,time,lat,lon", (rows[37 * i % 100] for i in range(100)))
    )
    with pytest.raises(InputError, match=r"would set aside most positions.*Set trips"):
        read_tracks(path)
    assert read_tracks(path, trips="stops").report.rows_kept == 10


def test_true_speeds_of_a_bus_that_halts_between_sparse_fixes_stay_as_they_are(read):
    shares = [0.35 + 0.03 * (7 * i % 11) for i in range(60)]
    rows = [("a", 1e9 + 300 * i, 45 + 30 * STEP * sum(shares[:i]), 7, 10) for i in range(60)]
    assert valid(read(table("id,time,lat,lon,speed", rows)), "speed")[0] == 10


def test_a_zone_in_the_dates_name_beats_a_column_of_offsets(read):
    assert times(read("UTC_Date,Time,utc_offset,lat,lon\n2021-09-07,12:00,2,1,2")) == ["2021-09-07 12:00:00"]
