import sys

from django.http import HttpRequest, HttpResponse
from django.views import defaults

from clustering.jobs.failure_causes import DISK_FULL, is_disk_full


def server_error(request: HttpRequest) -> HttpResponse:
    if is_disk_full(sys.exception()):
        return HttpResponse(DISK_FULL, "text/plain", 507)
    return defaults.server_error(request)
