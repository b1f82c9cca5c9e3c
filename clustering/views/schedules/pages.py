"""A dataset's schedules."""

from collections.abc import Callable
from uuid import UUID

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from clustering.actions import schedules
from clustering.actions.base import require_editor
from clustering.models import Schedule, User
from clustering.models.schedules import ScheduleConfig
from clustering.time_zones import time_zones
from clustering.views.base import SignedInRequest, change
from clustering.views.local_time import shown_dataset
from clustering.views.review.chosen_run import chosen_run
from clustering.views.schedules.forms import ScheduleForm


@require_safe
def page(request: SignedInRequest, dataset_id: UUID) -> HttpResponse:
    dataset = shown_dataset(request.user, dataset_id)
    # A new schedule starts from the newest run, so that it continues that run's clusters. A k that was
    # right for today would force later routes together, so that is left automatic.
    run = chosen_run(request.user, dataset, None)
    suggested = (
        ScheduleConfig(settings=run.engine_settings.model_copy(update={"k": None}), filter=run.series.filter)
        if run
        else ScheduleConfig()
    )
    listed = dataset.schedules.select_related("author", "last_job__run").order_by("created_at")
    used = [each.filter for each in dataset.series.order_by("created_at")]
    filters = [each.without_window() for each in (*used, *(schedule.config.filter for schedule in listed))]
    context = {
        "dataset": dataset,
        "can_edit": dataset.project.is_editable_by(request.user),
        "schedules": [(each, ScheduleForm.showing(each.config, filters)) for each in listed],
        "new_form": ScheduleForm.showing(suggested, filters),
        "has_filters": any(each.stored() for each in filters),
        "time_zones": time_zones(),
        "has_mail": settings.MAIL_IS_SET_UP,
    }
    return render(request, "schedules/page.html", context)


@change
def add(request: SignedInRequest, dataset_id: UUID) -> HttpResponse:
    dataset = shown_dataset(request.user, dataset_id)
    require_editor(request.user, dataset.project)
    schedules.create_schedule(request.user, dataset, ScheduleForm(request.POST).require_valid().config)
    return HttpResponseClientRefresh()


@change
def edit(request: SignedInRequest, schedule_id: UUID) -> HttpResponse:
    schedule = Schedule.fetch(request.user, schedule_id)
    require_editor(request.user, schedule.dataset.project)
    schedules.change_schedule(request.user, schedule, ScheduleForm(request.POST).require_valid().config)
    return HttpResponseClientRefresh()


@change
def press(
    request: SignedInRequest, schedule_id: UUID, act: Callable[[User, Schedule], object]
) -> HttpResponse:
    act(request.user, Schedule.fetch(request.user, schedule_id))
    return HttpResponseClientRefresh()
