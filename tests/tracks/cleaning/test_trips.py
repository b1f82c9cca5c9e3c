from dataclasses import replace

import numpy as np
import pytest

from clustering.tracks.cleaning.building import build_tracks
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.geodesy import step_lengths
from tests.tracks.cleaning.journeys import build, journey, set_aside, sizes, upload


def kilometres(built):
    tracks = built.tracks
    return [step_lengths(tracks[i]["lat"], tracks[i]["lon"]).sum() / 1000 for i in range(len(tracks))]


def test_a_long_stay_in_the_middle_of_a_voyage_ends_one_trip_and_starts_another():
    built = build(journey((7200, 6), (86400, 0), (3600, 6j), every=60, noise=5))
    assert kilometres(built) == pytest.approx([43.2, 21.6], abs=0.1)
    assert set_aside(built) == {"stopped": 1439}


@pytest.mark.parametrize(("every", "dwell"), [(2, 90), (10, 120), (60, 120), (60, 900)])
def test_a_ferry_that_shuttles_all_day_becomes_its_crossings(every, dwell):
    built = build(journey(*[(900, 7), (dwell, 0), (900, -7), (dwell, 0)] * 10, every=every, noise=3))
    assert kilometres(built) == pytest.approx([6.3] * 20, rel=0.15)


def test_a_bus_is_not_cut_at_its_stops():
    assert len(build(journey(*[(120, 9), (90, 0), (120, 9j), (240, 0)] * 5, (60, 9), noise=3)).tracks) == 1


def test_a_search_pattern_and_laps_of_a_circuit_stay_whole():
    assert len(build(journey(*[(300, 50), (10, 50j), (300, -50), (10, 50j)] * 6)).tracks) == 1
    assert len(build(journey(*[(25, 4), (25, 4j), (25, -4), (25, -4j)] * 30, every=1)).tracks) == 1


def test_a_moored_boat_never_moved_even_with_a_stray_fix():
    samples = journey((86400, 0), every=180, noise=8)
    samples["lat"][200] += 0.005
    built = build(samples)
    assert len(built.tracks) == 0
    assert set_aside(built) == {"never_moved": 481}


def test_a_boat_swinging_at_anchor_never_moved():
    swing = [(600, 0.04 * np.exp(1j * turn)) for turn in np.linspace(0, 12 * np.pi, 144)]
    assert set_aside(build(journey(*swing, every=60, noise=4))).keys() == {"never_moved"}


def test_a_short_trip_of_a_mostly_parked_car_is_found():
    built = build(journey((80000, 0), (300, 15), (80000, 0), noise=3))
    assert kilometres(built) == pytest.approx([4.5], abs=0.4)


def test_a_walk_across_a_square_is_a_track():
    assert sizes(build(journey((30, 1.3), every=1))) == [31]


def test_a_silence_ends_a_trip():
    samples = journey((1200, 10))
    samples["time"][60:] += 3600
    assert sizes(build(samples)) == [60, 61]
    assert sizes(build(samples, gap_minutes=90, keep_stops=True)) == [121]


def test_a_flight_out_of_range_over_the_ocean_stays_one_trip():
    samples = np.delete(journey((14400, 240j), lat=10), slice(300, 1000))
    assert sizes(build(samples)) == [741]
    assert sizes(build(samples, gap_minutes=30)) == [300, 441]


def test_an_animal_with_a_fix_every_six_hours_is_one_track():
    assert sizes(build(journey((30 * 86400, 0.05), every=21600))) == [121]


def test_a_lone_position_is_set_aside_and_stops_nothing():
    built = build_tracks([upload(lone=journey((10, 5))[:1], mover=journey((600, 5)))], CleaningOptions())
    assert built.tracks.object_ids == ["mover"]
    assert set_aside(built) == {"lone": 1}


def test_a_change_of_named_trip_starts_a_track():
    positions = upload(bus=journey((990, 10)))
    labels = [positions.labels[0]._replace(trip=trip) for trip in ("out", "", "back")]
    label_of = np.repeat(np.array([0, 1, 0, 2], "<u4"), [20, 5, 35, 40])
    assert sizes(build_tracks([replace(positions, labels=labels, label_of=label_of)], CleaningOptions())) == [
        60,
        40,
    ]


def test_the_thresholds_can_be_changed():
    samples = journey((600, 10), (300, 0), (100, 10))
    assert len(build(samples).tracks) == 1
    assert len(build(samples, stop_minutes=3).tracks) == 2
    assert len(build(samples, stop_minutes=3, keep_stops=True).tracks) == 1
    assert len(build(samples, stop_minutes=3, min_distance=2000).tracks) == 1
    assert set_aside(build(samples, min_positions=500)) == {"short_trip": 101}
    assert build(samples).thresholds["stop_radius"] == pytest.approx(200, abs=1)


def test_as_is_makes_each_id_one_track_less_its_bad_fixes():
    voyage = journey((600, 10), (3600, 0), (600, 10))
    voyage["lat"][20] += 1
    positions = upload(a=voyage, b=journey((600, 0)), c=voyage[:1])
    built = build_tracks([positions], CleaningOptions(as_is=True))
    assert dict(zip(built.tracks.object_ids, sizes(built), strict=True)) == {"a": 480, "b": 61, "c": 1}
