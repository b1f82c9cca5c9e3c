"""Stores what a run shows. Publishing, placing, every correction, undo and redo all come through `apply_log`."""

from collections.abc import Mapping
from typing import NamedTuple
from uuid import UUID

import numpy as np
from django.db.models import Q

from clustering.engine.archive import Arrays
from clustering.engine.assignment import Assignment
from clustering.engine.statements.extents import encode_entries
from clustering.engine.statements.log import Log, Rows
from clustering.engine.statements.showing import Showing, show
from clustering.models import Cluster, Membership, Run, RunCluster
from clustering.models.insights import invalidate
from clustering.services.cluster_statistics import refresh_cluster_statistics
from clustering.services.corrections.stored_log import read_log
from clustering.services.stored_features import features_of
from clustering.storage.bulk_rows import analyse, columns_of, copy_rows, is_any_of
from clustering.tracks.arrays import Array, rows_of
from clustering.tracks.spans import groups_of

COLUMNS = {
    "run_id": "uuid",
    "placed": "bool",
    "revision": "int4",
    "track_id": "int8",
    "machine_cluster_id": "uuid",
    "cluster_id": "uuid",
    "outlier": "bool",
    "reviewed": "bool",
    "firmness": "float8",
    "outlier_score": "float8",
    "sample_key": "float8",
}


class Newcomers(NamedTuple):
    """Tracks that a run is to gain."""

    track_ids: Array
    assignment: Assignment
    # The track that stands for each label, in a new run.
    representatives: Mapping[int, int]


def bring_up_to_date(run_id: UUID) -> Showing:
    """Applies the log to a finished run of a locked series."""
    # It is read afresh, since removing an upload may have replaced its features file.
    run = Run.objects.get(pk=run_id)
    showing = apply_log(run, features_of(run))
    invalidate(run.insights.exclude(track=None))
    # Its point in the trend follows.
    if report := run.reports.last():
        report.count_tracks(run)
        report.save(update_fields=["sizes", "outliers"])
    return showing


def apply_log(run: Run, stored: Arrays, newcomers: Newcomers | None = None) -> Showing:
    """The caller holds the series' lock. `stored` are the run's features, with any newcomers."""
    series, (log, corrections) = run.series, read_log(run)
    found = {each.cluster.number: each for each in run.found.select_related("cluster").defer("figures")}
    state = ("machine_cluster__number", "cluster__number", "outlier", "reviewed")
    tracks, outliers, *before = np.array(
        columns_of(run.memberships.all(), "track", Q(outlier_score__gt=1), *state), int
    )
    label_of = np.zeros(next_number := series.next_number(), int)
    so_far = {each.label: number for number, each in found.items() if each.label is not None}
    label_of[[*so_far.values()]] = [*so_far]
    labels, old = label_of[before[0]], len(tracks)
    if newcomers:
        tracks, added = np.r_[tracks, newcomers.track_ids], newcomers.assignment
        labels, outliers = np.r_[labels, added.labels], np.r_[outliers, added.outliers]
    kept = rows_of(tracks, stored["track_ids"])
    showing = show(_rows(stored, kept, labels, outliers > 0), log, next_number, so_far)

    clusters = _record_clusters(run, log, showing, next_number)
    representatives = {each.label: each.machine_representative_id for each in found.values()}
    _label_clusters(
        run,
        found,
        clusters,
        showing,
        representatives | {**newcomers.representatives} if newcomers else representatives,
    )
    after = np.array([showing.machine, showing.clusters, showing.outliers, showing.reviewed])
    changed = np.flatnonzero((after[:, :old] != before).any(axis=0))
    _update_memberships(run, clusters, tracks[changed], after[:, changed])
    if newcomers:
        _add_memberships(run, clusters, newcomers, after[:, old:], stored["extents"][kept[old:]])
    numbers = np.unique(np.r_[before[1][changed], after[1, changed], after[1, old:]])
    touched = [clusters[number].pk for number in numbers.tolist()]
    run.found.filter(cluster__in=touched).update(revision=series.revision)
    refresh_cluster_statistics(run, stored, None if newcomers else touched)

    run.log_revision, run.unapplied = series.revision, _unapplied(log, corrections, clusters, showing)
    run.save(update_fields=["log_revision", "unapplied"])
    return showing


def _rows(stored: Arrays, kept: Array, labels: Array, outliers: Array) -> Rows:
    own = {
        "extents": stored["extents"][kept],
        "labels": labels,
        "outliers": outliers,
        "features": stored["features"][kept],
    }
    if "anchor_labels" in stored:
        # An anchor may have been placed into the run since.
        is_outside = ~np.isin(stored["anchor_extents"]["key"], own["extents"]["key"])
        own = {
            name: np.concatenate([values, stored[f"anchor_{name}"][is_outside]])
            for name, values in own.items()
        }
    return Rows(**own, own=len(kept))


def _record_clusters(run: Run, log: Log, showing: Showing, next_number: int) -> dict[int, Cluster]:
    """Adds what is new to the series, and gives all its clusters by number."""
    series = run.series
    clusters = {cluster.number: cluster for cluster in series.clusters.filter(number__gte=run.first_number)}
    if count := sum(number >= next_number for number in showing.numbers.values()):
        made = series.new_clusters(count, [cluster.colour for cluster in clusters.values()])
        clusters |= {cluster.number: cluster for cluster in made}
    if len(showing.unseen):
        rank = 1 + max((each.rank for each in log.sightings), default=0)
        series.sightings.create(
            first_number=run.first_number, rank=rank, entries=encode_entries(showing.unseen)
        )
    return clusters


def _label_clusters(
    run: Run,
    found: Mapping[int, RunCluster],
    clusters: Mapping[int, Cluster],
    showing: Showing,
    representatives: Mapping[int | None, int | None],
) -> None:
    """Gives the run a `RunCluster` for each cluster that has a label or tracks."""
    labels = {number: label for label, number in showing.numbers.items()}
    relabelled = [each for number, each in found.items() if each.label != labels.get(number)]
    # Two may swap labels, which are unique.
    run.found.filter(pk__in=[each.pk for each in relabelled]).update(label=None)
    numbers = {*labels, *np.unique(showing.clusters).tolist()} - found.keys()
    added = [RunCluster(run=run, cluster=clusters[number]) for number in sorted(numbers)]
    for each in relabelled + added:
        each.label = labels.get(each.cluster.number)
        each.machine_representative_id = None if each.label is None else representatives.get(each.label)
    RunCluster.objects.bulk_update(relabelled, ["label", "machine_representative"], 200)
    RunCluster.objects.bulk_create(added)


def _update_memberships(run: Run, clusters: Mapping[int, Cluster], tracks: Array, states: Array) -> None:
    for group in groups_of(np.ravel_multi_index(tuple(states), states.max(axis=1, initial=0) + 1)):
        machine, number, outlier, reviewed = states[:, group[0]].tolist()
        run.memberships.filter(is_any_of("track_id", tracks[group])).update(
            machine_cluster=clusters[machine],
            cluster=clusters[number],
            outlier=bool(outlier),
            reviewed=bool(reviewed),
            revision=run.series.revision,
        )


def _add_memberships(
    run: Run, clusters: Mapping[int, Cluster], newcomers: Newcomers, states: Array, extents: Array
) -> None:
    is_placed, added = run.published_at is not None, newcomers.assignment
    keys = ([clusters[number].pk for number in numbers] for numbers in states[:2].tolist())
    # A hash of the track is as good as a random number, and keeps a sample the same from run to run.
    figures = (*states[2:].astype(bool), added.firmness, added.outlier_scores, extents["key"] / 2**64)
    rows = zip(newcomers.track_ids.tolist(), *keys, *(each.tolist() for each in figures), strict=True)
    same = (run.pk, is_placed, run.series.revision * is_placed)
    copy_rows(Membership, COLUMNS, (same + row for row in rows))
    analyse(Membership, len(extents))


def _unapplied(
    log: Log, corrections: list[tuple[UUID, str]], clusters: Mapping[int, Cluster], showing: Showing
) -> list[dict[str, str]]:
    listed = [
        {"id": str(key), "what": summary, "why": why}
        for (key, summary), why in zip(corrections, showing.problems, strict=True)
        if why
    ]
    merges = [each for each in log.statements if each.kind == "merge"]
    merged_away = (np.setdiff1d(each.entries["cluster"], each.cluster) for each in merges)
    accounted = set(np.unique(np.concatenate([showing.clusters[~showing.outliers], *merged_away])).tolist())
    why = "No cluster of this run continues it."
    described = {each.cluster for each in log.statements if each.kind == "describe"}
    return listed + [
        {"id": str(cluster.pk), "what": f"The name, notes and approval of {cluster}", "why": why}
        for number in sorted(described - accounted)
        if (cluster := clusters[number]).is_described
    ]
