from datetime import UTC

import numpy as np
import pytest

from clustering.engine.events.finding import ends_of, find_events
from clustering.engine.events.sentences import event_sentence
from clustering.tracks.arrays import Tracks, as_datetime
from clustering.units import METRIC
from tests.routes import NOON, track_along

LANE = np.array([0, 20_000])


def along(corners=LANE, seed=99):
    return track_along(
        np.array(corners) + 30j * np.sin(seed), np.random.default_rng(seed), noise=8, count=125
    )


def events_of(*odd, rests=(), descending=False, judged=None):
    usual = [along(seed=seed) for seed in range(20)]
    for each in usual * descending:
        each["altitude"] = np.linspace(4000, 0, len(each))
    count = len(parts := [*odd, *usual])
    tracks = Tracks.from_parts(parts, ["ship"] * count, rests=np.r_[rests, np.full(count - len(rests), 3600)])
    return find_events(
        tracks,
        np.zeros(count, int),
        np.roll(np.arange(count), -1),
        np.arange(judged or count),
        ends_of(tracks),
    )


def retimed(seconds):
    """The lane, taking so long for each step from the 50th on."""
    steps = np.diff((samples := along())["time"], prepend=NOON)
    steps[50 : 50 + len(seconds)] = seconds
    samples["time"] = NOON + steps.cumsum()
    return samples


def halted(at=60, steps=30):
    samples = along()
    still = np.repeat(samples[at : at + 1], steps)
    still["time"] += 20 * np.arange(1, steps + 1)
    samples["time"][at + 1 :] += 20 * steps
    return np.concatenate([samples[: at + 1], still, samples[at + 1 :]])


ODD = {
    "detour": along([0, 8000, 10_000 + 2000j, 12_000, 20_000]),
    "loop": along([0, *(10_000 + 500j - 500j * np.exp(1j * np.linspace(0, 2 * np.pi, 20))), 20_000]),
    "turn_back": along([0, 12_000, 9000, 20_000]),
    "halt": halted(),
    "slow": retimed([65] * 25),
    "fast": retimed([7] * 50),
    "silence": np.delete(along(), range(45, 80)),
}


def test_ordinary_trips_that_rest_at_their_berth_have_no_events():
    assert events_of() == []


@pytest.mark.parametrize("kind", ODD)
def test_each_kind_is_found_on_its_track_at_its_place(kind):
    [event] = events_of(ODD[kind])
    assert (event.track, event.kind) == (0, kind)
    assert 7000 < (event.lon - 4) * 68_458 < 13_000
    assert event.end - event.start < 0.5 * np.ptp(ODD[kind]["time"])


def test_a_detour_is_told_in_real_units():
    [event] = events_of(ODD["detour"])
    times = as_datetime(event.start), as_datetime(event.end)
    assert event.amount == pytest.approx(2000, rel=0.06)
    assert event_sentence(event.kind, 2100, *times, METRIC, UTC).startswith("2.1 km off the route for 1")
    assert event_sentence(event.kind, 2100, None, None, METRIC, UTC) == "2.1 km off the route"


def test_climbing_where_others_descend_is_an_event():
    odd = along()
    odd["altitude"] = np.interp(np.arange(125), [0, 90, 105, 124], [4000, 1100, 2100, 0])
    [event] = events_of(odd, descending=True)
    assert (event.kind, event.amount) == ("climb", pytest.approx(1000, abs=80))


def test_a_long_rest_in_the_lane_is_an_event_though_it_ended_the_trip():
    [event] = events_of(aground := along()[:70], rests=[86_400])
    assert (event.kind, event.start, event.end) == ("halt", aground["time"][-1], aground["time"][-1] + 86_400)


def test_what_several_tracks_do_at_one_place_is_less_odd():
    [alone], among = events_of(ODD["detour"]), events_of(*[ODD["detour"]] * 2)
    assert [each.score < alone.score for each in among] == [True, True]
    assert [each.score for each in events_of(*[ODD["detour"]] * 2, judged=1)] == pytest.approx(
        [among[0].score], abs=0.01
    )


def test_a_track_without_times_does_not_hide_the_others_halts():
    (untimed := along())["time"] = np.nan
    assert [each.kind for each in events_of(ODD["halt"], untimed)] == ["halt"]


def test_where_many_tracks_halt_somewhere_only_an_extreme_halt_is_an_event():
    resting = [halted(at) for at in range(15, 115, 10)]
    assert [(each.track, each.kind) for each in events_of(halted(60, 300), *resting)] == [(0, "halt")]
