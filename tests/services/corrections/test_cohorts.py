"""Memberships reach their clusters through cohorts, so that a merge takes the same time at any size."""

import pytest
from django.db import connection

from clustering.actions.corrections import merge_clusters, move_tracks
from clustering.actions.revisions import StaleEditError
from clustering.actions.undo import set_undone
from tests.reviewing import cluster_of, ships, shown


def row_places():
    """PostgreSQL puts a row in a new place whenever it is written."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT id, ctid FROM clustering_membership ORDER BY id")
        return cursor.fetchall()


def test_a_merge_and_its_undoing_rewrite_no_membership(clustered):
    run, source, target = clustered.run, cluster_of(clustered.run, 0), cluster_of(clustered.run, 12)
    before, places = shown(run), row_places()
    merge = merge_clusters(clustered.owner, run, [source.pk], target.pk, None)
    assert {each.cluster for each in ships(run, 0, 12)} == {target}
    assert {each.machine_cluster_id for each in ships(run, 0, 12)} == {source.pk, target.pk}
    set_undone(clustered.owner, merge, True)
    assert (shown(run), row_places()) == (before, places)


def test_undoing_a_merge_leaves_a_track_that_was_moved_there_before(clustered):
    run, source, target = clustered.run, cluster_of(clustered.run, 0), cluster_of(clustered.run, 12)
    move_tracks(clustered.owner, run, ships(run, 0), target.pk, None)
    before = shown(run)
    set_undone(clustered.owner, merge_clusters(clustered.owner, run, [source.pk], target.pk, None), True)
    assert shown(run) == before


def test_a_track_that_a_merge_has_moved_is_not_moved_by_someone_who_has_not_seen_that(clustered):
    run, source, target = clustered.run, cluster_of(clustered.run, 0), cluster_of(clustered.run, 12)
    merge = merge_clusters(clustered.owner, run, [source.pk], target.pk, None)
    with pytest.raises(StaleEditError):
        move_tracks(clustered.owner, run, ships(run, 0), None, merge.revision - 1)
