"""The jobs that use the engine."""

import hashlib
from collections.abc import Sequence

import numpy as np

from clustering.engine import pipeline
from clustering.engine.analysis.scores import score_clustering
from clustering.engine.results import Clustering
from clustering.errors import InputError
from clustering.jobs.context import JobContext
from clustering.jobs.fan_out import StoredTracks
from clustering.models import Job, Run
from clustering.models.job_kinds import JobKind
from clustering.models.jobs import State
from clustering.services.lineage import Lineage, choose_anchors
from clustering.services.runs.publishing import publish, publish_placed
from clustering.services.stored_models import features_of, keep_rows, model_of
from clustering.storage.bulk_rows import binary_rows


def cluster_dataset(context: JobContext) -> None:
    run = Run.objects.get(jobs=context.job)
    with context.stage("load"):
        _require_awaited_imports(context.job)
        tracks = StoredTracks(context.job, run.series.tracks())
        track_ids = tracks.keys.tolist()
        uploads = run.series.dataset.uploads.filter(imported=True).order_by("created_at")
        run.uploads = list(uploads.values("name", "read_options", "cleaning_options"))
        run.save(update_fields=["uploads"])
    earlier = _lineage(run, track_ids)
    # Warm-start only if the settings are the same apart from k. Otherwise clusters are only matched afterwards.
    is_repeat = earlier and earlier.run.settings | {"k": None} == run.settings | {"k": None}
    prior = earlier.prior() if earlier and is_repeat else None
    digest = hashlib.sha256(
        np.array(track_ids if prior is None else [track_ids, prior]).tobytes()
    ).hexdigest()
    result = pipeline.cluster(tracks, run.engine_settings, context.resumable(digest), prior)
    _store(context, run, track_ids, result, tracks.attributes, earlier)


def _require_awaited_imports(job: Job) -> None:
    """Whoever asked for a run while a file was being imported meant it to have that file's tracks."""
    awaited = job.dataset.jobs.filter(queued_at__lt=job.queued_at, finished_at__gt=job.queued_at)
    if failed := awaited.filter(kind=JobKind.IMPORT, state=State.FAILED).exclude(upload=None).first():
        raise InputError(
            f"This waited for {failed.upload}, which was not imported. Retry to cluster without it."
        )


def _lineage(run: Run, track_ids: list[int]) -> Lineage | None:
    return Lineage(earlier, track_ids) if (earlier := run.predecessor()) else None


def _store(
    context: JobContext,
    run: Run,
    track_ids: list[int],
    result: Clustering,
    attributes: Sequence[dict[str, str]],
    earlier: Lineage | None,
) -> None:
    scores = score_clustering(result, attributes)
    anchors = choose_anchors(earlier, result) if earlier else None
    context.finish("store", lambda: publish(context.job, track_ids, result, scores, anchors))


def regroup_run(context: JobContext) -> None:
    run = Run.objects.get(jobs=context.job)
    if run.source is None:
        raise InputError("The run to regroup has been deleted.")
    run.uploads = run.source.uploads
    run.save(update_fields=["uploads"])
    stored = features_of(run.source)
    # Tracks that were deleted since are left out.
    attributes = dict(binary_rows(run.source.memberships.values_list("track", "track__attributes")))
    stored = keep_rows(stored, np.isin(stored["track_ids"], list(attributes)))
    track_ids = stored["track_ids"].tolist()

    with context.stage("kmeans") as progress:
        model, k = model_of(run.source), run.engine_settings.k
        result = pipeline.regroup(stored["features"], stored["matches"], stored["order"], model, k, progress)
    _store(context, run, track_ids, result, [attributes[pk] for pk in track_ids], _lineage(run, track_ids))


def place_tracks(context: JobContext) -> None:
    run = Run.objects.get(jobs=context.job)
    with context.stage("place") as progress:
        tracks = StoredTracks(context.job, run.unplaced_tracks())
        track_ids = tracks.keys.tolist()
        placed = pipeline.place(tracks, model_of(run), progress) if track_ids else None
    context.finish(
        "store",
        lambda: publish_placed(context.job, track_ids, placed) if placed else "There were no new tracks.",
    )
