"""Routes in made-up feeds that have what raw ones have: fragments, round trips, one-offs and every scale."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from clustering.engine import pipeline
from clustering.engine.cluster.steps import steps_around
from clustering.engine.settings import Settings
from clustering.errors import InputError
from tests.engine.test_pipeline import tracks_of
from tests.routes import route_corners, same_groups, scribbles, track_along

pytestmark = pytest.mark.usefixtures("brief_training")


def trips(corners, count, random, *, stopping=True, **where):
    """They gather speed and slow down again, unless coverage cuts them off."""
    size = np.abs(np.diff(corners)).sum()
    parts = [
        track_along(corners + complex(*random.normal(0, size / 400, 2)), random, noise=size / 1000, **where)
        for _ in range(count)
    ]
    for part in parts:
        pace = np.linspace(0, np.pi, len(part)) if stopping else np.full(len(part), np.pi / 2)
        part["time"] = part["time"][0] + np.cumsum(size / 400 / (0.2 + np.sin(pace)))
    return parts


def found(parts, **settings):
    return pipeline.cluster(tracks_of(*parts), Settings(**settings))


def regrouped(result, k):
    return pipeline.regroup(result.features, result.matches, result.order, result.model, k)


def test_hundreds_of_routes_are_found_large_and_small_and_at_any_scale():
    random, parts, truth = np.random.default_rng(0), [], []
    for route in range(210):
        scale, size = (0.05, 1, 100)[route % 3], 300 if route < 3 else int(random.integers(5, 10))
        spoke = np.array([0, 4000 + 500j * (route % 5), 5000 + 150 * (route // 3)]) * np.exp(
            2.4j * (route // 3)
        )
        parts += trips(spoke * scale, size, random, lat=10)
        truth += [route] * size
    result = found(parts)
    # A few of the shortest spokes lie along longer ones, and so pass for their fragments.
    assert 205 <= result.k <= 210
    assert adjusted_rand_score(truth, result.labels) > 0.995
    assert result.outliers.mean() < 0.005


def test_a_fragment_joins_the_route_that_it_lies_along_in_its_own_direction():
    random = np.random.default_rng(0)
    ways = [route_corners(0), route_corners(0)[::-1], route_corners(1)]
    whole = [part for way in ways for part in trips(way, 20, random)]
    cut = [
        part[start : start + len(part) // 2]
        for part in whole[::2]
        for start in [random.integers(len(part) // 2)]
    ]
    result = found(whole + cut)
    assert same_groups(result.labels, np.r_[np.repeat([0, 1, 2], 20), np.repeat([0, 1, 2], 10)])
    assert not result.outliers.any()
    assert (result.representatives < len(whole)).all()


def test_a_busy_hop_along_a_longer_route_is_a_route_of_its_own():
    random, line = np.random.default_rng(0), np.array([0, 6000, 12000 + 2000j])
    assert same_groups(
        found(trips(line, 20, random) + trips(line[:2], 20, random)).labels, np.repeat([0, 1], 20)
    )


def test_round_trips_are_told_apart_by_where_they_go():
    random = np.random.default_rng(0)
    outings = [np.array([0, far, 0]) for far in (5000, 5000j, -3000 - 3000j, 11000)]
    parts = [part for outing in outings for part in trips(outing, 12, random)]
    assert same_groups(found(parts).labels, np.repeat(range(4), 12))


def test_flights_that_are_first_heard_after_takeoff_are_on_the_route_of_those_heard_on_the_ground():
    random, way = np.random.default_rng(0), np.array([0, 12e3, 3e5 + 4e4j, 6e5])
    parts = trips(way, 30, random) + trips(way[1:], 30, random) + trips(way[::-1], 30, random)
    assert same_groups(found(parts).labels, np.repeat([0, 0, 1], 30))


@pytest.mark.parametrize("stopping", [True, False], ids=["places", "flows"])
def test_far_away_data_leaves_a_regions_routes_as_they_were(stopping):
    random = np.random.default_rng(0)
    ways = [route_corners(0) + 300j * lane for lane in range(3)] + [route_corners(1), route_corners(2)]
    here = [part for way in ways for part in trips(way, 25, random, stopping=stopping)] + scribbles(20)
    there = [
        part for route in range(9) for part in trips(route_corners(route) * 80, 30, random, lat=-30, lon=140)
    ]
    alone, together = found(here), found(there + here)
    np.testing.assert_array_equal(together.outliers[len(there) :], alone.outliers)
    assert same_groups(together.labels[len(there) :], alone.labels)


def test_one_offs_are_outliers_even_if_most_tracks_are():
    random = np.random.default_rng(0)
    search = track_along(
        np.array([100j * row + 9000 * ((row + end) % 2) for row in range(55) for end in (0, 1)]),
        random,
        count=900,
    )
    result = found([*trips(route_corners(0), 8, random), *scribbles(60), search])
    assert result.k == 1
    np.testing.assert_array_equal(result.outliers, np.arange(69) >= 8)
    assert result.representatives[0] < 8


@pytest.mark.parametrize("by", ["route", "shape"])
def test_tracks_with_nothing_in_common_make_no_cluster_unless_a_number_is_given(by):
    result = found(scribbles(60), by=by)
    assert (result.k, result.outliers.all(), result.labels.max()) == (0, True, 0)
    assert regrouped(result, 3).k == 3


def test_a_crowd_of_wanderers_makes_no_route_by_chance():
    assert found(scribbles(600)).k == 0


def test_short_walks_are_routes_despite_gps_noise_as_long_as_their_steps():
    random = np.random.default_rng(0)
    walks = [track_along(route_corners(n) / 8, random, noise=50) for n in range(3) for _ in range(20)]
    result = found(walks)
    assert same_groups(result.labels, np.repeat(range(3), 20))
    assert result.outliers.mean() < 0.05


def test_by_shape_a_few_like_figures_stand_out_from_many_one_offs():
    result = found([*trips(route_corners(0), 8, np.random.default_rng(0)), *scribbles(60)], by="shape")
    assert result.k == 1
    np.testing.assert_array_equal(result.outliers, np.arange(68) >= 8)


def test_by_behaviour_a_few_like_movers_stand_out_from_one_offs():
    random = np.random.default_rng(0)
    odd = [track_along(route_corners(0), random, speed=0.01 * 3**n) for n in (0, 1, 2, 3, 4, 8, 9, 10)]
    result = found([*trips(route_corners(0), 10, random), *odd], by="behaviour")
    np.testing.assert_array_equal(result.outliers, np.arange(18) >= 10)


@pytest.mark.parametrize(
    ("tolerance", "routes"), [("150m", [0, 1, 2]), ("0.5NM", [0, 0, 1]), (6000, [0, 0, 0])]
)
def test_the_tolerance_says_how_far_apart_one_routes_tracks_may_lie(tolerance, routes):
    random = np.random.default_rng(0)
    parts = [part for north in (0, 500, 4000) for part in trips(np.array([0, 9000]) + 1j * north, 10, random)]
    result = found(parts, tolerance=tolerance)
    assert same_groups(result.labels, np.repeat(routes, 10))
    assert result.route_rules["tolerance"] == [Settings(tolerance=tolerance).tolerance] * 2


@pytest.mark.parametrize(("fewest", "k"), [(2, 3), (None, 2), (7, 1), (21, 0)])
def test_a_route_has_at_least_the_fewest_tracks(fewest, k):
    random = np.random.default_rng(0)
    sizes = [20, 6, 2]
    result = found(
        [part for n, size in enumerate(sizes) for part in trips(route_corners(n), size, random)],
        min_tracks=fewest,
    )
    assert (result.k, (~result.outliers).sum()) == (k, sum(sizes[:k]))


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"tolerance": "500"}, "write a number and its unit"),
        ({"tolerance": "0km"}, "greater than"),
        ({"tolerance": "2km", "by": "shape"}, "only to the fused method, by route"),
        ({"k": 5001}, "less than or equal to 5000"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(settings, reason):
    with pytest.raises(InputError, match=reason):
        Settings.parse(settings)


def test_fewer_joins_routes_into_families_and_more_parts_them_into_variants():
    random = np.random.default_rng(0)
    runways = [np.array([0, 3e4, 5e4 + side * 2500j, 6e4]) for side in (1, -1)]
    others = [np.array([0, 3e4, 6e4 + 9e3j]), np.array([0, -6e4]), np.array([0, -3e4, -6e4 + 9e3j])]
    routes = found([part for way in runways + others for part in trips(way, 15, random)])
    expected = {2: [0, 0, 0, 1, 1], 4: [0, 0, 1, 2, 3], 5: [0, 1, 2, 3, 4]}
    assert routes.k == 4
    for k, groups in expected.items():
        assert same_groups(regrouped(routes, k).labels, np.repeat(groups, 15))


def test_steps_suit_the_count_and_lead_back_to_the_routes():
    evidence = [[2, 0.5], [200, 1]]
    assert steps_around(200, evidence, 9000) == (160, 250)
    assert steps_around(160, evidence, 9000)[1] == steps_around(250, evidence, 9000)[0] == 200
    assert steps_around(3, [[3, 1]], 4) == (2, 4)
    assert steps_around(1, [], 1) == (None, None)
