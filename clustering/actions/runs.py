from django.db.models import Max

from clustering.actions.allowances import admit, charge_job
from clustering.actions.base import action
from clustering.engine.settings import Settings
from clustering.engine.stages import STAGE_TITLES, stage_titles
from clustering.jobs.queue import create_job
from clustering.models import Dataset, Job, Run, Series, Track, User
from clustering.models.filters import TrackFilter
from clustering.models.jobs import UNFINISHED
from clustering.tracks.errors import InputError

SAVING = {"store": "Saving"}
EVERY_TRACK = TrackFilter()


def start_run(
    user: User,
    dataset: Dataset,
    settings: Settings,
    limits: TrackFilter = EVERY_TRACK,
    *,
    afresh: bool = False,
) -> Job:
    with action(user, dataset.project, f"Started clustering {dataset.name} by {settings.by}"):
        importing = dataset.jobs.filter(kind__in=Job.TRACK_KINDS, state__in=UNFINISHED).exists()
        tracks = Track.objects.filter(dataset=dataset).current()
        if not importing and not tracks.exists():
            raise InputError("This dataset has no tracks yet. Upload a file first.")
        if not importing and not tracks.filter(limits.condition()).exists():
            raise InputError("No tracks pass this filter.")
        admit(user)
        return charge_job(user, queue_run(dataset, settings, limits, afresh=afresh))


def regroup_run(user: User, run: Run, k: int | str | None) -> Job:
    """Starts a run that has `k` clusters, from the stored features of a finished one."""
    with action(user, run.series.dataset.project, f"Regrouped {run.series}"):
        require_result(run)
        settings = Settings.parse(run.settings | {"k": k})
        admit(user)
        return charge_job(user, queue_run(run.series.dataset, settings, run.series.limits, run))


def place_new_tracks(user: User, run: Run) -> Job:
    """Adds the dataset's tracks that a finished run lacks, with no training."""
    dataset = run.series.dataset
    with action(user, dataset.project, f"Placed new tracks into {run.series}"):
        require_result(run)
        admit(user)
        return charge_job(user, queue_placing(run))


def queue_placing(run: Run) -> Job:
    return create_job(run.series.dataset, Job.Kind.PLACE, {"place": "Placing"} | SAVING, run=run)


def require_result(run: Run) -> None:
    if run.published_at is None:
        raise InputError("This run has no result yet.")


def queue_run(
    dataset: Dataset,
    settings: Settings,
    limits: TrackFilter = EVERY_TRACK,
    source: Run | None = None,
    *,
    afresh: bool = False,
) -> Job:
    series, _ = Series.objects.get_or_create(dataset=dataset, **Series.question(settings, limits))
    values = settings.model_dump()
    # The lock and the look-up make a double click one run.
    Series.objects.select_for_update(no_key=True).get(pk=series.pk)
    latest = dataset.jobs.filter(state__in=UNFINISHED).order_by("queued_at").last()
    if (
        latest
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
    )
    if source:
        return create_job(dataset, Job.Kind.REGROUP, {"kmeans": STAGE_TITLES["kmeans"]} | SAVING, run=run)
    titles = stage_titles(settings.detector)
    return create_job(dataset, Job.Kind.CLUSTER, {"load": "Loading tracks"} | titles | SAVING, run=run)
