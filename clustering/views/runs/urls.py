from django.urls import path

from clustering.views.runs import controls, jobs, run_list

urlpatterns = [
    path("datasets/<uuid:dataset_id>/runs", controls.start, name="start-run"),
    path("datasets/<uuid:dataset_id>/results", run_list.page, name="run-list"),
    path("runs/<uuid:run_id>/export", controls.export, name="export-run"),
    path("runs/<uuid:run_id>/regroup", controls.regroup, name="regroup-run"),
    path("runs/<uuid:run_id>/place", controls.place, name="place-tracks"),
    path("runs/<uuid:run_id>/pin", controls.pin, {"pinned": True}, name="pin-run"),
    path("runs/<uuid:run_id>/unpin", controls.pin, {"pinned": False}, name="unpin-run"),
    path("jobs/<uuid:job_id>/cancel", jobs.cancel, name="cancel-job"),
    path("jobs/<uuid:job_id>/retry", jobs.retry, name="retry-job"),
]
