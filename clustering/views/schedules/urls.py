from django.urls import path

from clustering.actions.scheduled_runs import run_now
from clustering.actions.schedules import delete_schedule, pause_schedule, resume_schedule
from clustering.views.schedules import notices, pages

BUTTONS = {"run": run_now, "pause": pause_schedule, "resume": resume_schedule, "delete": delete_schedule}

urlpatterns = [
    path("datasets/<uuid:dataset_id>/schedules", pages.page, name="schedules"),
    path("datasets/<uuid:dataset_id>/schedules/add", pages.add, name="add-schedule"),
    path("schedules/<uuid:schedule_id>/edit", pages.edit, name="edit-schedule"),
    *(
        path(f"schedules/<uuid:schedule_id>/{verb}", pages.press, {"act": act}, name=f"{verb}-schedule")
        for verb, act in BUTTONS.items()
    ),
    path("notices", notices.page, name="notices"),
    path("notices/read", notices.read, name="read-notices"),
]
