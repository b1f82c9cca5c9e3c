"""What each meaning of "alike" must see, and must not, on made-up tracks whose classes are known."""

import numpy as np
import pytest

from clustering.engine import pipeline
from clustering.engine.analysis.scores import label_scores
from clustering.engine.settings import Settings
from clustering.tracks.simulation import simulated_patterns, turned_at_random
from tests.engine.test_pipeline import tracks_of
from tests.routes import route_corners, same_groups, track_along, traffic

HOOK = np.array([0, 6000, 6000 + 2000j, 5000 + 2000j])
STAIR = np.array([0, 2000, 2000 + 2000j, 4000 + 2000j, 4000 + 5000j])


def found(tracks, **settings):
    return pipeline.cluster(tracks, Settings(**settings))


def drawn(figures, each=10, anywhere=False):
    random, parts = np.random.default_rng(0), []
    for corners in figures:
        for _ in range(each):
            turn = np.exp(1j * random.uniform(0, 7)) * random.uniform(1, 4) if anywhere else 1
            parts.append(track_along(corners * turn, random, lat=random.uniform(-60, 60) if anywhere else 52))
    return tracks_of(*parts)


def test_the_two_directions_of_a_route_are_apart_unless_asked():
    tracks = drawn([HOOK, HOOK[::-1], STAIR, STAIR[::-1]])
    assert same_groups(found(tracks).labels, np.repeat([0, 1, 2, 3], 10))
    assert same_groups(found(tracks, either_direction=True).labels, np.repeat([0, 1], 20))


@pytest.mark.parametrize(
    ("switches", "expected"),
    [
        ({}, [0, 1, 2, 3]),
        ({"mirror": True}, [0, 0, 1, 2]),
        ({"either_direction": True}, [0, 1, 0, 2]),
        ({"mirror": True, "either_direction": True}, [0, 0, 0, 1]),
    ],
    ids=str,
)
def test_shape_ignores_place_turn_and_size_and_when_asked_mirroring_and_direction(switches, expected):
    tracks = drawn([HOOK, HOOK.conj(), HOOK[::-1], STAIR], anywhere=True)
    assert same_groups(found(tracks, by="shape", **switches).labels, np.repeat(expected, 10))


def test_a_closed_loop_is_the_same_shape_wherever_it_starts():
    random, parts = np.random.default_rng(0), []
    loops = [
        np.array([0, 4, 4 + 1j, 1j]),
        np.array([0, 3, 1 + 2j]),
        np.array([0, 2, 2 + 1j, 1 + 1j, 1 + 2j, 2j]),
    ]
    for loop in np.repeat(np.arange(3), 15):
        closed = np.r_[loops[loop], loops[loop][0]] * 3000 * np.exp(1j * random.uniform(0, 7))
        part = track_along(closed, random, count=121)
        start = random.integers(120)
        for axis in ("lat", "lon"):
            part[axis] = part[axis][(np.arange(121) + start) % 120]
        parts.append(part)
    assert same_groups(found(tracks_of(*parts), by="shape", k=3).labels, np.repeat(np.arange(3), 15))


def test_a_loop_is_the_same_shape_however_many_laps_are_made():
    square, triangle = np.array([0, 4, 4 + 4j, 4j]) * 1000, np.array([0, 6, 1 + 3j]) * 1000
    figures = [np.r_[np.tile(lap, laps), 0] for lap in (square, triangle) for laps in (1, 2, 5)]
    random = np.random.default_rng(0)
    tracks = tracks_of(*(track_along(corners, random, count=300) for corners in figures for _ in range(8)))
    assert same_groups(found(tracks, by="shape").labels, np.repeat([0, 1], 24))


def test_turned_flight_patterns_are_never_mixed():
    tracks = turned_at_random(simulated_patterns(per_pattern=25))
    patterns = [values["pattern"] for values in tracks.attributes]
    result = found(tracks, by="shape")
    assert label_scores(patterns, result.labels)["purity"] == 1
    assert result.k <= 2 * len(set(patterns))


def test_behaviour_sees_speed_and_stops_but_not_place_direction_or_sampling_rate():
    random, parts = np.random.default_rng(0), []
    for speed, stops in ((1.4, False), (9, False), (9, True)):
        for _ in range(20):
            seconds = np.arange(0, random.uniform(1500, 2100), 5)
            going = (seconds + random.uniform(0, 300)) % 300 > 120 if stops else np.ones(len(seconds))
            heading = random.uniform(0, 7) + np.cumsum(random.normal(0, 0.03, len(seconds)))
            metres = np.cumsum(5 * speed * random.uniform(0.9, 1.1) * going * np.exp(1j * heading))
            part = track_along([0, 1], random, count=len(seconds))
            lat = random.uniform(-60, 60)
            part["lat"], part["lon"] = (
                lat + metres.imag / 111_195,
                metres.real / 111_195 / np.cos(np.radians(lat)),
            )
            part["time"] = seconds + random.uniform(0, 1e9)
            parts.append(part[:: random.integers(1, 7)])
    assert same_groups(found(tracks_of(*parts), by="behaviour", k=3).labels, np.repeat([0, 1, 2], 20))


@pytest.mark.parametrize("sizes", [[60], [25, 25], [200, 20, 20, 60], [10] * 100], ids=len)
def test_the_number_of_routes_is_chosen(sizes):
    tracks, routes = traffic(sizes)
    result = found(tracks)
    assert result.k == pytest.approx(len(sizes), rel=0.05)
    assert label_scores(routes, result.labels)["ari"] > 0.93


@pytest.mark.slow
def test_a_route_of_50_tracks_among_10_000_gets_its_own_cluster():
    tracks, routes = traffic([2490, 2490, 2490, 2480, 50], count=20)
    result = found(tracks)
    assert same_groups(result.labels, routes)
    assert not result.outliers[routes == 4].any()


@pytest.mark.parametrize("k", [4, None])
def test_two_percent_of_wild_tracks_are_flagged_and_neither_take_nor_bend_a_cluster(k):
    tracks, routes = traffic([150, 150, 60, 40])
    random = np.random.default_rng(1)
    scribbles = np.cumsum(random.normal(0, 2500, (8, 9)) + 1j * random.normal(0, 2500, (8, 9)), axis=1)
    wild = [track_along(corners, random, lat=52 - 9 * max(0, n - 4)) for n, corners in enumerate(scribbles)]
    result = found(tracks_of(*(tracks[i] for i in range(400)), *wild), k=k)
    assert result.k == 4
    assert same_groups(result.labels[:400], routes)
    np.testing.assert_array_equal(np.flatnonzero(result.outliers), np.arange(400, 408))


def test_a_track_between_two_routes_belongs_less_firmly_than_their_members():
    random = np.random.default_rng(0)
    offsets = np.r_[random.normal(0, 120, 40), random.normal(1000, 120, 40), 500]
    result = found(
        tracks_of(*(track_along(route_corners(0) + 1j * offset, random) for offset in offsets)), k=2
    )
    assert result.firmness[-1] < np.quantile(result.firmness, 0.1)
    assert sorted(offsets[result.representatives]) == pytest.approx([0, 1000], abs=120)


def test_scores_agree_with_a_worked_example():
    # Both clusters count as class a, so the found shares are (1, 0) against the true (4/6, 2/6).
    scores = label_scores(list("aabaab"), np.array([0, 0, 0, 1, 1, 1]))
    assert scores == pytest.approx(
        {"purity": 4 / 6, "kl": np.log(6 / 4), "ari": -0.8 / 3.7, "nmi": 0}, abs=1e-4
    )


@pytest.mark.parametrize("size", [4, 5, 11, 12])
def test_a_distinct_route_is_a_cluster_or_outliers_however_few_take_it(size):
    tracks, routes = traffic([400, 400, size], count=20)
    result = found(tracks)
    assert result.outliers[-size:].all() if size < 5 else same_groups(result.labels, routes)
