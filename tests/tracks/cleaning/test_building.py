from dataclasses import replace

import numpy as np
import pytest

from clustering.tracks.cleaning.building import build_tracks
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.cleaning.report import ImportReport
from clustering.tracks.positions import Positions
from tests.tracks.cleaning.journeys import journey, sizes, upload

DEFAULTS = CleaningOptions()


def messy_upload(seed, untimed=0.0):
    """Objects of any speed that stop, jump, repeat themselves and fall silent."""
    random = np.random.default_rng(seed)
    objects = {}
    for name in "abcdef":
        every = int(random.choice([1, 10, 60]))
        speeds = random.choice([0, 1, 10, 200], 4) * np.exp(6j * random.random(4))
        samples = journey(*[(every * int(random.integers(1, 60)), v) for v in speeds], every=every, noise=2)
        samples = np.concatenate([samples, random.choice(samples, 8)])[: random.choice([1, 2, 3, 999, 999])]
        samples["lat"] += random.random(len(samples)) < 0.03
        samples["time"][len(samples) // 2 :] += random.choice([0, 5000])
        samples = samples[samples["time"].argsort()]
        samples["time"][random.random(len(samples)) < untimed * random.choice([0, 1, 5])] = np.nan
        objects[name] = samples
    return upload(**objects)


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("as_is", [False, True])
def test_every_row_is_accounted_for_and_times_rise(seed, as_is):
    positions = messy_upload(seed, untimed=0.2)
    built = build_tracks([positions], CleaningOptions(as_is=as_is))
    report = built.report()
    assert report.rows_read == len(positions) == report.rows_kept + sum(one.rows for one in report.set_aside)
    assert report.rows_kept == len(built.tracks.samples)
    assert not as_is or built.tracks.object_ids == list("abcdef")
    for i in range(len(built.tracks)):
        time = built.tracks[i]["time"]
        assert (np.diff(time[~np.isnan(time)]) >= 0).all()


@pytest.mark.parametrize("seed", range(15))
def test_stored_objects_built_one_by_one_give_the_same_tracks_and_report(seed):
    positions = messy_upload(seed, untimed=0.2)
    together = build_tracks([positions], DEFAULTS)
    apart = [build_tracks([Positions.decode(part.encode())], DEFAULTS) for _, part in positions.by_object()]
    assert [one for built in apart for one in built.tracks.fingerprints()] == together.tracks.fingerprints()
    total, whole = ImportReport.total([built.report() for built in apart]), together.report()
    assert total.model_dump(exclude={"set_aside"}) == whole.model_dump(exclude={"set_aside"})
    assert sorted(total.set_aside, key=str) == sorted(whole.set_aside, key=str)


def test_a_trip_continues_across_overlapping_uploads():
    voyage = journey((2000, 8))
    built = build_tracks(
        [upload("mon.csv", ship=voyage[:120]), upload("tue.csv", ship=voyage[100:])], DEFAULTS
    )
    assert built.tracks[0].tobytes() == voyage.tobytes()
    assert (built.keys, built.sources) == (["ship"], [{0, 1}])
    assert built.report([0]).set_aside == []
    report = built.report([1])
    assert (
        report.summary() == "Read 101 rows and kept 81 in 1 track of 1 object. Trips run from stop to stop. "
        "Set aside 20: duplicate (20)."
    )
    assert [(one.file, one.line) for one in report.set_aside[0].examples[:2]] == [
        ("tue.csv", 2),
        ("tue.csv", 3),
    ]
    assert ImportReport.model_validate_json(report.model_dump_json()) == report


def test_different_untimed_files_of_one_object_are_separate_tracks():
    out, back = journey((300, 8)), journey((200, -8j))
    out["time"] = back["time"] = np.nan
    assert sizes(build_tracks([upload(ship=out), upload(ship=back)], DEFAULTS)) == [31, 21]


def test_a_track_takes_the_commonest_value_of_each_attribute():
    positions = upload(ship=journey((90, 8)))
    values = [(), (("to", "Kiel"), ("name", "Ærø")), (("to", "Oslo"),)]
    labels = [positions.labels[0]._replace(attributes=pairs) for pairs in values]
    positions = replace(positions, labels=labels, label_of=np.repeat(np.arange(3, dtype="<u4"), [5, 2, 3]))
    built = build_tracks([Positions.decode(positions.encode())], DEFAULTS)
    assert built.tracks.attributes == [{"to": "Oslo", "name": "Ærø"}]


def test_no_positions_give_no_tracks():
    assert build_tracks([], DEFAULTS).report().summary() == "Read 0 rows and kept none."


def test_positions_stored_by_a_newer_version_are_refused():
    with pytest.raises(ValueError, match="format 9"):
        Positions.decode(b"\x09" + upload(ship=journey((90, 8))).encode()[1:])
