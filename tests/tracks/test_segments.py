import numpy as np
import pytest
import shapely

from clustering.tracks.arrays import Tracks
from clustering.tracks.geodesy import step_lengths
from clustering.tracks.lines import lengths
from clustering.tracks.regions import Circle, Polygons
from clustering.tracks.scope import Scope
from clustering.tracks.segments import Clip
from tests.routes import scribbles, track_along


def tracks_along(*lines, count=2, **where):
    parts = [
        track_along(np.array(line), np.random.default_rng(0), noise=0, count=count, **where) for line in lines
    ]
    return Tracks.from_parts(parts, [f"t{n}" for n in range(len(parts))], rests=np.full(len(parts), 600.0))


@pytest.mark.parametrize("lon", [4, 180])
def test_a_track_is_cut_on_the_circle_though_no_position_is_inside(lon):
    tracks = tracks_along([-9000, 9000], [-9000 + 3000j, 9000 + 3000j], lon=lon)
    [segment] = (cut := Clip(Circle(52, lon, 2000)).cut(tracks).tracks)
    assert lengths(cut) == pytest.approx([4000], abs=2)
    assert segment["time"] - tracks[0]["time"][0] == pytest.approx([7000 / 8, 11_000 / 8], abs=1)
    assert cut.rests.tolist() == [0]


@pytest.mark.parametrize("lon", [4, 180])
def test_a_track_that_enters_twice_gives_two_segments_and_one_inside_is_itself(lon):
    ring = shapely.box(lon - 0.1, 51.9, lon + 0.1, 52.1) - shapely.box(lon - 0.02, 51.98, lon + 0.02, 52.02)
    tracks = tracks_along([-20_000, 20_000], [3000, 4000], lon=lon, count=3)
    found = Clip(Polygons(shapely.MultiPolygon([ring]))).cut(tracks)
    assert (found.sources.tolist(), found.is_whole.tolist()) == ([0, 0, 1], [False, False, True])
    assert lengths(found.tracks)[:2] == pytest.approx([5477] * 2, abs=10)
    assert found.tracks.fingerprints()[2] == tracks.fingerprints()[1]
    assert found.tracks.rests[2] == 600


def test_an_area_that_is_split_at_180_degrees_is_one():
    halves = shapely.MultiPolygon([shapely.box(179, 51, 180, 53), shapely.box(-180, 51, -179, 53)])
    [segment] = Clip(Polygons(halves)).cut(tracks_along([-140_000, 130_000], lon=180, count=3)).tracks
    assert segment["lon"][[0, -1]] == pytest.approx([179, -179], abs=0.01)


def test_a_band_is_cut_at_its_heights_but_not_where_a_level_flight_wavers():
    tracks = tracks_along(*[[0, 6000]] * 3, count=7)
    tracks.samples["altitude"][:14] = [
        0,
        np.nan,
        2000,
        3000,
        4000,
        5000,
        6000,
        2000,
        2500,
        2510,
        2490,
        2520,
        2500,
        2000,
    ]
    found = Clip(None, 1500, 2500).cut(tracks)
    assert (found.sources.tolist(), found.is_whole.tolist()) == ([0, 1], [False, True])
    assert lengths(found.tracks)[0] == pytest.approx(1000, abs=1)


def test_what_is_inside_an_area_and_outside_it_add_up_to_the_track():
    tracks = Tracks.from_parts(scribbles(40), ["one"] * 40)
    star = shapely.Polygon(
        [
            (4 + r * np.cos(a), 52 + r * np.sin(a))
            for a, r in zip(np.arange(10) * 0.628, [0.1, 0.03] * 5, strict=True)
        ]
    )
    inside, outside = (Clip(Polygons(each)).cut(tracks) for each in (star, shapely.box(0, 48, 8, 56) - star))
    total = sum(np.bincount(each.sources, lengths(each.tracks), 40) for each in (inside, outside))
    assert total == pytest.approx(lengths(tracks), rel=1e-6)
    assert shapely.dwithin(star, shapely.points(inside.tracks.samples[["lon", "lat"]].tolist()), 1e-5).all()


def test_a_circles_outline_lies_on_its_radius():
    [ring] = Circle(70, 179, 500_000).rings()
    assert [step_lengths(np.r_[70, lat], np.r_[179, lon])[0] for lon, lat in ring[::17]] == pytest.approx(
        [500_000] * 8
    )


def test_two_spellings_of_a_part_are_one():
    assert Scope(within=" 37.50, -122 ,74080 m", below="FL100") == Scope(
        within="37.5,-122,40NM", below="10000ft"
    )
    assert Scope(within="51.47,0.00005,5km").area_name is None


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"within": "-122,37,5km"}, "latitude comes first"),
        ({"within": "37,-122"}, "RADIUS"),
        ({"within": "37,-122,40"}, "its unit"),
        ({"above": "2km", "below": "1km"}, "nothing is both"),
    ],
)
def test_a_part_that_makes_no_sense_is_refused(given, said):
    with pytest.raises(ValueError, match=said):
        Scope(**given)
