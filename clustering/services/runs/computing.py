"""The jobs that use the engine."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np

from clustering.engine import pipeline
from clustering.engine.analysis.scores import score_clustering
from clustering.engine.events.kinds import Event
from clustering.engine.recipes import recipe_for
from clustering.engine.results import Clustering
from clustering.engine.stages import Progress, ignore_progress
from clustering.errors import InputError
from clustering.jobs.context import JobContext
from clustering.jobs.fan_out import StoredTracks
from clustering.models import Job, Run, Track
from clustering.models.job_kinds import JobKind
from clustering.models.jobs import State
from clustering.services.runs.anchors import anchors_of
from clustering.services.runs.cutting import cut_tracks
from clustering.services.runs.detecting import detect_events
from clustering.services.runs.lineage import Lineage
from clustering.services.runs.publishing import publish, publish_placed
from clustering.services.snapshots import snapshot_of
from clustering.services.stored_features import StoredRows, extents_by_key, features_of, keep_rows
from clustering.services.stored_models import model_of
from clustering.services.totals import unplaced_keys
from clustering.services.traffic.figures import figures_of
from clustering.storage.bulk_rows import binary_rows, is_any_of
from clustering.tracks.arrays import Array


def cluster_dataset(context: JobContext) -> None:
    run = Run.objects.get(jobs=context.job)
    with context.stage("load") as progress:
        _require_awaited_imports(context.job)
        cut_tracks(run.series, progress)
        tracks = StoredTracks.of(context.job, run.series.tracks())
        if run.series.filter.cuts and not len(tracks):
            raise InputError(
                f"No track has a stretch {run.series.filter}. A height needs tracks with altitudes."
            )
        track_ids, extents = tracks.keys, extents_by_key(tracks.keys)
        uploads = run.series.dataset.uploads.filter(imported=True).order_by("created_at")
        run.uploads = list(uploads.values("name", "read_options", "cleaning_options"))
        run.save(update_fields=["uploads"])
    prior = _prior(run, extents)
    digest = hashlib.sha256(
        np.array(track_ids if prior is None else [track_ids, prior]).tobytes()
    ).hexdigest()
    result = pipeline.cluster(tracks, run.engine_settings, context.resumable(digest), prior)
    with context.stage("events") as progress:
        every, has_routes = np.arange(len(track_ids)), bool(result.route_rules)
        events = detect_events(tracks, result.matches, result.order, every, progress) if has_routes else None
    _store(context, run, track_ids, extents, result, events)


def _require_awaited_imports(job: Job) -> None:
    """Whoever asked for a run while a file was being imported meant it to have that file's tracks."""
    awaited = job.dataset.jobs.filter(queued_at__lt=job.queued_at, finished_at__gt=job.queued_at)
    if failed := awaited.filter(kind=JobKind.IMPORT, state=State.FAILED).exclude(upload=None).first():
        raise InputError(
            f"This waited for {failed.upload}, which was not imported. Retry to cluster without it."
        )


def _prior(run: Run, extents: Array) -> Array | None:
    """The engine goes on from the earlier run only if that grouped by the same settings and rules, apart from k."""
    earlier = run.predecessor()
    if (
        earlier is None
        or earlier.engine_settings.model_copy(update={"k": run.settings["k"]}) != run.engine_settings
    ):
        return None
    is_alike = bool(earlier.route_rules) == recipe_for(run.engine_settings).finds_routes
    return Lineage(earlier, extents).prior() if is_alike else None


def _store(
    context: JobContext,
    run: Run,
    track_ids: Array,
    extents: Array,
    result: Clustering,
    events: Sequence[Event] | None = None,
) -> None:
    def attributes_of(rows: Array) -> list[dict[str, str]]:
        some = Track.objects.filter(is_any_of("id", track_ids[rows]))
        found = dict(binary_rows(some.values_list("pk", "attributes")))
        return [found.get(key, {}) for key in track_ids[rows].tolist()]

    scores = score_clustering(result, attributes_of)
    tracks = {"track_ids": track_ids, "extents": extents} | anchors_of(run, track_ids, extents, result.model)
    _finish(context, run, lambda: publish(context.job, result, scores, tracks, events))


def _finish(context: JobContext, run: Run, store: Callable[[], str]) -> None:
    context.finish("store", store)
    # The result need not wait for these, and nor should the next person to open the table of clusters.
    figures_of(run, run.shown_clusters())


def regroup_run(context: JobContext) -> None:
    run = Run.objects.get(jobs=context.job)
    if run.source is None:
        raise InputError("The run to regroup has been deleted.")
    run.uploads = run.source.uploads
    run.save(update_fields=["uploads"])
    stored = features_of(run.source)
    # Tracks that were deleted since are left out.
    stored = keep_rows(stored, np.isin(stored["track_ids"], snapshot_of(run.source).track_ids))
    track_ids = stored["track_ids"]

    with context.stage("kmeans") as progress:
        model, k = model_of(run.source), run.engine_settings.k
        result = pipeline.regroup(stored["features"], stored["matches"], stored["order"], model, k, progress)
    _store(context, run, track_ids, stored["extents"], result)


def place_tracks(context: JobContext) -> None:
    run = Run.objects.get(jobs=context.job)
    with context.stage("place") as progress:
        cut_tracks(run.series, ignore_progress)
        tracks = StoredTracks(context.job, unplaced_keys(run))
        placed = pipeline.place(tracks, model_of(run), progress) if len(tracks) else None
    with context.stage("events") as progress:
        events = _events_of_placed(run, tracks, placed.matches, progress) if placed and run.has_events else []
    _finish(
        context,
        run,
        lambda: (
            publish_placed(context.job, tracks.keys, placed, events)
            if placed
            else "There were no new tracks."
        ),
    )


def _events_of_placed(run: Run, tracks: StoredTracks, matches: Array, progress: Progress) -> list[Event]:
    """They are judged against the tracks that the run has already."""
    rows, order = (stored := StoredRows(run)).current()
    judged = len(order) + np.arange(len(tracks))
    keys, known = (stored.column(name)[rows] for name in ("track_ids", "matches"))
    together = StoredTracks(tracks.job, np.r_[keys, tracks.keys])
    return detect_events(together, np.concatenate([known, matches]), np.r_[order, judged], judged, progress)
