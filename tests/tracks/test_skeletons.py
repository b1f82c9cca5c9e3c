import numpy as np
import pytest
import shapely

from clustering.tracks.lines import tolerances
from clustering.tracks.skeletons import sift, skeletons_of

SHAPES = {
    "box": shapely.box(7, 46, 9, 47.5),
    "tiny box": shapely.box(8, 47, 8.002, 47.001),
    "crossed lasso": shapely.make_valid(shapely.Polygon([(6, 45), (10, 49), (10, 45), (6, 49), (8, 47)])),
    "ring": shapely.Point(8, 47).buffer(2).difference(shapely.Point(8, 47).buffer(1)),
    "gate": shapely.LineString([(7, 47), (9, 47)]),
    "world": shapely.box(-180, -90, 180, 90),
}


@pytest.fixture(scope="module")
def lines():
    """Random walks from a metre to a thousand kilometres, and some that stand still."""
    random, count = np.random.default_rng(0), 8000
    sizes = 10 ** random.uniform(-6, 0, (count, 1, 1)) * (random.random((count, 1, 1)) > 0.02)
    return shapely.linestrings(
        random.normal([8, 47], 1.5, (count, 1, 2)) + sizes * random.normal(size=(count, 30, 2)).cumsum(1)
    )


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_what_is_sure_touches_and_what_comes_near_is_never_ruled_out(lines, shape):
    [(sure, doubtful)] = sift(skeletons_of(lines), [shape])
    near = np.flatnonzero(shapely.dwithin(shape, lines, tolerances(lines)))
    assert shapely.intersects(shape, lines[sure]).all()
    assert len(near)
    assert np.isin(near, np.r_[sure, doubtful]).all()
    assert len(doubtful) < len(lines) / 3
