"""More tracks than are searched at once, which here is 150."""

import numpy as np
import pytest

from clustering.engine.recipes import recipe_for
from clustering.engine.routes import sampling
from clustering.engine.settings import Settings
from clustering.engine.sources import as_source
from clustering.engine.stages import ignore_progress
from tests.routes import same_groups, traffic

SIZES = [300, 200, 80, 6, 1]


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(sampling, "SEARCHED_TRACKS", 150)


def routes_of(tracks, earlier=None, **given):
    """Each track's route, or -1."""
    order, settings = np.random.default_rng(0).permutation(len(tracks)), Settings(**given)
    before = None if earlier is None else earlier[order]
    route_map, matches, _ = sampling.find_routes_of_many(
        as_source(tracks), order, settings, recipe_for(settings), ignore_progress, before
    )
    assert route_map.rules.min_tracks == given.get("min_tracks", 5)
    return np.where(matches["outlier_score"] <= 1, matches["route"], -1)[np.argsort(order)]


def test_a_route_too_rare_for_the_sample_is_found_among_the_tracks_left_over():
    tracks, truth = traffic(SIZES)
    assert same_groups(routes := routes_of(tracks), truth)
    assert np.flatnonzero(routes < 0).tolist() == [len(tracks) - 1]


def test_the_smallest_route_counts_all_the_tracks():
    tracks, truth = traffic(SIZES)
    assert same_groups(routes := routes_of(tracks, min_tracks=60), truth.clip(max=3))
    assert (routes < 0).sum() == 7


def test_tracks_beyond_the_sample_stay_on_their_earlier_routes():
    tracks, truth = traffic(SIZES[:3])
    earlier = np.where(np.arange(len(tracks)) < 10, 1, truth)
    assert same_groups(routes_of(tracks, earlier), earlier)
