"""Making, changing, pausing and deleting schedules."""

from django.shortcuts import get_object_or_404

from clustering.actions.base import action
from clustering.models import Dataset, Schedule, User
from clustering.models.schedules import ScheduleConfig


def create_schedule(user: User, dataset: Dataset, config: ScheduleConfig) -> Schedule:
    with action(user, dataset.project, f"Scheduled {dataset.name}: {config.when}"):
        schedule = Schedule(dataset=dataset, stored_config=config.model_dump(mode="json"))
        schedule.advance()
        return _saved_by(user, schedule)


def change_schedule(user: User, schedule: Schedule, config: ScheduleConfig) -> Schedule:
    with action(user, schedule.dataset.project, f"Changed a schedule of {schedule.dataset}: {config.when}"):
        schedule = locked(schedule)
        is_retimed = config.when != schedule.config.when
        schedule.stored_config = config.model_dump(mode="json")
        if is_retimed and not schedule.is_paused:
            schedule.advance()
        return _saved_by(user, schedule)


def pause_schedule(user: User, schedule: Schedule) -> Schedule:
    with action(user, schedule.dataset.project, f"Paused a schedule of {schedule.dataset}"):
        schedule = locked(schedule)
        schedule.pause(f"{user.username} paused it.")
        return schedule


def resume_schedule(user: User, schedule: Schedule) -> Schedule:
    """Runs that were missed during the pause are skipped."""
    with action(user, schedule.dataset.project, f"Resumed a schedule of {schedule.dataset}"):
        schedule = locked(schedule)
        if schedule.is_paused:
            schedule.advance()
        return _saved_by(user, schedule)


def delete_schedule(user: User, schedule: Schedule) -> None:
    """Its runs stay, and are no longer pruned."""
    with action(user, schedule.dataset.project, f"Deleted a schedule of {schedule.dataset}"):
        locked(schedule).delete()


def locked(schedule: Schedule) -> Schedule:
    return get_object_or_404(Schedule.objects.select_for_update(no_key=True), pk=schedule.pk)


def _saved_by(user: User, schedule: Schedule) -> Schedule:
    schedule.config.filter.clip_in(schedule.dataset_id)
    schedule.author = user
    schedule.save()
    return schedule
