from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import shapely

from clustering.engine.traffic.corridors import Corridor
from clustering.engine.traffic.coverage import Coverage, covered_days
from clustering.engine.traffic.crossings import Gate
from clustering.engine.traffic.periods import Period, compare_periods
from clustering.errors import InputError
from clustering.tracks.arrays import DAY_S, Tracks
from tests.routes import track_along

MONDAY = datetime(2024, 6, 3, tzinfo=UTC).timestamp()
WEEK = Period(days="weekdays"), Period(days="weekend")


def lines_along(corners, **where):
    parts = [track_along(np.array(each), np.random.default_rng(0), noise=0, **where) for each in corners]
    return Tracks.from_parts(parts, [""] * len(parts)).lines()


@pytest.mark.parametrize("lon", [4, 179.95])
def test_a_corridor_is_centred_on_its_tracks_and_holds_nine_in_ten_all_the_way(lon):
    # The representative is off the middle, the tracks fan out, and some are fragments.
    fan = [[1j * side, 10_000 + 2j * side] for side in [200, *np.linspace(-500, 500, 99)]]
    corridor = Corridor.of(lines_along([*fan, [4000, 6000], [4000, 5000]], lon=lon))
    assert np.abs(corridor.centre[:, 1] - 52).max() * 111_195 < 20
    assert corridor.widths[[2, 24, -3]] == pytest.approx([940, 1360, 1760], rel=0.04)
    assert corridor.polygon().covers(shapely.LineString(corridor.centre[1:-1]))


def test_the_two_legs_of_a_round_trip_do_not_widen_each_other():
    trips = [np.array([0, 8000, 8000 + 900j, 900j]) + 1j * side for side in [0, *np.linspace(-50, 50, 30)]]
    assert np.median(Corridor.of(lines_along(trips)).widths) == pytest.approx(90, abs=10)


def timetable(days, trips, first=6, last=22):
    return np.concatenate([MONDAY + day * DAY_S + np.linspace(first, last, trips) * 3600 for day in days])


@pytest.mark.parametrize(
    ("starts", "days"),
    [
        (timetable(range(7), 50), 7),
        (timetable([0], 50), 1),
        (timetable([0, 1, 30, -9000], 90), 4),
        (np.linspace(0, 1.5 * DAY_S, 999), 1.5),
        (np.full(3, np.nan), 0),
    ],
)
def test_nights_count_as_covered_but_outages_do_not(starts, days):
    assert covered_days(starts) == pytest.approx(days, abs=0.01)


def test_crossings_are_counted_each_time_by_direction_and_only_between_the_ends():
    lines = lines_along([[-900j, 900j], [-900j, 900j, 100 - 900j], [5000 - 900j, 5000 + 900j]], lon=180)
    gate, owners = Gate.parse([179.99, 52, 180.01, 52]), np.repeat(range(3), [*map(len, lines)])
    assert gate.directions == ("northbound", "southbound")
    assert gate.crossings(np.concatenate(lines), owners, 3).tolist() == [[1, 0], [1, 1], [0, 0]]


def test_a_route_that_is_quieter_at_the_weekend_stands_out_by_local_days():
    zone, behind = ZoneInfo("Pacific/Honolulu"), 10 * 3600
    routes = [timetable(range(7), 40), np.r_[timetable(range(5), 40), timetable([5, 6], 8)]]
    starts, clusters = np.concatenate(routes) + behind, np.repeat([1, 2], [*map(len, routes)])
    quieter, steady = compare_periods(starts, clusters, *WEEK, zone).differences
    assert (quieter.cluster, quieter.beyond_chance, steady.beyond_chance) == (2, True, False)
    assert (quieter.first, quieter.second) == pytest.approx((40, 8), rel=0.05)


@pytest.mark.parametrize("days", [range(6), [4, 5]])
def test_one_timetable_is_the_same_whichever_days_the_data_begins_and_ends_on(days):
    starts = timetable(days, 500, last=23.9)
    [found] = compare_periods(starts, np.ones(len(starts), int), *WEEK, UTC).differences
    assert (found.first, found.second, found.beyond_chance) == pytest.approx((500, 500, False))


def test_a_route_that_rests_while_the_feed_goes_on_has_no_trips_then():
    starts, feed = timetable([0, 1, 2, 3, 4, 7], 40), Coverage.of(timetable(range(8), 90))
    [found] = compare_periods(starts, np.ones(len(starts), int), *WEEK, UTC, feed).differences
    assert (found.first, found.second, found.beyond_chance) == pytest.approx((40, 0, True))


def test_chance_alone_seldom_passes_for_a_difference():
    random, alarms = np.random.default_rng(0), 0
    for _ in range(40):
        starts, clusters = MONDAY + random.uniform(0, 14 * DAY_S, 4000), random.integers(1, 40, 4000)
        alarms += any(
            each.beyond_chance for each in compare_periods(starts, clusters, *WEEK, UTC).differences
        )
    assert alarms <= 4


@pytest.mark.parametrize(
    ("periods", "said"), [((Period(), WEEK[0]), "overlap"), (WEEK, "no data for the second")]
)
def test_periods_that_cannot_be_compared_say_why(periods, said):
    with pytest.raises(InputError, match=said):
        compare_periods(timetable(range(4), 9), np.ones(36, int), *periods, UTC)
