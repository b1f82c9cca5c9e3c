"""What holds for every method and every meaning of "alike"."""

import numpy as np
import pytest

from clustering.engine import pipeline
from clustering.engine.grouping import group_by_routes
from clustering.engine.recipes import recipe_for
from clustering.engine.settings import Settings
from clustering.errors import InputError
from clustering.tracks.arrays import Tracks
from tests.routes import same_groups, track_along, traffic

pytestmark = pytest.mark.usefixtures("brief_training")

FUSED = [{"by": "route"}, {"by": "shape"}, {"by": "behaviour"}]
EVERY = [*FUSED, {"method": "paper"}, {"detector": "sift"}]


def tracks_of(*parts):
    return Tracks.from_parts(parts, [str(n) for n in range(len(parts))])


def line(corners, **where):
    return track_along(corners, np.random.default_rng(0), **{"noise": 0} | where)


@pytest.mark.parametrize("settings", EVERY, ids=str)
def test_the_same_tracks_and_seed_give_the_same_result_in_any_order(settings):
    tracks, _ = traffic([15, 12, 9])
    order = np.random.default_rng(0).permutation(len(tracks))
    first, second = (
        pipeline.cluster(each, Settings(k=3, **settings)) for each in (tracks, tracks.take(order))
    )
    np.testing.assert_array_equal(first.features[order], second.features)
    np.testing.assert_array_equal(first.labels[order], second.labels)
    np.testing.assert_array_equal(first.representatives, order[second.representatives])


@pytest.mark.parametrize("settings", [{}, {"method": "paper"}, {"detector": "sift"}], ids=str)
def test_plain_routes_are_found_largest_first(settings):
    tracks, routes = traffic([30, 20, 10])
    result = pipeline.cluster(tracks, Settings(k=3, **settings))
    np.testing.assert_array_equal(result.labels, routes)
    np.testing.assert_array_equal(routes[result.representatives], [0, 1, 2])


def test_one_setting_swaps_sift_in(monkeypatch):
    monkeypatch.setenv("TRAJSITE_DETECTOR", "sift")
    model = pipeline.cluster(traffic([3, 3])[0], Settings(k=2)).model
    assert model.encoder.match.references.shape[2] == 128 + 2


@pytest.mark.parametrize("settings", FUSED, ids=str)
def test_placing_the_training_tracks_again_gives_their_own_clusters(settings):
    tracks, _ = traffic([15, 12, 9])
    result = pipeline.cluster(tracks, Settings(k=3, **settings))
    placed = pipeline.place(tracks.take([0, 20, 35]), result.model)
    np.testing.assert_array_equal(placed.labels, result.labels[[0, 20, 35]])
    np.testing.assert_allclose(placed.features, result.features[[0, 20, 35]], atol=2e-3)


def test_regrouping_gives_what_a_fresh_run_gives():
    tracks, _ = traffic([15, 12, 9, 9])
    first, fresh = (pipeline.cluster(tracks, Settings(k=k)) for k in (4, 2))
    again = pipeline.regroup(first.features, first.matches, first.order, first.model, 2)
    np.testing.assert_array_equal(again.labels, fresh.labels)


DEGENERATE = {
    "one track": (lambda: tracks_of(line([0, 5000])), 1),
    "two tracks": (lambda: tracks_of(line([0, 5000]), line([0, 3000j, 4000], speed=2)), 2),
    "identical tracks": (lambda: tracks_of(*[line([0, 5000, 5000j])] * 25), 1),
    "no length": (lambda: tracks_of(*[np.repeat(line([0, 1])[:1], 5) for _ in range(4)]), 1),
}


@pytest.mark.parametrize("settings", FUSED, ids=str)
@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_input_gives_a_finite_result_or_a_reason(case, settings):
    build, kinds = DEGENERATE[case]
    tracks = build()
    if case == "no length":
        tracks.samples["time"] += np.arange(len(tracks.samples))
    result = pipeline.cluster(tracks, Settings(k=kinds, **settings))
    assert (result.k, result.outliers.any()) == (kinds, False)
    assert all(
        np.isfinite(array).all() for array in (result.features, result.firmness, result.outlier_scores)
    )
    parts = (result.features, result.matches, result.order, result.model)
    assert pipeline.regroup(*parts, None).k <= 1
    with pytest.raises(InputError, match=f"{kinds + 1} clusters were asked for, but"):
        pipeline.regroup(*parts, kinds + 1)


@pytest.mark.parametrize("by", ["route", "shape", "behaviour"])
def test_single_positions_and_straight_lines_sit_among_other_tracks(by):
    tracks, routes = traffic([10, 10])
    tracks.samples["time"][tracks.offsets[10] :] *= 5
    odd = [line([0, 1])[:1], line([0, 9000]), line([0, 9000j])]
    result = pipeline.cluster(tracks_of(*(tracks[i] for i in range(20)), *odd), Settings(by=by, k=2))
    assert np.isfinite(result.features).all()
    assert same_groups(result.labels[:20], routes)


@pytest.mark.parametrize("by", ["route", "shape"])
def test_as_many_tracks_as_a_feature_set_has_numbers_cluster_like_any_others(by):
    tracks, routes = traffic([recipe_for(Settings(by=by)).set_size // 2] * 2)
    assert same_groups(pipeline.cluster(tracks, Settings(by=by, k=2)).labels, routes)


def test_every_track_can_be_its_own_cluster():
    assert sorted(pipeline.cluster(traffic([1] * 30)[0], Settings(k=30)).labels) == list(range(30))


@pytest.mark.parametrize("by", ["route", "shape"])
def test_routes_across_180_degrees_and_on_several_continents_stay_whole_and_apart(by):
    places = [{"lon": 180}, {"lat": -34, "lon": 18}, {"lat": 40, "lon": -74}]
    sets = [traffic([8, 8, 8], seed=n, **where) for n, where in enumerate(places)]
    tracks = tracks_of(*(each[i] for each, _ in sets for i in range(24)))
    truth = np.concatenate([routes + 3 * n * (by == "route") for n, (_, routes) in enumerate(sets)])
    assert same_groups(pipeline.cluster(tracks, Settings(by=by, k=truth.max() + 1)).labels, truth)


def test_routes_over_a_pole_stay_whole():
    random, parts = np.random.default_rng(0), []
    for meridian in np.repeat([10, 100], 10):
        metres = (np.linspace(-2e5, 2e5, 40) + 1j * random.normal(0, 3000)) * np.exp(
            1j * np.radians(meridian)
        )
        part = line([0, 1000], count=40)
        part["lat"], part["lon"] = 90 - np.abs(metres) / 111_195, np.angle(metres, deg=True)
        parts.append(part)
    assert same_groups(pipeline.cluster(tracks_of(*parts), Settings()).labels, np.repeat([0, 1], 10))


def test_tracks_with_no_times_or_gaps_in_a_column_cluster_by_route():
    tracks, routes = traffic([10, 10, 10])
    tracks.samples["altitude"][::3] = 900
    tracks.samples["time"][::4] = np.nan
    for index in range(0, 30, 2):
        tracks[index]["time"] = np.nan
    assert same_groups(pipeline.cluster(tracks, Settings(k=3)).labels, routes)
    with pytest.raises(InputError, match="Some of these tracks, such as that of ship-0, lack times"):
        pipeline.cluster(tracks, Settings(by="behaviour"))


@pytest.mark.parametrize("options", [{}, {"either_direction": True}, {"min_tracks": 50}])
def test_routes_alone_give_the_clusters_of_the_whole_pipeline(options):
    tracks, settings = traffic([14, 9, 9, 2, 1])[0], Settings(**options)
    alone, whole = group_by_routes(tracks, settings), pipeline.cluster(tracks, settings)
    for name in ("labels", "firmness", "outlier_scores", "representatives", "route_rules"):
        np.testing.assert_equal(getattr(alone, name), getattr(whole, name))
