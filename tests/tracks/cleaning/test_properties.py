"""What holds for any positions. `MORE_EXAMPLES=50 pytest tests/tracks/cleaning.py` looks much harder."""

from dataclasses import replace

import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import example, given
from hypothesis import strategies as st

from clustering.formats.writers.map_files import within_one_world
from clustering.tracks.arrays import SAMPLE, Tracks, decode_samples, encode_samples
from clustering.tracks.cleaning.building import build_tracks
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.geodesy import EARTH_RADIUS_M, lat_lon, project, step_lengths, unit_vectors
from clustering.tracks.lines import simplified_lines
from clustering.tracks.positions import Positions
from clustering.tracks.reasons import Reason
from tests.properties import examples
from tests.tracks.cleaning.journeys import NOON, set_aside, upload

SPHERE = pyproj.Geod(a=EARTH_RADIUS_M, f=0)
places = st.tuples(
    st.floats(-90, 90) | st.sampled_from([-90, 90, 89.9999, 0]),
    st.floats(-180, 180) | st.sampled_from([-180, 180, 179.9999, 0]),
)
cleanings = st.builds(
    CleaningOptions,
    as_is=st.booleans(),
    keep_jumps=st.booleans(),
    keep_stops=st.booleans(),
    min_positions=st.integers(1, 3),
    **dict.fromkeys(
        ("max_speed", "gap_minutes", "stop_minutes", "stop_radius", "min_distance"),
        st.sampled_from([None] * 12 + [1e-300, 0.5, 30, 1e9]),
    ),
)


def metres(one, other):
    return step_lengths(*np.array([one, other], float).T)[0]


@st.composite
def recordings(draw, untimed_shares=(0,)):
    """Legs of travel and rest from anywhere, with silences, strays, repeats and clashing times."""
    (lat, lon), time, rows = draw(places), NOON, []
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    for _ in range(draw(st.integers(1, 6))):
        every, speed = random.choice([0, 0.2, 4, 60, 60, 3600]), random.choice([0, 0.1, 7, 7, 230, 5000])
        bearing = random.choice([0, 90, 270, 200])
        for _ in range(random.choice([1, 2, 5, 30])):
            lon, lat, _ = SPHERE.fwd(lon, lat, bearing, speed * max(every, 1))
            time += every
            stray = SPHERE.fwd(lon, lat, 45, random.choice([0, 300, 1e6], p=[0.9, 0.05, 0.05]))
            rows.append((time, stray[1], stray[0], random.choice([np.nan, 10, 20]), np.nan, np.nan))
    samples = np.array(rows, SAMPLE)
    samples["time"][random.random(len(rows)) < draw(st.sampled_from(untimed_shares))] = np.nan
    return samples


any_recordings = recordings(untimed_shares=(0, 0, 0.2, 0.8, 1))


def contents(built):
    return sorted(zip(built.tracks.object_ids, built.tracks.fingerprints(), strict=True))


@examples(60)
@given(any_recordings, any_recordings, any_recordings, cleanings)
def test_every_row_is_in_one_track_or_set_aside(one, other, later, options):
    built = build_tracks([upload(a=one, b=other), upload("b.csv", a=later)], options)
    kept = built.positions.samples[built.reasons == Reason.KEPT]
    assert sorted(row.tobytes() for row in kept) == sorted(row.tobytes() for row in built.tracks.samples)
    reports = [built.report([source]) for source in (0, 1)]
    assert [report.rows_read for report in reports] == [len(one) + len(other), len(later)]
    assert sum(report.rows_set_aside for report in reports) == set_aside(built).total()
    for index in range(len(built.tracks)):
        times = built.tracks[index]["time"]
        assert len(times) >= (1 if options.as_is else options.min_positions)
        assert (np.diff(times[~np.isnan(times)]) >= 0).all()


@examples(40)
@given(recordings(), cleanings, st.integers(0, 2**32))
def test_neither_the_order_of_timed_rows_nor_their_split_into_files_changes_the_paths(samples, options, seed):
    # Only rows that share a time keep their order in the file.
    samples = samples[np.unique(samples["time"], return_index=True)[1]]
    shuffled = np.random.default_rng(seed).permutation(samples)
    expected = build_tracks([upload(a=samples)], options)
    assert contents(build_tracks([upload(a=shuffled)], options)) == contents(expected)
    found = build_tracks([upload(a=shuffled[::2]), upload("b.csv", a=shuffled[1::2])], options).tracks
    assert found.offsets.tolist() == expected.tracks.offsets.tolist()
    for field in ("time", "lat", "lon"):
        assert found.samples[field].tolist() == expected.tracks.samples[field].tolist()


@examples(40)
@given(any_recordings, any_recordings, cleanings)
def test_objects_do_not_affect_each_other(one, other, options):
    apart = contents(build_tracks([upload(a=one)], options)) + contents(
        build_tracks([upload(b=other)], options)
    )
    assert contents(build_tracks([upload(a=one, b=other)], options)) == apart


@examples(40)
@given(any_recordings, cleanings)
def test_the_same_file_twice_adds_nothing(samples, options):
    twice = build_tracks([upload(a=samples), upload("b.csv", a=samples)], options)
    assert contents(twice) == contents(build_tracks([upload(a=samples)], options))
    assert twice.report([1]).rows_kept == 0


@examples(30)
@given(any_recordings)
def test_ordering_a_second_time_changes_nothing(samples):
    """The other rules pick their thresholds from the rows, so they may differ once some are gone."""
    options = CleaningOptions(as_is=True, keep_jumps=True)
    once = build_tracks([upload(a=samples)], options)
    assert contents(build_tracks([upload(a=once.tracks.samples)], options)) == contents(once)


@examples(30)
@given(places, st.floats(0, 360), st.floats(1, 8000), st.sampled_from([1, 10, 60, 600]), st.integers(20, 60))
def test_steady_travel_anywhere_is_one_whole_track(place, bearing, speed, every, count):
    seconds = every * np.arange(count)
    samples = np.full(count, np.nan, SAMPLE)
    lat, lon = (np.full(count, degrees, float) for degrees in place)
    samples["lon"], samples["lat"], _ = SPHERE.fwd(lon, lat, np.full(count, bearing), speed * seconds)
    samples["time"] = NOON + seconds
    tracks = build_tracks([upload(a=samples)], CleaningOptions()).tracks
    assert (len(tracks), tracks.samples.tobytes()) == (1, samples.tobytes())


@examples(15)
@given(any_recordings, st.text())
def test_stored_positions_and_samples_come_back_the_same(samples, text):
    positions = upload(a=samples)
    positions = replace(positions, labels=[positions.labels[0]._replace(attributes=((text, text),))])
    back = Positions.decode(positions.encode())
    assert (back.labels, back.lines.tolist()) == (positions.labels, positions.lines.tolist())
    assert back.samples.tobytes() == decode_samples(encode_samples(samples)).tobytes() == samples.tobytes()


@examples(100)
@given(places, places)
def test_distances_agree_with_proj(one, other):
    ends = (*one[::-1], *other[::-1])
    # A chord hardly grows near the antipode, so precision there is a few decimetres.
    assert metres(one, other) == pytest.approx(SPHERE.inv(*ends)[2], rel=1e-7, abs=1e-6)
    assert metres(one, other) == pytest.approx(pyproj.Geod(ellps="WGS84").inv(*ends)[2], rel=0.006, abs=1e-6)


@examples(100)
@given(places, places, places)
def test_distance_is_a_metric(one, other, third):
    assert (metres(one, one), metres(one, other)) == (0, metres(other, one))
    assert metres(one, third) <= (metres(one, other) + metres(other, third)) * (1 + 1e-7) + 1e-6


@examples(50)
@given(places)
def test_a_place_is_the_same_however_it_is_written(place):
    lat, lon = place
    back = lat_lon(unit_vectors(np.array(lat, float), np.array(lon, float)))
    pairs = [(place, back), ((lat, 180), (lat, -180)), ((90, lon), (90, 0)), ((-90, lon), (-90, 0))]
    assert [metres(*pair) for pair in pairs] == pytest.approx([0] * 4, abs=1e-6)


@examples(100)
@given(places, st.floats(0, 360), st.floats(0, 19e6))
def test_the_projection_keeps_distance_and_bearing_from_its_centre(centre, bearing, distance):
    lon, lat, _ = SPHERE.fwd(*centre[::-1], bearing, distance)
    there, middle = unit_vectors(*np.array([(lat, lon), centre], float).T)
    assert project(there, middle) == pytest.approx(distance * np.exp(1j * np.radians(90 - bearing)), abs=1e-3)


@examples(60)
@given(st.lists(places, min_size=1, max_size=6))
@example([(0, 170), (0, 180), (5, 180), (5, -170)])
def test_a_line_cut_at_180_degrees_stays_on_the_map_and_loses_nothing(path):
    samples = np.array([(0, *place, 0, 0, 0) for place in path], SAMPLE)
    lines = simplified_lines(Tracks.from_parts([samples], ["a"]))
    (shape,) = within_one_world(lines)
    assert np.abs(shapely.get_coordinates(shape)[:, 0]).max() <= 180
    assert shape.length == pytest.approx(lines[0].length, abs=1e-9)
