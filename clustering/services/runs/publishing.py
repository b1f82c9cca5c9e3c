"""Stores the engine's result as a run's clusters and memberships."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.utils import timezone

from clustering.engine.analysis.wording import no_clusters
from clustering.engine.results import Assignment, Clustering
from clustering.errors import InputError
from clustering.jobs.context import JobStoppedError
from clustering.jobs.notices import notify_of_change
from clustering.models import (
    Cluster,
    Job,
    Membership,
    Run,
    RunCluster,
    Series,
)
from clustering.models.insights import invalidate
from clustering.services.corrections.into_new_run import carry_corrections
from clustering.services.corrections.onto_placed_tracks import follow_corrections
from clustering.services.lineage import AnchorTracks, Lineage, RunRows
from clustering.services.runs.change_reports import cluster_sizes, report_placing, report_run
from clustering.services.runs.cluster_statistics import refresh_cluster_statistics
from clustering.services.runs.lasting_clusters import lasting_clusters
from clustering.services.stored_models import features_of, keep_rows
from clustering.storage.bulk_rows import analyse, copy_rows
from clustering.storage.files import save_arrays
from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.report import counted

COLUMNS = {
    "run_id": "uuid",
    "track_id": "int8",
    "machine_cluster_id": "uuid",
    "cluster_id": "uuid",
    "firmness": "float8",
    "outlier_score": "float8",
    "outlier": "bool",
    "sample_key": "float8",
    "placed": "bool",
    "revision": "int4",
}


def publish(
    job: Job,
    track_ids: Sequence[int],
    result: Clustering,
    scores: dict[str, Any],
    anchors: AnchorTracks | None,
) -> str:
    """The earlier run is read under the series' lock, so edits made while this one computed count too."""
    run = _locked(job)
    series, predecessor, rows = run.series, run.predecessor(), RunRows(track_ids, result, anchors)
    earlier = Lineage(predecessor, rows.track_ids) if predecessor else None
    clusters = lasting_clusters(run, rows, earlier)
    RunCluster.objects.bulk_create(
        RunCluster(
            run=run,
            cluster=cluster,
            label=label,
            machine_representative_id=track_ids[result.representatives[label]] if result.k else None,
        )
        for label, cluster in enumerate(clusters)
    )
    _add_memberships(
        run, clusters, track_ids, result, np.argsort(result.order) / len(track_ids), placed=False
    )
    save_arrays(run.model_file, "model", result.model.to_arrays())
    features = {
        "track_ids": np.array(track_ids),
        "features": result.features,
        "matches": result.matches,
        "order": result.order,
    }
    save_arrays(run.features_file, "features", features)
    not_carried = carry_corrections(run, rows, clusters, earlier) if earlier else []
    refresh_cluster_statistics(run, features)
    run.published_at, run.k_evidence, run.scores = timezone.now(), result.k_evidence.round(4).tolist(), scores
    run.route_rules = result.model.route_rules()
    run.first_number = predecessor.first_number if predecessor else min(each.number for each in clusters)
    run.save(
        update_fields=[
            "model_file",
            "features_file",
            "published_at",
            "k_evidence",
            "scores",
            "route_rules",
            "first_number",
        ]
    )
    if series.current_run is None or series.current_run.created_at < run.created_at:
        _make_current(run)
    report = report_run(run, track_ids, earlier, not_carried)
    notify_of_change(job, report.summary)
    tracks = counted(len(track_ids), "track")
    if not report.sizes:
        return f"{no_clusters(run.engine_settings.by)[0]} among {tracks}."
    outliers = f", with {counted(report.outliers, 'outlier')}" if report.outliers else ""
    return f"{tracks} in {counted(len(report.sizes), 'cluster')}{outliers}."


def publish_placed(job: Job, track_ids: Sequence[int], placed: Assignment) -> str:
    run = _locked(job)
    if run.memberships.filter(track__in=track_ids).exists():
        raise InputError("Another job has just placed these tracks.")
    revision, before = run.series.next_revision(), cluster_sizes(run)
    by_label = run.found.exclude(label=None).select_related("cluster").order_by("label")
    sample_keys = np.random.default_rng(revision).random(len(track_ids))
    _add_memberships(run, [found.cluster for found in by_label], track_ids, placed, sample_keys, placed=True)
    stored = features_of(run)
    # A track that was replaced and has come back would otherwise be there twice.
    stored = keep_rows(stored, ~np.isin(stored["track_ids"], track_ids))
    added = {"track_ids": np.array(track_ids), "features": placed.features, "matches": placed.matches}
    added["order"] = len(stored["order"]) + np.arange(len(track_ids))
    stored = {name: np.concatenate([stored[name], added[name]]) for name in added}
    save_arrays(run.features_file, "features", stored)
    follow_corrections(run, revision, stored)
    refresh_cluster_statistics(run, stored)
    invalidate(run.insights.all())
    run.save(update_fields=["features_file"])
    notify_of_change(job, report_placing(run, before, track_ids).summary)
    return (
        f"Placed {counted(len(track_ids), 'track')}, with {counted(int(placed.outliers.sum()), 'outlier')}."
    )


def _locked(job: Job) -> Run:
    """Locks the job's series against corrections and deletions, and returns its run, freshly loaded."""
    series = Series.objects.select_for_update(no_key=True, of=["self"]).filter(runs=job.run_id).first()
    if series is None or (fresh := series.runs.filter(jobs=job).first()) is None:
        raise JobStoppedError
    return fresh


def _make_current(run: Run) -> None:
    series = run.series
    series.current_run = run
    series.save(update_fields=["current_run"])
    series.corrections.filter(undone_at=None, passed_to=None, carried=False).update(passed_to=run.number)


def _add_memberships(
    run: Run,
    clusters: Sequence[Cluster],
    track_ids: Sequence[int],
    result: Assignment,
    sample_keys: Array,
    *,
    placed: bool,
) -> None:
    keys = np.array([cluster.pk for cluster in clusters])[result.labels].tolist()
    figures = (
        result.firmness.tolist(),
        result.outlier_scores.tolist(),
        result.outliers.tolist(),
        sample_keys.tolist(),
    )
    key, revision = run.pk, run.series.revision if placed else 0
    rows = zip(track_ids, keys, keys, *figures, strict=True)
    copy_rows(Membership, COLUMNS, ((key, *row, placed, revision) for row in rows))
    analyse(Membership, len(track_ids))
