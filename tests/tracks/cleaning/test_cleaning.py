import numpy as np
import pytest

from tests.tracks.cleaning.journeys import build, journey, rows_set_aside, set_aside, sizes

MOVERS = {"walker": (1.4, 1), "car": (20, 5), "ship": (7, 60), "airliner": (230, 4), "gull": (8, 600)}


@pytest.mark.parametrize(("speed", "every"), MOVERS.values(), ids=MOVERS)
@pytest.mark.parametrize(
    "bad", [[0], [1], [50], [99], [100], [0, 1], [40, 41, 42], [40, 42], [40, 44], [0, 60]]
)
def test_jumps_go_and_every_good_position_stays(speed, every, bad):
    samples = journey((100 * every, speed), every=every, noise=1)
    samples["lat"][bad] += 2
    built = build(samples)
    assert rows_set_aside(built) == bad
    assert set_aside(built) == {"jump": len(bad)}
    assert sizes(built) == [101 - len(bad)]


def test_scattered_jumps_in_a_row_all_go():
    samples = journey((1000, 10))
    samples["lat"][30:33] += [1, -2, 3]
    assert rows_set_aside(build(samples)) == [30, 31, 32]


def test_a_bad_first_fix_after_a_silence_goes():
    samples = journey((500, 10), (7200, 0), (500, 10j))
    samples = np.delete(samples, slice(51, 770))
    samples["lon"][51] += 0.3
    built = build(samples)
    assert rows_set_aside(built) == [51]
    assert sizes(built) == [51, 50]


def test_a_walker_who_boards_a_train_loses_nothing():
    assert sizes(build(journey((20000, 1.4), (200, 40), (3000, 1.4j), noise=2))) == [2321]


def test_positions_repeated_by_a_receiver_are_stale_and_not_jumps():
    samples = journey((600, 230), every=1)
    for field in ("lat", "lon"):
        samples[field] = samples[field][np.arange(601) // 8 * 8]
    assert (sizes(built := build(samples)), set_aside(built)) == ([76], {"stale": 525})


def test_a_long_stretch_elsewhere_becomes_its_own_track():
    samples = journey((1000, 10))
    samples["lat"][50:] += 5
    assert sizes(build(samples)) == [50, 51]
    assert sizes(build(samples, as_is=True)) == [101]


def test_jumps_can_be_kept_or_defined_by_a_speed():
    samples = journey((1000, 10))
    samples["lat"][50] += 0.003
    assert sizes(build(samples)) == [101]
    assert rows_set_aside(build(samples, max_speed=20)) == [50]
    samples["lat"][50] += 1
    assert sizes(build(samples, keep_jumps=True)) == [101]


@pytest.mark.parametrize("lon", [179.9, -0.1])
def test_a_track_across_the_180th_or_the_prime_meridian_stays_whole(lon):
    built = build(journey((3000, 10), lon=lon))
    assert sizes(built) == [301]
    assert built.tracks[0]["lon"].min() < 0 < built.tracks[0]["lon"].max()


def test_of_two_positions_at_one_time_the_one_on_the_track_stays():
    samples = journey((200, 10))
    stray = samples[[7]]
    stray["lat"] -= 0.001
    built = build(np.concatenate([stray, samples, samples[[3]]]))
    assert set_aside(built) == {"same_time": 1, "duplicate": 1}
    assert built.tracks[0].tobytes() == samples.tobytes()


def test_of_two_duplicates_the_one_with_an_altitude_stays():
    samples = journey((200, 10))
    fuller = samples[[5]]
    fuller["altitude"] = 12
    assert build(np.concatenate([samples, fuller])).tracks[0]["altitude"][5] == 12


def test_untimed_positions_keep_file_order_and_their_repeats():
    samples = journey((100, 10), (50, 0), (100, -10 + 5j))
    samples["time"] = np.nan
    assert build(samples).tracks[0].tobytes() == samples.tobytes()


def test_an_untimed_track_loses_a_wild_point_but_not_a_long_straight():
    samples = journey((300, 10), (10, 200), (300, 10j))
    samples["time"] = np.nan
    samples["lat"][10] += 3
    assert rows_set_aside(build(samples)) == [10]


def test_positions_without_a_time_stay_between_their_neighbours():
    samples = journey((300, 10))
    samples["time"][[0, 1, 12, 13, 30]] = np.nan
    assert build(samples).tracks[0].tobytes() == samples.tobytes()


def test_a_position_without_a_time_has_no_place_among_shuffled_rows():
    samples = journey((300, 10))[np.random.default_rng(0).permutation(31)]
    samples["time"][4] = np.nan
    assert set_aside(build(samples)) == {"no_time": 1}


def test_a_second_receiver_with_a_late_clock_does_not_make_a_flight_zigzag():
    samples = journey((1200, 200), every=4)
    late = samples[100:120].copy()
    late["time"] += 9
    built = build(np.concatenate([samples, late]))
    assert (np.diff(built.tracks[0]["lon"]) > 0).all()
    assert sizes(built) == [len(samples)]


@pytest.mark.parametrize(("seconds", "degrees"), [(9, 0), (2, 1)], ids=["late clock", "far away"])
def test_a_second_source_along_most_of_a_flight_is_not_taken_for_its_speed(seconds, degrees):
    samples = journey((1200, 200), every=4)
    other = samples[20:280].copy()
    other["time"] += seconds
    other["lat"] += degrees
    built = build(np.concatenate([samples, other]))
    assert built.tracks[0].tobytes() == samples.tobytes()
    assert sizes(built)[1:] == [len(other)] * degrees


def test_a_satellite_is_not_too_fast():
    assert sizes(build(journey((600, 7000), lat=0))) == [61]
