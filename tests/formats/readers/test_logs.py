import json
from math import nan

import pytest

from clustering.errors import InputError
from tests.formats.readings import FOOT, KNOT, assert_first_fix, faults, ids, labels, times, zipped
from tests.formats.writers import ais, checked, fit

NOON = "2021-09-07 12:00:00"


@pytest.mark.parametrize(
    "line",
    [
        "\\s:1,c:1631016000,t:1631017000*00\\{}",
        "\\c:1631016000000*00\\{}",
        "$PGHP,1,2021,9,7,12,0,0,0,219,1,2,1,00*00\n{}",
        "{},r003669945,1631016000",
        "1631016000 {}",
        "2021-09-07 12:00:00;{}",
    ],
)
def test_an_ais_position_takes_the_time_that_its_receiver_logged(read, line):
    assert_first_fix(read(line.format(*ais())), "219000734", NOON, 55.5, -12.25, nan, 10 * KNOT, 90)


def test_the_ais_codes_for_not_available_are_missing_values(read):
    reading = read("\n".join([*ais(speed=102.3, course=360, heading=511), *ais(lat=91, lon=181)]))
    assert_first_fix(reading, "219000734", None, 55.5, -12.25)
    assert faults(reading) == {2: "no_position"}
    assert_first_fix(read(*ais(type=27, speed=63, course=511)), "219000734", None, 55.5, -12.25)


def test_broken_ais_fragments_are_set_aside_and_whole_ones_name_the_ship(read):
    one, two = ais(type=5, shipname="ANE", ship_type=60)
    (fix,) = ais()
    cut = checked(fix[:24] + ",0")
    reading = read("\n".join([two, one, fix, one, fix[:30], two, fix.replace("13", "14", 1), cut, one]))
    assert labels(reading)[0].attributes == (("name", "ANE"), ("ship type", "60"))
    broken = dict.fromkeys([1, 2, 5, 7, 8, 9], "malformed")
    assert faults(reading) == broken | {4: "not_a_position", 6: "not_a_position"}


RMC = checked("$GPRMC,120000.25,A,5530.000,N,01215.000,W,10.0,90.0,070921,,,A")
GGA = checked("$GNGGA,120000.25,5530.000,N,01215.000,W,1,06,1.7,47.5,M,46.0,M,,")


@pytest.mark.parametrize("lines", [[RMC, GGA], [GGA, RMC]])
def test_a_gps_fix_joins_its_sentences(read, lines):
    reading = read("\n".join([*lines, RMC[:25], checked("$GPRMC,120001,V,,,,,,,070921,,,N"), RMC[:-1] + "G"]))
    assert_first_fix(reading, "upload", f"{NOON}.250000", 55.5, -12.25, 47.5, 10 * KNOT, 90)
    assert [faults(reading)[line] for line in (3, 4, 5)] == ["malformed", "no_position", "malformed"]


def test_a_fix_from_a_receiver_that_gives_no_safety_status_is_valid(read):
    reading = read(checked("$GNRMC,120000.00,A,5530.000,N,01215.000,W,10.0,90.0,070921,,,A,V"))
    assert_first_fix(reading, "upload", NOON, 55.5, -12.25, nan, 10 * KNOT, 90)


def test_a_gps_fix_after_midnight_is_dated_before_its_date_arrives(read):
    lines = [
        "$GPZDA,235959,07,09,2021,00,00",
        "$GPGGA,000000,5530.000,N,01215.000,W,1,06,1.7,47.5,M,46.0,M,,",
    ]
    assert times(read("\n".join(map(checked, lines)))) == ["2021-09-08 00:00:00"]


def test_a_gps_log_without_dates_is_untimed_and_says_so(read):
    reading = read(GGA)
    assert_first_fix(reading, "upload", None, 55.5, -12.25, 47.5)
    assert reading.notes() == ["The log has no dates, so positions keep file order."]


def test_a_readsb_trace_is_in_feet_and_knots(read):
    entries = [[0.5, 40, -88, 1000, 200, 90, 0, 0, {"flight": "DAL1 "}], [9, 40, -88, "ground", 5, None], [1]]
    reading = read(json.dumps({"icao": "0123e4", "timestamp": 1631015999.5, "trace": entries}))
    assert_first_fix(reading, "0123e4", NOON, 40, -88, 1000 * FOOT, 200 * KNOT, 90)
    assert labels(reading)[1].attributes == (("callsign", "DAL1"),)
    assert (faults(reading), reading.notes()) == ({3: "malformed"}, [])


def test_fit_semicircles_and_scales_are_undone_up_to_where_the_file_ends(read):
    record = (1631016000 - 631065600, 2**29, -(2**30), (100 + 500) * 5, 3500)
    assert_first_fix(read(fit(record)), "upload", NOON, 45, -90, 100, 3.5)
    assert faults(read(fit(record, record)[:-8])) == {2: "malformed"}
    unfinished = fit(record)[:4] + bytes(4) + fit(record)[8:-2]
    assert (read(unfinished).positions.samples["lat"][0], faults(read(unfinished))) == (45, {2: "malformed"})


def test_an_indoor_ride_is_refused_for_having_no_positions(read):
    with pytest.raises(InputError, match=r"no position \(1\)"):
        read(fit((10**9, 2**31 - 1, 2**31 - 1, 0, 0)))


@pytest.mark.parametrize(("glider", "object_id"), [("D-KCSS", "D-KCSS"), ("unknown", "upload")])
def test_an_igc_flight_runs_on_past_midnight(read, glider, object_id):
    fixes = "B2359595530000S01215000WA0010000120\nB0000015530000S01215000WV0010000000\nB00000\n"
    reading = read(f"AXXX\nHFDTEDATE:070921,01\nHFGIDGLIDERID:{glider}\nC5049383N00611183E1\n{fixes}")
    assert_first_fix(reading, object_id, "2021-09-07 23:59:59", -55.5, -12.25, 120)
    assert (times(reading)[1], faults(reading)) == ("2021-09-08 00:00:01", {7: "malformed"})


def test_an_igc_fix_with_zeros_for_both_altitudes_has_none(read):
    reading = read("AXXX\nHFDTE070921\nB1200005530000N01215000EV0000000000\n")
    assert_first_fix(reading, "upload", NOON, 55.5, 12.25)


def test_hurdat2_storms_are_objects_and_wind_is_not_speed(read):
    content = (
        "AL011851, UNNAMED, 1,\n18510625, 0600,  , HU, 28.0N,  94.8W,  80, -999,\n"
        "CP012015, HALOLA, 1,\n20150713, 0000,  , TS, 13.2N, 179.5E,  50,  990,\n"
    )
    reading = read(content, timezone="Asia/Tokyo")
    assert_first_fix(reading, "AL011851", "1851-06-25 06:00:00", 28, -94.8)
    assert ids(reading) == ["AL011851", "CP012015"]


def test_geolife_users_are_folders_and_altitudes_are_feet(read):
    header = (
        "Geolife trajectory\nWGS 84\nAltitude is in Feet\nReserved 3\n0,2,255,My Track,0,0,2,8421376\n0\n"
    )
    files = {
        f"Data/{user}/Trajectory/1.plt": f"{header}39.9,116.3,0,{feet},44446.5,2021-09-07,12:00:00\n"
        for user, feet in (("007", 100), ("010", -777))
    }
    reading = read(zipped(files | {"Data/010/labels.txt": "Start Time\tEnd Time\tMode\n1\t2\tbus\n"}))
    assert_first_fix(reading, "007", NOON, 39.9, 116.3, 100 * FOOT)
    assert reading.positions.samples["altitude"][1] == pytest.approx(nan, nan_ok=True)
    assert (ids(reading), reading.understood[0].files, len(reading.passed_over)) == (["007", "010"], 2, 1)
