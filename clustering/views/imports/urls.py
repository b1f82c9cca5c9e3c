from django.urls import path

from clustering.views.imports import previews, uploads

urlpatterns = [
    path("projects/<uuid:project_id>/uploads", previews.into_new_dataset, name="upload-new-dataset"),
    path("datasets/<uuid:dataset_id>/uploads", previews.into_dataset, name="upload"),
    path("datasets/<uuid:dataset_id>/preview", previews.page, name="preview"),
    path("datasets/<uuid:dataset_id>/preview/routes", previews.routes),
    path("datasets/<uuid:dataset_id>/preview/trips", previews.trip_choices),
    path("datasets/<uuid:dataset_id>/preview/import", previews.confirm),
    path("datasets/<uuid:dataset_id>/preview/discard", previews.discard, name="discard-preview"),
    path("datasets/<uuid:dataset_id>/files", uploads.overview, name="uploads"),
    path("datasets/<uuid:dataset_id>/files/recent", uploads.recent, name="recent-uploads"),
    path("datasets/<uuid:dataset_id>/clean", uploads.clean, name="clean-dataset"),
    path("uploads/<uuid:upload_id>", uploads.report, name="upload-report"),
    path("uploads/<uuid:upload_id>/set-aside", uploads.set_aside, name="set-aside"),
    path("uploads/<uuid:upload_id>/rename", uploads.rename, name="rename-upload"),
    path("uploads/<uuid:upload_id>/remove", uploads.remove, name="remove-upload"),
    path("uploads/<uuid:upload_id>/preview", previews.page, name="reopen-upload"),
    path("uploads/<uuid:upload_id>/preview/routes", previews.routes),
    path("uploads/<uuid:upload_id>/preview/trips", previews.trip_choices),
    path("uploads/<uuid:upload_id>/preview/import", previews.confirm),
]
