from django.db.models import Max

from clustering.actions.base import action
from clustering.engine.settings import Settings
from clustering.engine.stages import stage_titles
from clustering.errors import InputError
from clustering.jobs.queue import create_job
from clustering.models import Dataset, Job, Run, Series, Track, User
from clustering.models.filters import TrackFilter
from clustering.models.job_kinds import TRACK_KINDS, JobKind
from clustering.models.jobs import UNFINISHED
from clustering.services.quotas import charge_job, check_quota

EVERY_TRACK = TrackFilter()


def start_run(
    user: User,
    dataset: Dataset,
    settings: Settings,
    track_filter: TrackFilter = EVERY_TRACK,
    *,
    afresh: bool = False,
) -> Job:
    with action(user, dataset.project, f"Started clustering {dataset.name} by {settings.by}"):
        importing = dataset.jobs.filter(kind__in=TRACK_KINDS, state__in=UNFINISHED).exists()
        tracks = Track.objects.filter(dataset=dataset).current()
        if not importing and not tracks.exists():
            raise InputError("This dataset has no tracks yet. Upload a file first.")
        if not importing and not track_filter.applied(tracks).exists():
            raise InputError("No tracks pass this filter.")
        check_quota(user)
        return charge_job(user, queue_run(dataset, settings, track_filter, afresh=afresh, author=user))


def regroup_run(user: User, run: Run, k: int | str | None) -> Job:
    """Starts a run that has `k` clusters, from the stored features of a finished one."""
    with action(user, run.series.dataset.project, f"Regrouped {run.series}"):
        run.require_result()
        settings = Settings.parse(run.settings | {"k": k})
        check_quota(user)
        return charge_job(user, queue_run(run.series.dataset, settings, run.series.filter, run, author=user))


def place_new_tracks(user: User, run: Run) -> Job:
    """Adds the dataset's tracks that a finished run lacks, with no training."""
    dataset = run.series.dataset
    with action(user, dataset.project, f"Placed new tracks into {run.series}"):
        run.require_result()
        check_quota(user)
        return charge_job(user, queue_placing(run))


def queue_placing(run: Run) -> Job:
    return create_job(run.series.dataset, JobKind.PLACE, run=run)


def queue_run(
    dataset: Dataset,
    settings: Settings,
    track_filter: TrackFilter = EVERY_TRACK,
    source: Run | None = None,
    *,
    afresh: bool = False,
    author: User | None = None,
) -> Job:
    track_filter.clip_in(dataset.pk)
    series, _ = Series.objects.get_or_create(dataset=dataset, **Series.key(settings, track_filter))
    values = settings.model_dump()
    # The lock and the look-up make a double click one run.
    Series.objects.select_for_update(no_key=True).get(pk=series.pk)
    # Any job since, such as an import, may have changed the tracks, so only the very latest counts.
    latest = dataset.jobs.order_by("queued_at").last()
    if (
        latest
        and latest.is_unfinished
        and latest.run
        and latest.run.series == series
        and latest.run.published_at is None
        and (latest.run.settings, latest.run.source, latest.run.afresh) == (values, source, afresh)
    ):
        return latest
    number = Run.objects.filter(series__dataset=dataset).aggregate(last=Max("number", default=0))["last"] + 1
    run = Run.objects.create(
        series=series,
        number=number,
        name=Run.plain_name(number),
        settings=values,
        source=source,
        afresh=afresh,
        author=author,
    )
    if source:
        return create_job(dataset, JobKind.REGROUP, run=run)
    return create_job(dataset, JobKind.CLUSTER, stage_titles(settings), run=run)
