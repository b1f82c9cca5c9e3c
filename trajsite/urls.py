from django.urls import include, path

from clustering.api.root import urls as api_urls
from clustering.views import health, projects, rename_delete
from clustering.views.job_progress import ProgressSocket
from clustering.views.server_error import server_error

urlpatterns = [
    path("", projects.home, name="home"),
    path("projects", projects.create, name="create-project"),
    path("healthz", health.healthz, name="healthz"),
    *rename_delete.urlpatterns,
    *(
        path("", include(f"clustering.views.{area}.urls"))
        for area in ("accounts", "imports", "review", "runs", "schedules")
    ),
    path("api/v1/", api_urls),
]

handler500 = server_error

socket_urlpatterns = [path("datasets/<uuid:dataset_id>/progress", ProgressSocket.as_asgi())]
