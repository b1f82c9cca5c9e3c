"""A route map holds only the lines of the tracks that are left."""

import numpy as np
import pytest

from clustering.engine.preprocessing.batch import Frame
from clustering.engine.recipes import recipe_for
from clustering.engine.routes.finding import find_routes
from clustering.engine.routes.forgetting import redrawn
from clustering.engine.routes.paths import Paths
from clustering.engine.routes.route_map import RouteMap
from clustering.engine.settings import Settings
from clustering.engine.stages import ignore_progress
from tests.routes import traffic


def routes_of(sizes, either_direction=False):
    points = Frame.fit_transform(traffic(sizes)[0], Settings())[1]["path"]
    if either_direction:
        points[::2] = points[::2, ::-1]
    paths, settings = Paths.of(points, np.ones((len(points), 2))), Settings(either_direction=either_direction)
    return paths, *find_routes(paths, settings, recipe_for(settings), ignore_progress)


@pytest.mark.parametrize("either_direction", [False, True])
def test_with_every_track_left_the_exemplars_stay(either_direction):
    paths, route_map, matches = routes_of([50, 8], either_direction)
    after = redrawn(route_map, matches, paths.take)
    assert after.offsets.tolist() == [0, 40, 48]
    np.testing.assert_array_equal(after.exemplars, route_map.exemplars)


def test_a_route_with_no_tracks_left_takes_none_and_the_others_keep_their_numbers():
    paths, route_map, matches = routes_of([12, 10, 8])
    left = paths.take(np.arange(15, 30))
    stored = redrawn(route_map, matches[15:], left.take).to_arrays()
    after = RouteMap.from_arrays(stored)
    assert sorted(after.exemplars.tolist()) == sorted(left.points.tolist())
    again = after.match(paths)
    assert (again["outlier_score"] > 1).tolist() == [True] * 12 + [False] * 18
    assert again["route"][12:].tolist() == matches["route"][12:].tolist()
    assert len(after.corridors()) == 2


def test_with_no_tracks_left_every_track_is_an_outlier():
    paths, route_map, matches = routes_of([8])
    after = redrawn(route_map, matches[:0], paths.take)
    assert (len(after.exemplars), len(after.corridors()), len(after.places.peaks)) == (0, 0, 0)
    assert (after.match(paths)["outlier_score"] > 1).all()
