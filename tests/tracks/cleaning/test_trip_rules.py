"""Trips that fit the mover."""

import numpy as np
import pytest

from clustering.tracks.lines import lengths
from tests.movers import DAY, bus, feed, forager, migrant, recording
from trajsite import read_tracks


@pytest.fixture
def read(tmp_path):
    def read(*recordings, **options):
        (tmp_path / "feed.csv").write_bytes(feed(*recordings))
        return read_tracks(tmp_path / "feed.csv", **options)

    return read


def test_a_bus_is_cut_at_a_terminal_where_other_buses_lay_over(read):
    tracks = read(bus("late", 3), bus("early", 3, layover=700))
    assert (tracks.report.trips, tracks.object_ids.count("late")) == ("stops", 6)
    assert lengths(tracks) == pytest.approx([9240] * 12, rel=0.1)


def test_a_round_trip_stays_whole_where_nobody_lays_over(read):
    assert len(read(bus("tour", 5))) == 5


@pytest.mark.parametrize("option", [{"keep_stops": True}, {"stop_minutes": 10}])
def test_a_user_who_sets_the_stops_gets_no_terminals(read, option):
    assert read(bus("late", 3), bus("early", 3, layover=700), **option).object_ids.count("late") <= 3


def test_a_foragers_trip_runs_from_its_nest_and_back(read):
    birds = [forager(name, 4) for name in ("a", "b", "c")]
    tracks = read(*birds)
    assert (tracks.report.trips, len(tracks)) == ("colony", 12)
    assert "Trips run away from home and back." in tracks.report.summary()
    ends = tracks.samples[np.r_[tracks.offsets[:-1], tracks.offsets[1:] - 1]]
    assert np.abs(ends["lat"] - 20).max() < 0.03
    assert len(read(*birds, trips="stops")) == 36


def test_a_boat_whose_stops_recur_is_no_forager(read):
    calls = [(30_000, 0), (1800, 9000), (1500, 9000), (1800, 9000 + 9000j), (1500, 9000 + 9000j), (2500, 0)]
    tracks = read(recording("mail", [(0, 0), *calls * 6, (9000, 0)], 60))
    assert (tracks.report.trips, len(tracks)) == ("stops", 18)


def test_a_migration_runs_between_ranges_and_through_its_stopovers(read):
    tracks = read(migrant("a", 2), migrant("b", 1))
    starts, ends = tracks.time_spans()
    assert (tracks.report.trips, len(tracks)) == ("migration", 6)
    assert (ends - starts) / DAY == pytest.approx([21] * 6, abs=3)


def test_a_day_ends_at_midnight_by_the_sun(read, tmp_path):
    # At 90° east, that is 18:00 UTC.
    east = 90 * 104_490
    tracks = read(recording("deer", [(0, east), (3 * DAY, east + 90_000j)], 600), trips="day")
    assert tracks.time_spans()[0][1:] % DAY / 3600 == pytest.approx([18] * 3, abs=0.2)


@pytest.mark.parametrize("rule", ["colony", "migration", "day"])
def test_each_rule_takes_untimed_tracks_and_lone_positions(rule, tmp_path):
    (tmp_path / "feed.csv").write_text(
        "id,lat,lon\n" + "".join(f"a,{50 + n / 50},4\n" for n in range(30)) + "b,1,1\n"
    )
    assert read_tracks(tmp_path / "feed.csv", trips=rule).object_ids == ["a"]
