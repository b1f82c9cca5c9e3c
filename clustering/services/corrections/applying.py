"""Stores what a run shows. Publishing and placing call `apply_log`, and all edits `bring_up_to_date`."""

from collections.abc import Collection, Mapping, Sequence
from uuid import UUID

import numpy as np

from clustering.engine.linear_algebra import Features
from clustering.engine.statements.extents import encode_entries
from clustering.engine.statements.log import FirstSightings, Log, Rows
from clustering.engine.statements.replay import Replay, can_follow
from clustering.engine.statements.showing import Showing, show
from clustering.models import Run, RunCluster, StoredSighting
from clustering.models.insights import invalidate
from clustering.services.cluster_statistics import refresh_cluster_statistics
from clustering.services.corrections.checkpoints import Checkpoint
from clustering.services.corrections.memberships import write_memberships
from clustering.services.corrections.stored_log import LogHead, log_heads, read_log, read_statements
from clustering.services.snapshots import Snapshot, read_snapshot, save_snapshot, save_standing
from clustering.services.stored_features import StoredRows
from clustering.storage.bulk_rows import copy_rows
from clustering.tracks.spans import distinct


def bring_up_to_date(run_id: UUID) -> None:
    """Applies the log to a finished run of a locked series."""
    run = Run.objects.get(pk=run_id)
    heads = log_heads(run)
    _replay(run, heads, *_recognised(run, heads))
    invalidate(run.insights.exclude(track=None))
    # Its point in the trend follows.
    if report := run.reports.last():
        report.count_tracks(run)
        report.save(update_fields=["sizes", "outliers"])


def horizon_of(run_id: UUID) -> int:
    """That of a statement made in this run now."""
    run = Run.objects.get(pk=run_id)
    return int(_recognised(run, log_heads(run))[0].without_anchors().first_seen.max(initial=0))


def apply_log(
    run: Run, members: Snapshot, representatives: Mapping[int, int], losing: Collection[int] = ()
) -> Snapshot:
    """From the start, on the tracks that the run is to have. The caller holds the series' lock.

    In a new run, `representatives` has the track that stands for each label. `losing` are the numbers of
    any clusters whose memberships the caller has deleted.
    """
    heads, stored, next_number = log_heads(run), StoredRows(run), run.series.next_number()
    before, log = members.joined(_anchors(stored, members)), read_log(run, heads)
    rows = _rows(before, stored)
    found = {each.cluster.number: each for each in run.found.select_related("cluster").defer("figures")}
    so_far = {each.label: number for number, each in found.items() if each.label is not None}
    showing = show(rows, log, next_number, so_far)
    _record_clusters(run, showing, next_number)
    _label_clusters(run, found, showing, representatives)
    first = {"first_seen": showing.first.ranks, "first_clusters": showing.first.clusters}
    after = before._replace(machine=showing.machine, **first, **showing.standing._asdict())
    checkpoint = _advanced(Checkpoint.recognised(run, heads), heads, log)
    save_snapshot(run, after, checkpoint._asdict())
    problems = {str(each.key): why for each, why in zip(heads, showing.problems, strict=True)}
    _store(run, members, after, rows.features, _unapplied(run, heads, problems, after, checkpoint), losing)
    return after.without_anchors()


def _recognised(run: Run, heads: Sequence[LogHead]) -> tuple[Snapshot, Checkpoint]:
    """The run's snapshot, once its labels have the clusters that the log gives them."""
    snapshot, stored = read_snapshot(run)
    if not (stored and Checkpoint(**stored).still_recognises(run, heads)):
        apply_log(run, snapshot.without_anchors(), {})
        snapshot, stored = read_snapshot(run)
    return snapshot, Checkpoint(**stored or {})


def _replay(run: Run, heads: Sequence[LogHead], before: Snapshot, checkpoint: Checkpoint) -> None:
    """Goes on from what the run shows if the log has only gained an edit, and otherwise from the machine's result."""
    edits, start = [each for each in heads if not each.is_description], len(checkpoint.edits)
    is_same = [each.revision for each in edits[:start]] == checkpoint.edits and len(edits) <= start + 1
    standing, problems = before.standing, {each["id"]: each["why"] for each in run.unapplied}
    log = read_statements(run, edits, start) if is_same else None
    if log is None or (len(edits) > start and not can_follow(log)):
        log, start, checkpoint = read_statements(run, edits), 0, checkpoint._replace(merged_away=[])
        standing = before.uncorrected
    rows = _rows(before, StoredRows(run))
    replay = Replay(rows, FirstSightings(before.first_seen, before.first_clusters), standing)
    problems |= {
        str(each.key): why for each, why in zip(edits[start:], replay.apply(log, start), strict=True)
    }
    after, checkpoint = before._replace(**replay.standing._asdict()), _advanced(checkpoint, edits, log)
    save_standing(run, after, checkpoint._asdict())
    _store(
        run,
        before.without_anchors(),
        after,
        rows.features,
        _unapplied(run, heads, problems, after, checkpoint),
    )


def _anchors(stored: StoredRows, members: Snapshot) -> Snapshot:
    if not (anchors := stored.anchors):
        return members.take(slice(0))
    # An anchor may have been placed into the run since.
    rows = np.flatnonzero(~np.isin(anchors["extents"]["key"], members.extents["key"]))
    return Snapshot.of(
        len(rows),
        extents=anchors["extents"][rows],
        stored_rows=stored.first_anchor + rows,
        labels=anchors["labels"][rows],
        outlier_scores=2 * anchors["outliers"][rows],
    )


def _rows(snapshot: Snapshot, stored: StoredRows) -> Rows:
    features, own = stored.column("features", snapshot.stored_rows), snapshot.without_anchors().size
    return Rows(snapshot.extents, snapshot.labels, snapshot.outlier_scores > 1, features, own)


def _advanced(checkpoint: Checkpoint, heads: Sequence[LogHead], log: Log) -> Checkpoint:
    merged_away = {
        number
        for each in log.statements
        if each.kind == "merge"
        for number in distinct(each.entries["cluster"]).tolist()
        if number != each.cluster
    }
    edits = [each.revision for each in heads if not each.is_description]
    return checkpoint._replace(edits=edits, merged_away=sorted(merged_away.union(checkpoint.merged_away)))


def _store(
    run: Run,
    before: Snapshot,
    after: Snapshot,
    features: Features,
    unapplied: list[dict[str, str]],
    losing: Collection[int] = (),
) -> None:
    after = after.without_anchors()
    touched = {*write_memberships(run, before, after), *losing}
    run.found.filter(cluster__number__in=touched).update(revision=run.series.revision)
    refresh_cluster_statistics(run, after, features, touched)
    run.log_revision, run.unapplied = run.series.revision, unapplied
    run.save(update_fields=["log_revision", "unapplied"])


def _record_clusters(run: Run, showing: Showing, next_number: int) -> None:
    """Adds what is new to the series."""
    series = run.series
    if count := sum(number >= next_number for number in showing.numbers.values()):
        taken = series.clusters.filter(number__gte=run.first_number).values_list("colour", flat=True)
        series.new_clusters(count, list(taken))
    if len(showing.unseen.entries):
        # Django would send it as text, in several copies of twice its size.
        columns = {"series_id": "uuid", "first_number": "int4", "rank": "int4", "entries": "bytea"}
        row = series.pk, run.first_number, showing.unseen.rank, encode_entries(showing.unseen.entries)
        copy_rows(StoredSighting, columns, [row])


def _label_clusters(
    run: Run, found: Mapping[int, RunCluster], showing: Showing, given: Mapping[int, int]
) -> None:
    """Gives the run a `RunCluster` for each cluster that has a label."""
    labels = {number: label for label, number in showing.numbers.items()}
    representatives = {each.label: each.machine_representative_id for each in found.values()} | {**given}
    relabelled = [each for number, each in found.items() if each.label != labels.get(number)]
    # Two may swap labels, which are unique.
    run.found.filter(pk__in=[each.pk for each in relabelled]).update(label=None)
    lacking = run.series.clusters.filter(number__in=labels.keys() - found.keys()).order_by("number")
    added = [RunCluster(run=run, cluster=cluster) for cluster in lacking]
    for each in relabelled + added:
        each.label = labels.get(each.cluster.number)
        each.machine_representative_id = None if each.label is None else representatives.get(each.label)
    RunCluster.objects.bulk_update(relabelled, ["label", "machine_representative"], 200)
    RunCluster.objects.bulk_create(added)


def _unapplied(
    run: Run, heads: Sequence[LogHead], problems: Mapping[str, str], after: Snapshot, checkpoint: Checkpoint
) -> list[dict[str, str]]:
    listed = [
        {"id": str(each.key), "what": each.summary, "why": why}
        for each in heads
        if (why := problems.get(str(each.key)))
    ]
    if not (described := {each.cluster for each in heads if each.is_description and each.cluster}):
        return listed
    shown = np.flatnonzero(np.bincount(after.without_anchors().counted)).tolist()
    lost = run.series.clusters.filter(number__in=described - {*shown, *checkpoint.merged_away}).order_by(
        "number"
    )
    why = "No cluster of this run continues it."
    return listed + [
        {"id": str(cluster.pk), "what": f"The name, notes and approval of {cluster}", "why": why}
        for cluster in lost
        if cluster.is_described
    ]
