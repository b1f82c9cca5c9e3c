"""What a schedule does when its time comes, or when someone presses Run now."""

import logging
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from clustering.actions.base import action
from clustering.actions.runs import queue_placing, queue_run
from clustering.actions.schedules import locked
from clustering.errors import InputError
from clustering.jobs.notices import notify_members
from clustering.models import Notice, Run, Schedule, Series, User
from clustering.models.job_kinds import TRACK_KINDS, JobKind
from clustering.models.jobs import UNFINISHED
from clustering.models.schedules import ScheduleConfig
from clustering.services.quotas import NoRoomError, TooManyJobsError, charge_job, check_quota
from clustering.services.totals import count_unplaced

logger = logging.getLogger(__name__)

UNCHANGED = "The tracks have not changed since the last run."
NOTHING_NEW = "There are no new tracks to place."
NO_TRACKS = "There are no tracks to cluster."
BUSY = "An import, or another run of these clusters, is under way. Try again when it has finished."


def run_due_schedules() -> None:
    for key in Schedule.objects.active().without_rights().values_list("pk", flat=True):
        pause_if_without_rights(key)
    for key in Schedule.objects.filter(next_at__lte=timezone.now()).values_list("pk", flat=True):
        try:
            run_if_due(key)
        except Exception:
            logger.exception("Schedule %s crashed.", key)


@transaction.atomic
def run_if_due(schedule_id: UUID) -> None:
    """A schedule that has to wait stays due, so the periodic sweep task tries it again."""
    due = Schedule.objects.filter(pk=schedule_id, next_at__lte=timezone.now())
    schedule = due.select_for_update(no_key=True).first()
    if schedule is None or pause_if_without_rights(schedule_id) or _is_busy(schedule):
        return
    assert schedule.author is not None
    try:
        with transaction.atomic():
            schedule.advance()
            _start(schedule.author, schedule)
    except TooManyJobsError:
        pass
    except NoRoomError:
        schedule.refresh_from_db()
        _pause(schedule, f"{schedule.author} has no room for more runs.")


def run_now(user: User, schedule: Schedule) -> Schedule:
    """Works on a paused schedule too, and leaves its next time alone."""
    with action(user, schedule.dataset.project, ""):
        schedule = locked(schedule)
        if _is_busy(schedule):
            raise InputError(BUSY)
        _start(user, schedule)
        return schedule


@transaction.atomic
def pause_if_without_rights(schedule_id: UUID) -> bool:
    lapsed = Schedule.objects.filter(pk=schedule_id).active().without_rights()
    if schedule := lapsed.select_for_update(of=["self"], no_key=True).first():
        who = schedule.author.username if schedule.author else "Its author"
        _pause(schedule, f"{who} is no longer an editor of this project.")
    return schedule is not None


def _pause(schedule: Schedule, reason: str) -> None:
    schedule.pause(f"{reason} Any editor can resume it.")
    text = f"The schedule “{schedule}” is paused. {schedule.paused_because}"
    notify_members(schedule.dataset, Notice.Kind.PAUSED, text, mail=schedule.config.mail, schedule=schedule)


def _is_busy(schedule: Schedule) -> bool:
    """Whether a related job is unfinished. Imports count, because they may yet change the tracks."""
    ours = Q(kind__in=TRACK_KINDS) | Q(schedule=schedule)
    if series := schedule.series():
        ours |= Q(run__series=series)
    return schedule.dataset.jobs.filter(ours, state__in=UNFINISHED).exists()


def _start(user: User, schedule: Schedule) -> None:
    dataset, config = schedule.dataset, schedule.config
    series = schedule.series() or Series(dataset=dataset, **Series.key(config.settings, config.filter))
    schedule.last_at, schedule.last_job = timezone.now(), None
    schedule.skipped_because = _reason_to_skip(series, config)
    if not schedule.skipped_because:
        with action(user, dataset.project, f"Ran a schedule of {dataset}: {schedule}"):
            check_quota(user)
            if config.work == "place" and series.current_run:
                job = queue_placing(series.current_run)
            else:
                job = queue_run(dataset, config.settings, config.filter)
            job.schedule, schedule.last_job = schedule, charge_job(user, job)
            job.save(update_fields=["schedule"])
    schedule.save()


def _reason_to_skip(series: Series, config: ScheduleConfig) -> str:
    if not series.whole_tracks().exists():
        return NO_TRACKS
    if (run := series.current_run) is None:
        return ""
    if config.work == "place":
        return "" if count_unplaced(run) else NOTHING_NEW
    # Fewer, More and placing train nothing, so it is the last run that trained which counts.
    trained = (
        series.runs.filter(jobs__kind=JobKind.CLUSTER)
        .exclude(published_at=None)
        .order_by("created_at")
        .last()
    )
    is_same = trained and trained.engine_settings == config.settings and _was_trained_on_these_tracks(trained)
    return UNCHANGED if is_same and not count_unplaced(run) else ""


def _was_trained_on_these_tracks(run: Run) -> bool:
    """A stored track never changes, so comparing the sets of tracks is enough."""
    if run.lost_tracks or count_unplaced(run):
        return False
    return run.memberships.filter(placed=False).count() == run.size() == run.series.tracks().count()
