"""Stores the engine's result as a run's clusters and memberships."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db.models import BigIntegerField, Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from clustering.engine.analysis.wording import no_clusters
from clustering.engine.archive import Arrays, to_bytes
from clustering.engine.assignment import Assignment
from clustering.engine.events.kinds import Event
from clustering.engine.results import Clustering
from clustering.errors import InputError
from clustering.jobs.context import JobStoppedError
from clustering.jobs.notices import notify_of_change
from clustering.models import Job, Run, Series, Track
from clustering.models.insights import invalidate
from clustering.services.cluster_statistics import refresh_days
from clustering.services.corrections.applying import apply_log
from clustering.services.corrections.stored_log import copy_log
from clustering.services.runs.change_reports import Earlier, report_changes
from clustering.services.runs.colouring import colour_new_clusters
from clustering.services.runs.naming import name_new_clusters
from clustering.services.snapshots import newcomers, snapshot_of
from clustering.services.stored_events import add_events, copy_events
from clustering.services.stored_features import StoredRows, extents_by_key, features_of, replace_features
from clustering.storage.bulk_rows import is_any_of
from clustering.storage.files import save_arrays
from clustering.tracks.arrays import Array
from clustering.units import counted


def publish(
    job: Job, result: Clustering, scores: dict[str, Any], tracks: Arrays, events: Sequence[Event] | None
) -> str:
    """`tracks` has the `track_ids`, their `extents`, and any anchors. With no `events`, it takes any of its source's.

    The log is read under the series' lock, so edits made while this run computed count too.
    """
    run = _locked(job)
    series, predecessor, template = run.series, run.predecessor(), run.template()
    if template and not predecessor:
        copy_log(template, series)
    run.first_number = template.first_number if template else series.next_number()
    track_ids = tracks["track_ids"]
    stored = tracks | {"features": result.features, "matches": result.matches, "order": result.order}
    save_arrays(run.model_file, "model", result.model.to_arrays())
    replace_features(run, stored)
    representatives = dict(enumerate(track_ids[result.representatives].tolist()))
    first_new = series.next_number()
    arrivals = newcomers(
        track_ids, tracks["extents"], result, 0, placed=False, source=run.source
    ).in_sample_order()
    refresh_days(run, members := apply_log(run, arrivals, representatives))
    colour_new_clusters(run, first_new)
    name_new_clusters(run)
    if events:
        add_events(run, events)
    elif run.source:
        copy_events(run.source, run)
    run.has_events = run.source.has_events if run.source else events is not None
    run.published_at, run.k_evidence, run.scores = timezone.now(), result.k_evidence.round(4).tolist(), scores
    run.route_rules = result.route_rules
    run.save(
        update_fields=[
            "model_file",
            "published_at",
            "k_evidence",
            "scores",
            "route_rules",
            "first_number",
            "has_events",
        ]
    )
    if series.current_run is None or series.current_run.created_at < run.created_at:
        series.current_run = run
        series.save(update_fields=["current_run"])
    earlier = Earlier.of(predecessor, members.extents) if predecessor else None
    report = report_changes(run, run.name, earlier, members)
    notify_of_change(job, report.summary)
    counts = counted(len(track_ids), "track")
    if not report.sizes:
        return f"{no_clusters(run.engine_settings.by)[0]} among {counts}."
    outliers = f", with {counted(report.outliers, 'outlier')}" if report.outliers else ""
    return f"{counts} in {counted(len(report.sizes), 'cluster')}{outliers}."


def publish_placed(job: Job, track_ids: Array, placed: Assignment, events: Sequence[Event]) -> str:
    run = _locked(job)
    if run.memberships.filter(is_any_of("track_id", track_ids)).exists():
        raise InputError("Another job has just placed these tracks.")
    run.series.next_revision()
    # A track that was joined or cleaned again replaces its predecessor, and any segments of that.
    wholes = Track.objects.filter(is_any_of("id", track_ids)).values_list(
        Coalesce("whole", "pk", output_field=BigIntegerField()), flat=True
    )
    older = list(Track.objects.filter(successors__in=list(wholes)).values_list("pk", flat=True))
    outdated = Track.objects.filter(
        dataset=run.series.dataset_id, retired_at__isnull=False, memberships__run=run
    )
    replaced = outdated.filter(Q(pk__in=older) | Q(whole__in=older) | Q(whole__successors__isnull=False))
    block = {"track_ids": track_ids, "features": placed.features, "matches": placed.matches}
    block |= {
        "extents": extents_by_key(track_ids),
        "replaced": np.array(replaced.values_list("pk", flat=True), int),
    }
    before, added = (
        snapshot_of(run),
        newcomers(track_ids, block["extents"], placed, len(StoredRows(run)), placed=True),
    )
    members = before.without(is_replaced := before.has(block["replaced"])).joined(added).in_sample_order()
    earlier = Earlier.of(run, members.extents)
    run.memberships.filter(is_any_of("track_id", block["replaced"])).delete()
    run.events.filter(is_any_of("track_id", block["replaced"])).delete()
    run.placed_features.create(arrays=to_bytes(block))
    if StoredRows(run).has_too_many_blocks:
        replace_features(run, features_of(run))
        members = members._replace(stored_rows=StoredRows(run).rows_of(members.track_ids))
    refresh_days(
        run, members := apply_log(run, members, {}, np.unique(before.clusters[is_replaced]).tolist())
    )
    add_events(run, events)
    invalidate(run.insights.all())
    notify_of_change(job, report_changes(run, f"Placing into {run}", earlier, members).summary)
    return (
        f"Placed {counted(len(track_ids), 'track')}, with {counted(int(placed.outliers.sum()), 'outlier')}."
    )


def _locked(job: Job) -> Run:
    """Locks the job's series against corrections and deletions, and returns its run, freshly loaded."""
    series = Series.objects.select_for_update(no_key=True, of=["self"]).filter(runs=job.run_id).first()
    if series is None or (fresh := series.runs.filter(jobs=job).first()) is None:
        raise JobStoppedError
    return fresh
