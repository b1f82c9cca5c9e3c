import numpy as np
import pytest

from clustering.engine.traffic.rates import DAY_S, unusual_rates

# 1 January 2024 was a Monday.
MONDAY = 19_723


def feed(days, rate, last_hour=24, seed=0):
    """Poisson trips on 30 routes, from 06:00 to 22:00. Only the last day's are new."""
    random = np.random.default_rng(seed)
    trips = np.array(
        [
            ((MONDAY + day + hour / 24) * DAY_S, route, day == days - 1)
            for day in range(days)
            for route in range(30)
            for hour in random.uniform(6, 22, random.poisson(rate(day, route)))
            if day < days - 1 or hour < last_hour
        ]
    )
    return unusual_rates(trips[:, 0], trips[:, 1].astype(int), trips[:, 2] > 0)


def test_chance_alone_is_seldom_news():
    assert sum(bool(feed(9, lambda day, route: 1 + 2 * route, seed=seed)) for seed in range(40)) <= 2


@pytest.mark.parametrize(
    "days", [6, 13, 15, 20], ids=["first Saturday", "Saturday", "Monday", "third Saturday"]
)
def test_the_weekend_is_no_news(days):
    assert feed(days, lambda day, route: 10 if day % 7 >= 5 else 50) == {}


def test_part_of_a_day_is_compared_with_the_same_hours():
    assert feed(9, lambda day, route: 60, last_hour=10) == {}


def test_a_route_that_doubles_and_one_that_falls_silent_are_found():
    found = feed(9, lambda day, route: {(8, 3): 100, (8, 4): 0}.get((day, route), 40))
    assert found == {
        3: (pytest.approx(100, rel=0.3), pytest.approx(40, rel=0.2)),
        4: (0, pytest.approx(40, rel=0.2)),
    }


def test_tracks_without_times_or_from_the_past_say_nothing_of_traffic():
    clusters, is_new = np.zeros(200, int), np.arange(200) >= 20
    assert unusual_rates(np.full(200, np.nan), clusters, is_new) == {}
    assert unusual_rates(-1e4 * np.arange(200), clusters, is_new) == {}
