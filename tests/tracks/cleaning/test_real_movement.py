"""A position that shows real movement is kept."""

import numpy as np
import pytest
from scipy.signal import lfilter

from clustering.tracks.arrays import DAY_S
from clustering.tracks.cleaning.building import build_tracks
from clustering.tracks.cleaning.clocks import ROLLOVER_S
from clustering.tracks.cleaning.options import CleaningOptions
from tests.tracks.cleaning.journeys import NOON, build, journey, rows_set_aside, set_aside, sizes, upload


def wandering(speed, every, count, seed, noise=2):
    """At any rate of fixes, it bends by about a right angle from end to end."""
    headings = np.random.default_rng(seed).normal(0, 1.5 / np.sqrt(count), count).cumsum()
    samples = journey(
        *((1, speed * every * np.exp(1j * each)) for each in headings), every=1, noise=noise, lat=0, seed=seed
    )
    samples["time"] = NOON + every * np.arange(count + 1)
    return samples


def kept_share(built):
    return np.mean(built.reasons == 0)


@pytest.mark.parametrize("speed", [0.01, 0.05, 0.3, 1.4, 8, 40, 300])
def test_any_mover_at_any_rate_of_fixes_is_one_whole_track(speed):
    for seed, every in enumerate([0.1, 1, 10, 60, 600, 3600, DAY_S]):
        # Far enough to stand out from the noise, and not around the world.
        count = int(np.clip(400 / (speed * every), 60, 50_000))
        if not 40 < speed * every * count < 8e6:
            continue
        built = build(wandering(speed, every, count, seed))
        assert (every, len(built.tracks), kept_share(built)) == (every, 1, pytest.approx(1, abs=0.02))


@pytest.mark.parametrize("every", [1, 10, 60, 600])
@pytest.mark.parametrize("noise", [1, 5, 12])
def test_noise_at_rest_is_never_a_track(every, noise):
    assert sizes(build(journey((20_000, 0), every=every, noise=noise))) == []


@pytest.mark.parametrize(
    ("speed", "side"), [(8, 30), (4, 25), (40, 40)], ids=["drone", "small drone", "circuit"]
)
def test_a_flight_that_stays_near_its_start_is_kept(speed, side):
    laps = [(side, speed * way) for way in (1, 1j, -1, -1j)]
    assert kept_share(build(journey((20, 0), *laps, (20, 0), every=1, noise=1))) == 1


def test_a_drone_that_surveys_one_field_for_half_an_hour_has_not_stopped():
    rows = [(12, 8), (1, 4j), (12, -8), (1, 4j)] * 8 + [(16, -4j)]
    assert kept_share(build(journey(*rows * 8, every=1, noise=1))) == 1


@pytest.mark.parametrize("parked", [0, 1800])
@pytest.mark.parametrize("pace", [0.7, 1.3])
def test_a_hike_between_two_drives_is_kept(parked, pace):
    hike = [(1500, pace * way) for way in (1, 1j, -1, -1j)]
    built = build(journey((1800, 25), (parked, 0), *hike, (parked, 0), (1800, -25), noise=3))
    assert np.mean(built.reasons[180 + parked // 10 :][:600] == 0) > 0.95
    assert len(built.tracks) == (3 if parked else 1)


def test_a_drifter_that_runs_aground_has_stopped_there():
    built = build(journey((40_000, 0.06), (60_000, 0), every=100, noise=3))
    assert sizes(built) == [pytest.approx(400, abs=15)]


@pytest.mark.parametrize(("speed", "every"), [(0.01, 300), (0.02, 60)])
def test_a_tortoise_that_winds_about_one_place_on_its_way_has_not_stopped(speed, every):
    headings = np.random.default_rng(2).normal(0, 0.3, 399).cumsum()
    legs = ((every, speed * np.exp(1j * each)) for each in headings)
    assert sizes(build(journey(*legs, every=every, noise=2, lat=0, seed=2))) == [400]


def aimless(speed, every, turning, seed, count=399):
    headings = np.random.default_rng(seed).normal(0, turning, count).cumsum()
    return [(every, speed * np.exp(1j * each)) for each in headings]


@pytest.mark.parametrize(
    ("speed", "every", "turning"),
    [(0.02, 60, 0.3), (0.01, 1800, 0.7), (0.01, 1800, 3), (0.2, 60, 0.7), (0.3, 10, 0.7)],
)
def test_an_aimless_wander_within_a_kilometre_is_kept(speed, every, turning):
    walks = (
        journey(*aimless(speed, every, turning, seed), every=every, noise=2, seed=seed) for seed in range(8)
    )
    assert min(kept_share(build(each)) for each in walks) > 0.95


def test_a_grazers_long_rest_ends_its_trip():
    day = [*aimless(0.05, 60, 0.5, 0), (200 * 60, 0), *aimless(0.05, 60, 0.5, 1)]
    assert sizes(build(journey(*day, every=60, noise=2))) == [pytest.approx(400, abs=20)] * 2


@pytest.mark.parametrize("seed", range(4))
def test_a_boat_that_veers_about_its_anchor_and_a_drifting_fix_are_no_wander(seed):
    random = np.random.default_rng(seed)
    veering = 70 * np.exp(1j * random.normal(0, 0.1, 400).cumsum())
    drifting = lfilter([1], [1, -0.9], random.normal(0, 4, (400, 2)) @ [1, 1j])
    for places in (veering, drifting):
        assert sizes(build(journey(*((60, step / 60) for step in np.diff(places)), every=60, noise=2))) == []


@pytest.mark.parametrize("noise", [3, 12])
def test_noise_does_not_turn_a_drifters_rest_into_a_meander(noise):
    built = build(journey((40_000, 0.06), (60_000, 0), (40_000, 0.06), every=100, noise=noise))
    assert np.mean(built.reasons[430:970] == 0) == 0


@pytest.mark.parametrize(("speed", "period", "burst"), [(0.3, 3600, 10), (14, 1800, 20), (6, 50_000, 200)])
def test_bursts_of_fixes_on_one_journey_are_one_track(speed, period, burst):
    samples = journey((8 * period, speed), every=2, noise=3)
    samples = samples[(samples["time"] - NOON) % period < burst]
    assert sizes(build(samples)) == [len(samples)]


def test_a_daily_glimpse_of_the_same_flight_is_no_burst():
    days = [journey((200, 200), every=4) for _ in range(6)]
    for number, day in enumerate(days):
        day["time"] += number * DAY_S
    assert sizes(build(np.concatenate(days))) == [51] * 6


def test_a_silence_at_home_between_outings_ends_a_trip():
    outing = [(6 * 3600, 5), (6 * 3600, -5), (7 * 3600, 0)]
    samples = journey(*outing * 3, every=3600)
    assert sizes(build(samples[np.arange(len(samples)) % 19 <= 12][:-1])) == [13] * 3


@pytest.mark.parametrize("as_is", [False, True])
@pytest.mark.parametrize("tick", [1, 60, DAY_S])
@pytest.mark.parametrize("way", [1, -1], ids=["oldest first", "newest first"])
def test_rows_that_a_coarse_clock_gives_one_time_stay_in_order(tick, way, as_is):
    samples = wandering(0.5 if tick == DAY_S else 8, tick / 8, 120, seed=1, noise=0)
    samples["time"] = samples["time"] // tick * tick
    assert build(samples[::way], as_is=as_is).tracks[0].tobytes() == samples.tobytes()


@pytest.mark.parametrize(("end", "start"), [(63, 63), (80, 50)])
def test_files_that_meet_or_overlap_within_a_tick_of_a_coarse_clock_give_each_row_once(end, start):
    samples = journey((600, 5), every=5)
    samples["time"] = samples["time"] // 60 * 60
    files = [upload("a.csv", one=samples[:end]), upload("b.csv", one=samples[start:])]
    for sources in (files, files[::-1] if end == start else files):
        assert build_tracks(sources, CleaningOptions()).tracks.samples.tobytes() == samples.tobytes()


def test_a_planned_round_trip_with_one_time_for_all_is_whole():
    samples = journey(*[(100, 30 * way) for way in (1, 1j, -1, -1j)])
    samples[-1] = samples[0]
    samples["time"] = 0
    assert build(samples).tracks[0].tobytes() == samples.tobytes()


@pytest.mark.parametrize(("degrees", "late"), [(6, 25), (0.2, 25), (0.2, 0)])
@pytest.mark.parametrize("count", [2, 3])
def test_ships_that_share_an_id_each_keep_their_voyage(degrees, late, count):
    ships = [journey((6000, 6 * 1j**n), every=60, lat=30 + n * degrees) for n in range(count)]
    for number, ship in enumerate(ships):
        ship["time"] += number * late
    built = build(np.concatenate(ships))
    assert {built.tracks[i].tobytes() for i in range(len(built.tracks))} == {ship.tobytes() for ship in ships}


@pytest.mark.parametrize("ghosts", [range(20, 100, 2), [*range(20, 45), *range(60, 85)]])
def test_the_place_that_a_tracker_falls_back_to_goes_and_the_drive_stays(ghosts):
    samples = journey((2400, 9), every=20, noise=2)
    samples["lat"][[*ghosts]], samples["lon"][[*ghosts]] = 40.1, -74.2
    built = build(samples)
    assert (rows_set_aside(built), len(built.tracks)) == ([*ghosts], 1)


def test_a_position_that_freezes_in_flight_is_no_stop():
    samples = journey((3000, 230), every=5)
    for frozen in (slice(100, 260), slice(560, None)):
        samples["lon"][frozen] = samples["lon"][frozen][0]
    assert (sizes(built := build(samples)), set_aside(built)) == ([402], {"stale": 199})


def test_a_real_halt_at_exactly_one_place_is_not_stale():
    assert set_aside(build(journey((600, 10), (300, 0), (600, 10)))) == {}


@pytest.mark.parametrize("wrong", [[5, 9, 10, 60], [0, 1], [99, 100], [*range(40, 60)]])
def test_rows_with_a_wrong_year_stay_in_their_place_without_a_time(wrong):
    samples = journey((1000, 10))
    samples["time"][wrong] += 9 * 365 * DAY_S
    [track] = build(samples).tracks
    assert (track["lon"].tolist(), np.isnan(track["time"]).sum()) == (samples["lon"].tolist(), len(wrong))


def test_a_date_that_falls_back_by_1024_weeks_is_put_right():
    fallen = (samples := journey((1000, 10))).copy()
    fallen["time"][40:] -= ROLLOVER_S
    assert build(fallen).tracks[0].tobytes() == samples.tobytes()


def test_a_migrant_whose_fastest_flights_look_like_leaps_is_one_source():
    day = [(3600 * 20, 0.3), (3600, 25j), (3600 * 3, 0.2)]
    year = [*day, (3600 * 200, 4j), *day[:1], (3600, -25j), (3600 * 200, -4j), (3600 * 130, -0.1)]
    built = build(journey(*year * 4, every=3600), trips="day")
    assert (np.diff(built.tracks.samples["time"]) > 0).all()


@pytest.mark.parametrize("metres_an_hour", [11, 14, 20])
def test_a_pace_close_to_what_a_stop_allows_is_movement_all_along(metres_an_hour):
    assert sizes(build(journey((500 * 3600, metres_an_hour / 3600), every=3600, noise=4))) == [501]


def test_a_slow_meander_is_a_track_and_half_a_swing_at_anchor_is_not():
    def turning(speed, turns):
        return journey(*[(600, speed * np.exp(1j * each)) for each in turns], every=600, noise=3)

    assert sizes(build(turning(0.01, np.sin(np.arange(400) / 30) * 2.2))) == [401]
    assert sizes(build(turning(0.014, np.linspace(0, np.pi, 30)))) == []
