"""Whatever a series goes through, corrections mean what they meant when they were made."""

import numpy as np
import pytest

from clustering.actions.clusters import describe_cluster
from clustering.actions.corrections import judge_tracks, merge_clusters, move_tracks, start_split
from clustering.actions.rename_delete import delete
from clustering.actions.runs import place_new_tracks, start_run
from clustering.actions.undo import next_to_redo, set_undone
from clustering.actions.uploads import clean_again, import_again, remove_upload
from clustering.engine.settings import Settings
from clustering.formats.options import ReadOptions
from clustering.models import Track
from clustering.models.filters import TrackFilter
from clustering.services.snapshots import snapshot_of
from clustering.tracks.arrays import Tracks
from clustering.tracks.cleaning.options import CleaningOptions
from tests.reviewing import DAY, cluster_of, merge, name_routes, regrouped, ships, shown, sizes
from tests.routes import NOON, route_corners, track_along, traffic
from tests.working import add_tracks, cluster_now, queue_upload, work

NAMES = ("North", "South", "West", "East", "Bay", "Sound")


def six_named_routes(cast):
    add_tracks(cast, traffic([12] * 6)[0])
    name_routes(cast, run := cluster_now(cast), NAMES)
    return run


def filtered_run(cast, **conditions):
    return work(start_run(cast.owner, cast.dataset, Settings(), TrackFilter(**conditions))).run


def marked(run):
    return run.memberships.filter(outlier=True, reviewed=True)


def test_names_confirmations_and_a_merge_come_back_from_any_number_of_steps(cast):
    run = six_named_routes(cast)
    judge_tracks(cast.owner, run, ships(run, *(n for n in range(72) if n % 12 < 10)), False, None)
    merge(cast, run, 0, into=36)
    before = shown(run)
    for k in (5, 4, 3, 2, 1, 2, 9):
        run = regrouped(cast, run, k)
        # However the routes are grouped, none is torn apart by its confirmed tracks.
        assert k == 9 or all(len({cluster_of(run, 12 * r + n) for n in (0, 11)}) == 1 for r in range(6))
    run = regrouped(cast, run, 6)
    assert (shown(run), run.unapplied) == (before, [])


def test_a_merge_that_would_swallow_another_route_is_listed_instead(cast):
    run = six_named_routes(cast)
    fewer = regrouped(cast, run, 5)
    joined = [12 * r for r in range(6) if sizes(fewer)[cluster_of(fewer, 12 * r).name] == 24]
    other = next(ship for ship in range(0, 72, 12) if ship not in joined)
    made = merge(cast, run, joined[0], into=other)
    fewer.refresh_from_db()
    assert sorted(sizes(fewer).values()) == [12, 12, 12, 12, 24]
    assert made.summary in [each["what"] for each in fewer.unapplied]


def test_names_and_moves_outlast_a_file_that_lengthens_the_trips_and_its_removal(cast):
    tracks, _ = traffic([12, 12], count=40)
    add_tracks(cast, Tracks.from_parts([tracks[i][:24] for i in range(24)], tracks.object_ids))
    name_routes(cast, first := cluster_now(cast), NAMES[:2])
    move_tracks(cast.owner, first, ships(first, 0), cluster_of(first, 12).pk, None)
    before = shown(first)
    ends = add_tracks(cast, Tracks.from_parts([tracks[i][24:] for i in range(24)], tracks.object_ids))
    assert shown(cluster_now(cast)) == before
    delete(cast.owner, first)
    work(remove_upload(cast.owner, ends.upload))
    assert shown(cluster_now(cast)) == before


def test_a_mark_on_one_trip_does_not_spread_to_its_objects_others(cast):
    tracks, _ = traffic([10])
    trips = [tracks[i].copy() for i in range(10)]
    for day, trip in enumerate(trips):
        trip["time"] += day * DAY
    upload = add_tracks(cast, Tracks.from_parts(trips, ["ferry"] * 10)).upload
    run = cluster_now(cast)
    third = run.memberships.order_by("track__started_at")[2]
    judge_tracks(cast.owner, run, run.memberships.filter(pk=third.pk), True, None)
    work(clean_again(cast.owner, cast.dataset, CleaningOptions(as_is=True)))
    assert not marked(cluster_now(cast))
    work(clean_again(cast.owner, cast.dataset, CleaningOptions(as_is=False)))
    assert marked(cluster_now(cast)).get().track == third.track
    work(import_again(cast.owner, upload, ReadOptions(), CleaningOptions()))
    assert marked(cluster_now(cast)).get().track == third.track


def test_without_times_a_move_stays_with_its_one_trip_when_the_file_is_read_again(cast):
    tracks, _ = traffic([8, 8])
    rows = (f"boat,{n},{each['lat']},{each['lon']},{n % 2}" for n in range(16) for each in tracks[n])
    upload = work(queue_upload(cast, "\n".join(["id,trip,lat,lon,odd", *rows]).encode())).upload
    run = cluster_now(cast)
    one = run.memberships.order_by("track")[3]
    made = move_tracks(cast.owner, run, run.memberships.filter(pk=one.pk), None, None)
    for as_is in (True, False):
        work(import_again(cast.owner, upload, ReadOptions(), CleaningOptions(as_is=as_is)))
        run = cluster_now(cast)
    assert run.memberships.get(cohort__cluster=made.cluster).track.fingerprint == one.track.fingerprint


def test_a_merged_route_that_is_quiet_for_a_day_of_a_window_returns_merged_and_named(cast):
    add_tracks(cast, traffic([12, 12, 12])[0])
    name_routes(cast, run := filtered_run(cast, last_days=0.5))
    merge(cast, run, 12, into=24)
    for day, counts in enumerate([[12, 0, 0]] * 4 + [[12, 12, 12]], 1):
        add_tracks(cast, traffic(counts, seed=day, start=NOON + day * DAY)[0])
        run = filtered_run(cast, last_days=0.5)
    assert sizes(run) == {"North": 12, "West": 24}


def test_names_and_a_merge_outlast_the_uploads_that_they_were_made_on(cast):
    first = add_tracks(cast)
    name_routes(cast, run := cluster_now(cast))
    merge(cast, run, 12, into=24)
    add_tracks(cast, traffic([12, 12, 12], seed=1, prefix="late", start=NOON + DAY)[0])
    cluster_now(cast)
    work(remove_upload(cast.owner, first.upload))
    assert sizes(cluster_now(cast)) == {"North": 12, "West": 24}


def test_placing_keeps_the_names_of_a_run_that_has_lost_all_its_tracks(cast):
    first = add_tracks(cast)
    name_routes(cast, run := cluster_now(cast))
    made = merge(cast, run, 12, into=24)
    add_tracks(cast, traffic([2, 3, 4], seed=1, prefix="late", start=NOON + DAY)[0])
    work(remove_upload(cast.owner, first.upload))
    for undone in (True, False):
        set_undone(cast.owner, made, undone)
    work(place_new_tracks(cast.owner, run))
    assert sizes(run) == {"North": 2, "West": 7}


def test_small_clusters_can_be_merged_once_a_window_has_moved_on(cast):
    for day in range(2):
        add_tracks(
            cast,
            traffic([12, 12] if day == 0 else [6, 6], seed=day, prefix=f"day{day}", start=NOON + day * DAY)[
                0
            ],
        )
        run = filtered_run(cast, last_days=0.5)
    one, other = (each.cluster_id for each in run.shown_clusters())
    merge_clusters(cast.owner, run, [one], other, None)
    add_tracks(cast, traffic([6, 6], seed=2, start=NOON + 2 * DAY)[0])
    assert [*sizes(run).values()] == [*sizes(filtered_run(cast, last_days=0.5)).values()] == [12]


def test_regrouping_an_older_run_loses_no_mark_on_newer_tracks(clustered):
    add_tracks(clustered, traffic([2], seed=1, prefix="late")[0])
    newer = cluster_now(clustered)
    judge_tracks(clustered.owner, newer, ships(newer, 0, prefix="late"), True, None)
    regrouped(clustered, clustered.run, 2)
    assert marked(cluster_now(clustered)).get().track.object_id == "late-0"


def test_redoing_a_merge_takes_in_the_tracks_placed_while_it_was_undone(clustered):
    run, owner = clustered.run, clustered.owner
    set_undone(owner, made := merge(clustered, run, 0, into=12), True)
    add_tracks(clustered, traffic([3], seed=1, prefix="late")[0])
    work(place_new_tracks(owner, run))
    set_undone(owner, made, False)
    assert sorted(sizes(run).values()) == [12, 27]


def test_a_cluster_made_by_hand_attracts_later_tracks_that_are_like_its_own(cast):
    add_tracks(cast, traffic([12, 12, 0, 3])[0])
    run = cluster_now(cast)
    made = move_tracks(cast.owner, run, run.memberships.filter(outlier=True), None, None).cluster
    describe_cluster(cast.owner, made, {"name": "Pilots"})
    add_tracks(cast, traffic([1, 1, 1, 1], seed=1, prefix="late")[0])
    work(place_new_tracks(cast.owner, run))
    for each in (run, cluster_now(cast)):
        pilots = each.memberships.filter(cohort__cluster=made, outlier=False).values_list(
            "track__object_id", flat=True
        )
        assert sorted(pilots) == ["late-3", "ship-24", "ship-25", "ship-26"]


def test_a_split_made_in_an_older_run_takes_its_share_of_the_current_runs_newer_tracks(cast):
    add_tracks(cast, traffic([12, 12])[0])
    older = cluster_now(cast, k=1)
    add_tracks(cast, traffic([3, 9], seed=1, prefix="late")[0])
    current = cluster_now(cast, k=1)
    work(start_split(cast.owner, older, cluster_of(older, 0).pk, 2, None))
    assert sorted(sizes(current).values()) == [15, 21]


def test_a_filter_starts_from_the_datasets_names_and_is_the_default_only_for_its_author(clustered, client):
    name_routes(clustered, run := clustered.run)
    merge(clustered, run, 12, into=24)
    add_tracks(clustered, traffic([6, 6, 6], seed=1, prefix="late", start=NOON + 3 * DAY)[0])
    window = filtered_run(clustered, last_days=1)
    assert sizes(window) == {"North": 6, "West": 12}
    assert cluster_of(window, 0, "late").number == cluster_of(run, 0).number
    for user, default in ((clustered.owner, window), (clustered.viewer, run)):
        client.force_login(user)
        assert client.get(f"/datasets/{clustered.dataset.pk}").context["run"] == default


def test_old_tracks_stay_on_their_routes_while_a_new_one_appears(cast):
    def lane(north, count, prefix):
        random = np.random.default_rng(north)
        parts = [
            track_along(route_corners(0) + 1j * (north + random.normal(0, 40)), random) for _ in range(count)
        ]
        add_tracks(cast, Tracks.from_parts(parts, [f"{prefix}-{n}" for n in range(count)]))

    lane(0, 20, "south")
    lane(600, 20, "north")
    before = shown(cluster_now(cast))
    # These fill the gap between the two lanes, which a first run would then take for one.
    for north in (150, 300, 450):
        lane(north, 8, f"between{north}")
    add_tracks(cast, traffic([0, 8], prefix="late")[0])
    after = shown(run := cluster_now(cast))
    assert len({state[0] for state in before.values()}) == 2
    assert {track: after[track] for track in before} == before
    assert run.found.get(cluster=cluster_of(run, 0, "late")).size == 8


@pytest.mark.parametrize("step", ["place", "place, then more"])
def test_placed_tracks_have_their_share_of_a_sample(clustered, step):
    add_tracks(clustered, traffic([12, 12, 12], seed=1, prefix="late")[0])
    work(place_new_tracks(clustered.owner, run := clustered.run))
    run = regrouped(clustered, run, 4) if "more" in step else run
    sample = Track.objects.in_order(snapshot_of(run).track_ids[:36].tolist()).object_ids
    assert 10 < sum(name.startswith("late") for name in sample) < 26


def test_redo_takes_back_the_last_undo_first(clustered):
    run, owner = clustered.run, clustered.owner
    made = [judge_tracks(owner, run, ships(run, number), True, None) for number in range(3)]
    for each in reversed(made):
        set_undone(owner, each, True)
    for each in made:
        run.refresh_from_db()
        assert next_to_redo(owner, run) == each
        set_undone(owner, each, False)


def test_a_merge_whose_target_has_lost_its_tracks_leaves_every_track_in_a_cluster(cast):
    add_tracks(cast, traffic([12, 12])[0])
    target = add_tracks(cast, traffic([0, 0, 12], prefix="late")[0]).upload
    run = cluster_now(cast)
    merge_clusters(cast.owner, run, [cluster_of(run, 0).pk], cluster_of(run, 0, "late").pk, None)
    work(remove_upload(cast.owner, target))
    judge_tracks(cast.owner, run, ships(run, 12), True, None)
    for each in (run, cluster_now(cast)):
        assert sorted(sizes(each).values()) == [12, 12]


def test_a_move_and_a_merge_of_a_route_that_a_filter_leaves_out_do_not_disturb_it(cast):
    add_tracks(cast, traffic([12, 12, 12])[0])
    name_routes(cast, run := cluster_now(cast))
    move_tracks(cast.owner, run, ships(run, 0), cluster_of(run, 24).pk, None)
    merge(cast, run, 12, into=24)
    add_tracks(cast, traffic([8], seed=1, prefix="late", start=NOON + 3 * DAY)[0])
    assert sizes(filtered_run(cast, last_days=1)) == {"North": 8}


def test_an_untimed_anchor_that_is_then_placed_counts_once(cast):
    def untimed(tracks, kind):
        tracks.samples["time"] = np.nan
        return Tracks(
            tracks.samples, tracks.offsets, tracks.object_ids, [{"kind": kind} if kind else {}] * len(tracks)
        )

    add_tracks(cast, untimed(traffic([12, 12])[0], "ferry"))
    add_tracks(cast, untimed(traffic([3], seed=1, prefix="late")[0], None))
    run = cluster_now(cast)
    made = move_tracks(cast.owner, run, ships(run, 0, 1, 2, prefix="late"), cluster_of(run, 12).pk, None)
    ferries = filtered_run(cast, attributes={"kind": ["ferry"]})
    cast.dataset.tracks.update(attributes={"kind": "ferry"})
    work(place_new_tracks(cast.owner, ferries))
    assert cluster_of(ferries, 0, "late").number == made.cluster.number
