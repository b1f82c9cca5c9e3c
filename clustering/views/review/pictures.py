"""A result to look at away from its page: the report, and the home page's thumbnail."""

from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import cache_control
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from clustering.services.reports import report_of, thumbnail_of
from clustering.views.base import SignedInRequest
from clustering.views.local_time import shown_dataset
from clustering.views.review.chosen_run import run_to_show


@gzip_page
@require_safe
def report(request: SignedInRequest, dataset_id: UUID) -> HttpResponse:
    run, is_gone = run_to_show(request.user, shown_dataset(request.user, dataset_id), request.GET)
    return HttpResponse(report_of(run, stands_in=is_gone)) if run else redirect("dataset", dataset_id)


@gzip_page
@require_safe
# The home page puts the dataset's state in the address.
@cache_control(private=True, max_age=24 * 3600)
def thumbnail(request: SignedInRequest, dataset_id: UUID) -> HttpResponse:
    dataset = shown_dataset(request.user, dataset_id)
    if svg := thumbnail_of(dataset, run_to_show(request.user, dataset, request.GET)[0]):
        return HttpResponse(svg, "image/svg+xml")
    raise Http404
