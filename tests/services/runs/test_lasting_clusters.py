"""What a new run keeps of its series. Ships 0 to 11 take route 0, 12 to 23 route 1, and 24 to 35 route 2."""

import pytest

from clustering.actions.clusters import describe_cluster
from clustering.actions.corrections import judge_tracks, move_tracks, start_split
from clustering.actions.runs import place_new_tracks
from clustering.actions.undo import set_undone
from clustering.engine import pipeline
from clustering.models import Notice
from clustering.tracks.arrays import Tracks
from tests.reviewing import DAY, cluster_of, merge, name_routes, regrouped, ships, sizes, told
from tests.routes import NOON, traffic
from tests.working import add_tracks, cluster_now, work


@pytest.fixture
def named(clustered):
    name_routes(clustered, clustered.run)
    return clustered


def test_descriptions_last_and_a_new_route_is_a_new_cluster(named):
    north = cluster_of(named.run, 0)
    describe_cluster(named.owner, north, {"colour": "#123456", "notes": "Ferries", "approved": True})
    add_tracks(named, traffic([20, 0, 1, 12], seed=1, prefix="late")[0])
    add_tracks(named, traffic([1], prefix="stray", lat=52.3)[0])
    run = cluster_now(named)
    kept = cluster_of(run, 0, "late")
    assert (kept.number, kept.colour, kept.notes, kept.approved) == (north.number, "#123456", "Ferries", True)
    assert cluster_of(run, 21, "late").number == 4
    assert [change[:2] for change in told(run)] == [("new", "Cluster 4")]
    report = run.reports.get()
    assert (report.shared, report.stayed) == (36, 36)
    assert report.new_outliers == [ships(run, 0, prefix="stray").get().track_id]
    notices = Notice.objects.filter(dataset=named.dataset)
    assert {notice.user for notice in notices} == {named.owner, named.editor, named.viewer}
    assert notices[0].text == "Run 2: 1 new cluster, 1 new outlier."
    assert regrouped(named, run, 4).reports.get().summary == ""


def test_merges_moves_and_marks_hold_through_two_runs_and_can_still_be_undone(named):
    first, owner = named.run, named.owner
    move_tracks(owner, first, ships(first, 0), cluster_of(first, 12).pk, None)
    merge(named, first, 12, into=24)
    move_tracks(owner, first, ships(first, 1, 2), None, None)
    judge_tracks(owner, first, ships(first, 3), True, None)
    set_undone(owner, judge_tracks(owner, first, ships(first, 4), True, None), True)
    add_tracks(named, traffic([2, 2, 2], seed=1, prefix="late")[0])
    run = regrouped(named, cluster_now(named, k=3), 3)
    assert sizes(run) == {"North": 11, "West": 29, "Cluster 4": 2}
    assert list(run.memberships.filter(outlier=True)) == list(ships(run, 3))
    assert run.reports.get().not_carried == []
    for correction in first.corrections.filter(undone_at=None).exclude(kind="describe").order_by("revision"):
        set_undone(owner, correction, True)
    assert sizes(run) == {"North": 14, "South": 14, "West": 14}
    assert sizes(regrouped(named, run, 3)) == sizes(run)
    assert sizes(first) == {"North": 12, "South": 12, "West": 12}


def test_undoing_a_name_leaves_the_older_run_that_it_was_given_in_as_it_was(named):
    first, second = named.run, regrouped(named, named.run, 3)
    merge(named, second, 12, into=24)
    set_undone(named.owner, first.corrections.earliest("revision"), True, second.pk)
    assert sorted(sizes(first).values()) == [12] * 3


def test_a_split_takes_its_share_of_new_tracks_and_keeps_its_name_once_the_machine_agrees(cast):
    add_tracks(cast, traffic([12, 12])[0])
    first = cluster_now(cast, k=1)
    work(start_split(cast.owner, first, cluster_of(first, 0).pk, 2, None))
    name_routes(cast, first, ("North", "South"))
    add_tracks(cast, traffic([3, 9], seed=1, prefix="late")[0])
    second = cluster_now(cast, k=1)
    assert sizes(second) == {"North": 15, "South": 21}
    third = regrouped(cast, second, 2)
    assert sizes(third) == sizes(regrouped(cast, third, 1)) == {"North": 15, "South": 21}


def test_a_merge_outlasts_a_run_in_which_the_machine_makes_it_too(cast):
    add_tracks(cast, traffic([12, 12])[0])
    first = cluster_now(cast, k=2)
    name_routes(cast, first, ("North", "South"))
    merge(cast, first, 12, into=0)
    assert sizes(regrouped(cast, regrouped(cast, first, 1), 2)) == {"North": 24}


def test_corrections_follow_a_track_that_the_next_file_lengthened(cast):
    tracks, _ = traffic([12, 12], count=40)
    add_tracks(cast, Tracks.from_parts([tracks[i][:36] for i in range(24)], tracks.object_ids))
    first = cluster_now(cast, k=2)
    name_routes(cast, first, ("North", "South"))
    move_tracks(cast.owner, first, ships(first, 0), cluster_of(first, 12).pk, None)
    add_tracks(cast, Tracks.from_parts([tracks[i][36:] for i in range(24)], tracks.object_ids))
    run = cluster_now(cast, k=2)
    assert not run.memberships.filter(track__memberships__run=first).exists()
    assert (sizes(run), cluster_of(run, 0).name) == ({"North": 11, "South": 13}, "South")


def test_edits_made_while_a_run_computes_or_in_the_old_run_afterwards_are_not_lost(named, monkeypatch):
    first, cluster = named.run, pipeline.cluster

    def cluster_while_someone_merges(*arguments):
        result = cluster(*arguments)
        merge(named, first, 12, into=24)
        return result

    monkeypatch.setattr(pipeline, "cluster", cluster_while_someone_merges)
    second = cluster_now(named, k=3)
    assert sizes(second) == {"North": 12, "West": 24}
    move_tracks(named.owner, first, ships(first, 0), cluster_of(first, 24).pk, None)
    assert sizes(second) == sizes(regrouped(named, second, 3)) == {"North": 11, "West": 25}


def test_a_cluster_that_fewer_took_away_is_listed_and_comes_back_with_more(named):
    fewer = regrouped(named, named.run, 2)
    [(kind, name, _)] = told(fewer)
    assert kind == "merged"
    assert [each["what"] for each in fewer.reports.get().not_carried] == [
        f"The name, notes and approval of {name}"
    ]
    more = regrouped(named, fewer, 3)
    assert (sizes(more), told(more)) == (sizes(named.run), [("split", name, 12)])


def test_a_window_that_shares_no_tracks_keeps_its_clusters_and_lists_what_left(cast, client):
    def run_on_last_day():
        client.post(f"/datasets/{cast.dataset.pk}/runs", {"last_days": 1})
        return work(cast.dataset.jobs.latest("queued_at")).run

    client.force_login(cast.owner)
    add_tracks(cast, traffic([12, 12, 12, 12])[0])
    first = run_on_last_day()
    name_routes(cast, first, ("North", "South", "West", "East"))
    merge(cast, first, 12, into=0)
    judge_tracks(cast.owner, first, ships(first, 25), True, None)
    add_tracks(cast, traffic([12, 12, 12, 0, 12], seed=1, prefix="late", start=NOON + 3 * DAY)[0])
    run = run_on_last_day()
    assert sizes(run) == {"North": 24, "West": 12, "Cluster 5": 12}
    assert told(run) == [("new", "Cluster 5", 12), ("vanished", "East", 0)]
    assert [each["what"] for each in run.reports.get().not_carried] == [
        "Marked a track of ship-25 as outlying",
        "The name, notes and approval of East",
    ]


def test_starting_afresh_keeps_nothing_and_leaves_the_old_run_as_it_was(named, client):
    merge(named, named.run, 12, into=24)
    client.force_login(named.owner)
    client.post(f"/datasets/{named.dataset.pk}/runs", {"k": 2, "afresh": "on"})
    run = work(named.dataset.jobs.latest("queued_at")).run
    assert (sorted(sizes(run)), run.corrections.count()) == (["Cluster 4", "Cluster 5"], 0)
    assert sizes(regrouped(named, run, 3)) == {"Cluster 4": 12, "Cluster 5": 12, "Cluster 6": 12}
    assert sizes(named.run) == {"North": 12, "West": 24}


def test_placing_reports_traffic_and_the_trend_has_every_result_as_corrected(named, client):
    judge_tracks(named.owner, named.run, ships(named.run, 0, 1), True, None)
    add_tracks(named, traffic([0, 1], prefix="wrong clock", start=NOON + 30_000 * DAY)[0])
    work(place_new_tracks(named.owner, named.run))
    add_tracks(named, traffic([45, 12, 12], seed=1, prefix="late", start=NOON + 7 * DAY)[0])
    work(place_new_tracks(named.owner, named.run))
    assert told(named.run) == [("growing", "North", 55)]
    client.force_login(named.viewer)
    panel = client.get(f"/runs/{named.run.pk}/panel?view=changes").text
    assert "Tracks over the last 3 results" in panel
    assert 'aria-label="10, 10, 55"' in panel
    assert "45 a day,<br>usually 10" in panel
    picked = client.get(f"/runs/{named.run.pk}/highlight?view=changes").json()["selected"]
    assert {named.run.memberships.get(track=track).cluster.name for track in picked} == {"North"}
