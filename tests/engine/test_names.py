import numpy as np
import pytest

from clustering.engine.naming.names import name_clusters
from clustering.engine.settings import Settings
from clustering.tracks.arrays import Tracks
from clustering.tracks.regions import Circle
from clustering.tracks.segments import Clip
from clustering.units import UNITS
from tests.routes import track_along

DOVER, CALAIS = {"lat": 51.1259, "lon": 1.3126}, 37_900 - 19_400j
SCHIPHOL = {"lat": 52.309, "lon": 4.764}


def cluster(corners, attributes=None, **where):
    random = np.random.default_rng(0)
    parts = [track_along(np.array(corners), random, count=120, **{"noise": 5} | where) for _ in range(5)]
    return Tracks.from_parts(parts, ["one"] * 5, [attributes or {}] * 5)


def names(*clusters, clip=None, **settings):
    found = name_clusters(clusters, Settings(**settings), clip or Clip(), UNITS["nautical"], [], ())
    return [each.name.spelled(settings.get("either_direction", False)) for each in found]


def test_routes_share_their_places_and_twins_are_told_apart():
    lines = [0, CALAIS], [CALAIS, 0], [0, 25_000, CALAIS], [0, 25_000, CALAIS]
    out, back, other, twin = names(*(cluster(each, **DOVER) for each in lines))
    assert (out, back) == ("Dover → Calais", "Calais → Dover")
    assert other.startswith("Dover → Calais by the")
    assert len({out, other, twin}) == 3
    assert names(cluster([0, CALAIS], **DOVER), either_direction=True) == ["Dover ↔ Calais"]


def test_an_aircraft_is_named_by_its_airport_and_an_end_on_the_boundary_by_its_side():
    clip = Clip(Circle(*SCHIPHOL.values(), 40_000))
    arrivals = clip.cut(cluster([90_000, 3000], speed=100, **SCHIPHOL)).tracks
    assert names(arrivals, clip=clip) == ["East → Amsterdam (AMS)"]


def test_the_users_own_columns_win_but_a_destination_alone_does_not():
    both, one = {"From": "Berth 4", "dest_port": "Quai Nord"}, {"destination": "FOR ORDERS"}
    assert names(cluster([0, CALAIS], both, **DOVER)) == ["Berth 4 → Quai Nord"]
    assert names(cluster([0, CALAIS], one, **DOVER)) == ["Dover → Calais"]


def test_a_place_far_from_any_town_goes_by_its_position():
    assert names(cluster([0, 11_120j], lat=-40, lon=-120)) == ["40.00°S 120.00°W → 39.90°S 120.00°W"]


@pytest.mark.parametrize(
    ("corners", "name"),
    [
        ([0, 9000], "Straight"),
        ([0, 9000, 9000 - 9000j], "Turn to the right"),
        (3000 * np.exp(1j * np.linspace(0, 2 * np.pi, 40)), "Loop to the left"),
        (3000 * np.exp(-1j * np.linspace(0, 6 * np.pi, 90)), "3 loops to the right"),
        (3000 * (np.arange(8) + 1j * (np.arange(8) % 2)), "Zigzag, 6 turns"),
    ],
)
def test_a_shape_is_described(corners, name):
    assert names(cluster(corners), by="shape") == [name]


def test_a_behaviour_is_described_in_the_datasets_units():
    stopping = cluster([0, 30_000], speed=6.17)
    stopping.samples["time"] += np.tile(np.arange(120) // 20 * 900, 5)
    assert names(stopping, cluster([0, 30_000], speed=10.3), by="behaviour") == [
        "12 kt, frequent stops",
        "20 kt, steady",
    ]
