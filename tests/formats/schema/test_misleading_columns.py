import pytest

from clustering.formats.options import QuestionError
from tests.formats.readings import ids, times, valid


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows), ""])


def moment(seconds):
    return f"2021-09-17 12:{seconds // 60:02}:{seconds % 60:02}"


def question(read, content):
    with pytest.raises(QuestionError) as asked:
        read(content)
    return asked.value.option, asked.value.choices


@pytest.mark.parametrize(("names", "apart"), [(("Luna", "Rex", "Ash"), 0), ((7, 8, 9), 0.1)])
def test_objects_that_log_seconds_apart_are_asked_about(read, names, apart):
    rows = [
        (name, moment(30 * i + 7 * n), 45 + apart * n, 7 + i / 500)
        for n, name in enumerate(names)
        for i in range(20)
    ]
    content = table("wolf,time,lat,lon", rows)
    assert question(read, content) == ("id_column", ["wolf", "none"])
    assert set(ids(read(content, id_column="wolf"))) == set(map(str, names))
    assert set(ids(read(content, id_column="none"))) == {"upload"}


def test_one_track_with_changing_states_and_readings_is_not_asked_about(read):
    rows = [(moment(30 * i), 45, 7 + i / 500, 5 + i % 3, ("walk", "run")[i // 4 % 2]) for i in range(60)]
    assert ids(read(table("time,lat,lon,satellites,gait", rows))) == ["upload"] * 60


@pytest.mark.parametrize(("name", "object_id"), [("hex_ident", "4CA123"), ("remark", "upload")])
def test_a_track_column_of_whole_degrees_that_fits_the_motion_is_the_heading(read, name, object_id):
    rows = [("4CA123", moment(5 * i), 50, 8 + i / 200, 89 + i // 10) for i in range(30)]
    reading = read(table(f"{name},time,lat,lon,track", rows))
    assert set(ids(reading)) == {object_id}
    assert valid(reading, "heading")[::10] == [89, 90, 91]


@pytest.mark.parametrize("first", [1, 201])
def test_a_track_column_that_numbers_northbound_tracks_is_the_id(read, first):
    rows = [(moment(5 * i), 50 + i / 200, 8, first + i // 10) for i in range(30)]
    assert ids(read(table("time,lat,lon,track", rows)))[::10] == [str(first + n) for n in range(3)]


def test_a_track_column_that_fits_neither_is_asked_about(read):
    rows = [(moment(5 * i), 50 + i / 200, 8, 100 + 3 * i) for i in range(30)]
    assert question(read, table("time,lat,lon,track", rows)) == ("id_column", ["track", "none"])


@pytest.mark.parametrize(
    ("name", "field", "expected"),
    [
        ("Speed (km/hour)", "speed", 10),
        ("speed_kilometres_per_hour", "speed", 10),
        ("speed (miles/h)", "speed", 16.09344),
        ("Speed [cm s-1]", "speed", 0.36),
        ("Speed (GPS)", "speed", 36),
        ("Altitude [FL]", "altitude", 1097.28),
        ("alt_ft_msl", "altitude", 10.9728),
        ("Altitude (feet above sea level)", "altitude", 10.9728),
        ("Altitude (MSL)", "altitude", 36),
    ],
)
def test_a_unit_is_known_in_its_ordinary_spellings(read, name, field, expected):
    assert valid(read(f"lat,lon,{name}\n1,2,36\n"), field) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("name", "field", "unit", "expected"),
    [
        ("Speed (Knoop)", "speed", "kt", 18.52),
        ("Speed (km)", "speed", "km/h", 10),
        ("Altitude [100 ft]", "altitude", "FL", 1097.28),
    ],
)
def test_an_unknown_unit_is_asked_about(read, name, field, unit, expected):
    content = f"lat,lon,{name}\n1,2,36\n"
    assert question(read, content)[0] == f"{field}_unit"
    assert valid(read(content, **{f"{field}_unit": unit}), field) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Time (UTC+8)", "04:00"),
        ("time_gmt-03:30", "15:30"),
        ("Time [+0545]", "06:15"),
        ("Time (Europe/Paris)", "10:00"),
        ("Time (PDT)", "19:00"),
        ("time_utc", "12:00"),
        ("UTCTime", "12:00"),
        ("time_est", "03:00"),
        ("Time (local)", "03:00"),
    ],
)
def test_a_zone_in_the_header_beats_the_option_but_not_a_zone_in_the_value(read, name, expected):
    content = f"id,{name},lat,lon\na,2021-09-17 12:00:00,1,2\na,2021-09-17T23:00:00Z,1,2\n"
    assert times(read(content, timezone="Asia/Tokyo")) == [f"2021-09-17 {expected}:00", "2021-09-17 23:00:00"]


def test_a_zone_in_the_header_with_several_meanings_is_asked_about(read):
    content = "id,Time (CST),lat,lon\na,2021-09-17 12:00:00,1,2\n"
    assert question(read, content)[0] == "timezone"
    assert times(read(content, timezone="Asia/Shanghai")) == ["2021-09-17 04:00:00"]


@pytest.mark.parametrize(
    ("name", "value"), [("time_ms", 30_000), ("Time (µs)", 30_000_000), ("Time [min]", 0.5), ("t_s", 30)]
)
def test_numeric_times_are_in_the_unit_that_the_header_names(read, name, value):
    assert valid(read(f"id,{name},lat,lon\na,0,1,2\na,{value},1,2\n"), "time") == [0, 30]


@pytest.mark.parametrize(("name", "value"), [("time_ms", 1_700_000_000), ("Time (ticks)", 30)])
def test_a_unit_of_time_that_is_unknown_or_contradicted_is_asked_about(read, name, value):
    content = f"id,{name},lat,lon\na,{value},1,2\n"
    assert question(read, content)[0] == "time_unit"
    assert valid(read(content, time_unit="s"), "time") == [value]


@pytest.mark.parametrize("name", ["start_time", "export_timestamp", "created_at", "timestamp"])
def test_a_time_that_stays_the_same_along_a_track_gives_way_to_one_that_changes(read, name):
    rows = [(trip, moment(30 * i), 45, 7 + i / 500, moment(trip)) for i in range(10) for trip in range(6)]
    reading = read(table(f"trip_id,logged,lat,lon,{name}", rows))
    assert times(reading) == [row[1] for row in rows]
    assert reading.understood[0].attributes == [name]


def test_a_start_time_with_no_other_dates_is_asked_about(read):
    content = table("id,clock,lat,lon,start_time", [("a", i, 45, 7 + i / 500, moment(0)) for i in range(4)])
    assert question(read, content) == ("time_column", ["clock", "start_time", "none"])
    assert valid(read(content, time_column="clock"), "time") == [0, 1, 2, 3]
