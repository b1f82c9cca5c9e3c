import numpy as np
import pytest
import shapely

from clustering.actions.clusters import describe_cluster
from clustering.actions.corrections import judge_tracks
from clustering.actions.geography import delete_area, save_area
from clustering.actions.rename_delete import delete
from clustering.actions.runs import place_new_tracks, start_run
from clustering.actions.uploads import remove_upload
from clustering.engine.settings import Settings
from clustering.engine.traffic.crossings import Gate
from clustering.errors import InputError
from clustering.models.filters import TrackFilter
from clustering.services.imports.track_store import prune_retired
from clustering.services.passing import passing as passing_in
from clustering.services.snapshots import snapshot_of
from clustering.services.totals import count_unplaced
from clustering.services.traffic.counts import count_crossings
from clustering.tracks.arrays import Tracks
from tests.reviewing import DAY, cluster_of, ships
from tests.routes import NOON, track_along, traffic
from tests.working import add_tracks, cluster_now, work

CIRCLE = TrackFilter(within="52,4,4km")


def cluster_part(cast, part=CIRCLE, expected="done"):
    return work(start_run(cast.owner, cast.dataset, Settings(), part), expected)


def test_segments_are_corrected_placed_and_removed_as_tracks_are(cast):
    add_tracks(cast)
    run = cluster_part(cast).run
    assert cast.dataset.tracks.current().count() == run.size() == 36
    assert run.memberships.filter(track__whole__isnull=False, track__length_m__lt=6000).count() == 36
    describe_cluster(cast.owner, cluster_of(run, 0), {"name": "Approach"})
    judge_tracks(cast.owner, run, ships(run, 13), True, None)

    later = add_tracks(cast, traffic([3, 0, 2], seed=1, prefix="new", start=NOON + DAY)[0]).upload
    assert count_unplaced(run) == 5
    work(place_new_tracks(cast.owner, run))
    assert (count_unplaced(run), cluster_of(run, 0, "new").name) == (0, "Approach")
    again = cluster_part(cast).run
    assert (cluster_of(again, 0).name, ships(again, 13).get().outlier) == ("Approach", True)
    assert cast.dataset.tracks.count() == 2 * 41

    work(remove_upload(cast.owner, later))
    assert (again.size(), cast.dataset.tracks.count()) == (36, 2 * 36)
    for each in (run, again):
        delete(cast.owner, each)
        each.memberships.all().delete()
    prune_retired(cast.dataset.pk)
    assert cast.dataset.tracks.count() == 36


def test_a_trip_that_grows_replaces_its_segment(cast):
    tracks = traffic([12])[0]
    add_tracks(
        cast, Tracks.from_parts([tracks[0][:8], *(tracks[i] for i in range(1, 12))], tracks.object_ids)
    )
    run = cluster_part(cast).run
    add_tracks(cast, Tracks.from_parts([tracks[0][8:]], ["ship-0"]))
    work(place_new_tracks(cast.owner, run))
    assert (run.size(), ships(run, 0).get().track.whole.position_count) == (12, len(tracks[0]))


def test_a_saved_area_is_used_by_name_and_kept_while_it_is(cast):
    add_tracks(cast)
    with pytest.raises(InputError, match="no area named Bay"):
        cluster_part(cast, TrackFilter(within="Bay"))
    area = save_area(cast.owner, cast.dataset, "Bay", shapely.MultiPolygon([shapely.box(3, 51, 5, 53)]))
    run = cluster_part(cast, TrackFilter(within="Bay")).run
    assert run.size() == cast.dataset.tracks.count() == 36
    with pytest.raises(InputError, match="use Bay"):
        delete_area(cast.owner, area)
    assert "altitudes" in cluster_part(cast, TrackFilter(below="FL100"), "failed").message


def test_an_area_and_a_line_go_by_the_samples_and_not_by_the_simplified_line(cast):
    random, bump = np.random.default_rng(0), [0, 150_000, 153_000 + 120j, 156_000, 300_000]
    parts = [
        track_along(np.array(each), random, lat=0, noise=0, count=601, speed=50)
        for each in (bump, [0, 300_000])
    ]
    add_tracks(cast, Tracks.from_parts(parts, ["bumped", "straight"]))
    assert {len(each.line) for each in cast.dataset.tracks.all()} == {2}

    run = cluster_now(cast)

    def passing(south, north):
        tracks = (area := TrackFilter(area=(5.374, south, 5.378, north))).applied(cast.dataset.tracks.all())
        members = snapshot_of(run)
        assert members.track_ids[passing_in(cast.dataset, members, area)].tolist() == [
            each.pk for each in tracks
        ]
        return [each.object_id for each in tracks]

    assert (passing(0.0005, 0.002), passing(-0.0002, 0.0002)) == (["bumped"], ["straight"])
    crossings = count_crossings(run, Gate(5.376, 0.0005, 5.376, 0.01), TrackFilter())
    assert crossings.counts == {0: (0, 1)}
