import numpy as np
import pytest
import shapely

from clustering.reports.maps import StillMap
from clustering.units import METRIC


def is_land(still, lon, lat):
    rings = [
        np.array([each.split(",") for each in path.split("L")], float) for path in still.land().split("M")[1:]
    ]
    [point] = still.pixels(np.array([[lon, lat]], float))
    polygons = [shapely.Polygon(ring) for ring in rings if len(ring) > 3]
    return sum(shapely.contains_xy(each, *point) for each in polygons if each.area) % 2 == 1


@pytest.mark.parametrize(
    ("line", "land", "sea"),
    [
        ([[-74.2, 40.4], [-73.8, 40.8]], (-73.92, 40.66), (-73.9, 40.45)),
        ([[177, -19], [-178, -16]], (178, -17.8), (-179.5, -18.8)),
        ([[40, 35], [60, 48]], (58, 42), (51, 42)),
        ([[-170, -80], [0, 0], [170, 70]], (0, -78), (-140, 42)),
    ],
    ids=["a harbour", "across 180 degrees", "the Caspian", "the world"],
)
def test_land_and_sea_lie_where_they_should(line, land, sea):
    still = StillMap([np.array(line, float)], 900, 620)
    assert (is_land(still, *land), is_land(still, *sea)) == (True, False)


def test_the_scale_bar_is_as_long_as_it_says():
    still = StillMap([line := np.array([[10, 60], [10.18, 60]])], 900, 620)
    words, pixels = still.scale_bar(METRIC)
    assert (words, 10 * pixels) == ("1 km", pytest.approx(np.ptp(still.pixels(line)[:, 0]), rel=0.01))
