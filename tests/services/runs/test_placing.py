from django.core.files.storage import default_storage

from clustering.actions.corrections import judge_tracks, merge_clusters, move_tracks
from clustering.actions.runs import place_new_tracks, regroup_run
from clustering.actions.undo import set_undone
from clustering.actions.uploads import remove_upload
from clustering.models import StoredSnapshot
from clustering.services import stored_features
from clustering.services.snapshots import snapshot_of
from clustering.tracks.arrays import Tracks
from tests.routes import traffic
from tests.working import add_tracks, cluster_now, work


def cluster_of(run, object_id):
    return run.memberships.get(track__object_id=object_id).cluster


def test_a_joined_trip_replaces_its_first_part_and_keeps_the_move_made_on_it(cast, client):
    run, ends = cut_short_and_clustered(cast)
    home, other = cluster_of(run, "ship-0"), cluster_of(run, "ship-15")
    move = move_tracks(cast.owner, run, run.memberships.filter(track__object_id="ship-0"), other.pk, None)
    add_tracks(cast, ends)

    work(place_new_tracks(cast.owner, run))
    assert (run.memberships.count(), run.memberships.filter(track__retired_at=None).count()) == (16, 16)
    assert (cluster_of(run, "ship-0"), cluster_of(run, "ship-1")) == (other, home)
    client.force_login(cast.owner)
    assert client.get(f"/runs/{run.pk}/export").text.count(",true,") >= 2
    assert client.get(f"/datasets/{cast.dataset.pk}").status_code == 200
    assert all(summary.representative_id for summary in run.cluster_summaries())
    set_undone(cast.owner, move, True)
    assert cluster_of(run, "ship-0") == home
    assert cluster_of(work(regroup_run(cast.owner, run, 2)).run, "ship-0") == home


def test_undoing_a_move_returns_the_track_to_where_its_cluster_was_merged(clustered):
    run, owner = clustered.run, clustered.owner
    first, second, third = (cluster_of(run, f"ship-{n}") for n in (0, 12, 24))
    move = move_tracks(owner, run, run.memberships.filter(track__object_id="ship-0"), third.pk, None)
    merge_clusters(owner, run, [first.pk], second.pk, None)
    set_undone(owner, move, True)
    assert cluster_of(run, "ship-0") == second


def test_removing_the_file_that_continued_some_trips_leaves_nothing_to_place(cast):
    tracks, _ = traffic([4, 4])
    add_tracks(cast, Tracks.from_parts([tracks[i][:-2] for i in range(8)], tracks.object_ids))
    run = cluster_now(cast, k=2)
    later = add_tracks(cast, Tracks.from_parts([tracks[i][-2:] for i in range(8)], tracks.object_ids))
    work(remove_upload(cast.owner, later.upload))
    assert set(cast.dataset.tracks.current()) == {member.track for member in run.memberships.all()}


def cut_short_and_clustered(cast):
    """A run on the starts of 16 trips, and their ends."""
    tracks, _ = traffic([8, 8])
    add_tracks(cast, Tracks.from_parts([tracks[i][:-2] for i in range(16)], tracks.object_ids))
    return cluster_now(cast, k=2), Tracks.from_parts([tracks[i][-2:] for i in range(16)], tracks.object_ids)


def test_a_joined_trip_follows_a_merge_that_came_after_the_decision_on_it(cast):
    run, ends = cut_short_and_clustered(cast)
    home, other = cluster_of(run, "ship-0"), cluster_of(run, "ship-15")
    judge_tracks(cast.owner, run, run.memberships.filter(track__object_id="ship-0"), False, None)
    merge = merge_clusters(cast.owner, run, [home.pk], other.pk, None)
    add_tracks(cast, ends)
    work(place_new_tracks(cast.owner, run))
    assert [(each.cluster, each.size) for each in run.cluster_summaries()] == [(other, 16)]
    set_undone(cast.owner, merge, True)
    assert cluster_of(run, "ship-0") == home


def test_a_track_that_comes_back_and_is_placed_again_is_in_the_run_once(cast):
    run, ends = cut_short_and_clustered(cast)
    # This keeps the short tracks from being deleted once they are replaced.
    work(regroup_run(cast.owner, run, 3))
    later = add_tracks(cast, ends)
    work(place_new_tracks(cast.owner, run))
    work(remove_upload(cast.owner, later.upload))
    work(place_new_tracks(cast.owner, run))
    assert work(regroup_run(cast.owner, run, 2)).message == "16 tracks in 2 clusters."


def test_many_placings_are_folded_into_the_features_file(clustered, monkeypatch):
    monkeypatch.setattr(stored_features, "MOST_BLOCKS", 1)
    run, counts = clustered.run, []
    for day in range(1, 4):
        add_tracks(clustered, traffic([2, 2, 2], seed=day, prefix=f"day{day}")[0])
        run = work(place_new_tracks(clustered.owner, run)).run
        counts.append(run.placed_features.count())
        members = snapshot_of(run)
        stored = stored_features.StoredRows(run).column("track_ids")[members.stored_rows]
        assert (stored.tolist(), members.size) == (members.track_ids.tolist(), 36 + 6 * day)
    assert counts == [1, 0, 1]


def test_a_snapshot_whose_file_is_lost_is_made_anew(clustered):
    before = snapshot_of(run := clustered.run)
    default_storage.delete(StoredSnapshot.objects.get(run=run).file.name)
    assert snapshot_of(run).clusters.tolist() == before.clusters.tolist()
    assert default_storage.exists(StoredSnapshot.objects.get(run=run).file.name)
