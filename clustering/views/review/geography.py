"""The page for a dataset's units, time zone, areas and places."""

from uuid import UUID

import numpy as np
import shapely
from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from clustering.actions import geography
from clustering.actions.base import require_editor
from clustering.errors import InputError
from clustering.models import Area, Dataset, Place
from clustering.time_zones import time_zones
from clustering.tracks.regions import checked_area
from clustering.units import UNITS
from clustering.views.base import SignedInRequest, change
from clustering.views.review.page_state import PageState


@require_safe
def page(request: SignedInRequest, dataset_id: UUID) -> HttpResponse:
    dataset = Dataset.fetch(request.user, dataset_id)
    context = {
        "dataset": dataset,
        "can_edit": dataset.project.is_editable_by(request.user),
        "systems": UNITS,
        "time_zones": time_zones(),
        "areas": dataset.areas.defer("outline"),
    }
    return render(request, "dataset/geography.html", context)


@change
def set_display(request: SignedInRequest, dataset_id: UUID) -> HttpResponse:
    dataset = Dataset.fetch(request.user, dataset_id)
    geography.set_display(request.user, dataset, request.POST.get("units"), request.POST.get("time_zone"))
    return HttpResponseClientRefresh()


@change
def add_area(request: SignedInRequest, dataset_id: UUID) -> HttpResponse:
    """From a file, or from the lasso on the map."""
    dataset, name = Dataset.fetch(request.user, dataset_id), request.POST.get("name", "")
    require_editor(request.user, dataset.project)
    if file := request.FILES.get("file"):
        geography.upload_area(request.user, dataset, name, str(file.name), file)
        return HttpResponseClientRefresh()
    if not (ring := PageState.parse(request.POST).lasso):
        raise InputError("Choose a file of polygons.")
    turns = np.array([360 * round(ring[0][0] / 360), 0])
    area = geography.save_area(
        request.user, dataset, name, checked_area([shapely.Polygon(ring - turns)], "The lasso")
    )
    return JsonResponse({"message": f"Saved {area}. Choose it under Only a part, then press Cluster."})


@change
def delete_area(request: SignedInRequest, area_id: UUID) -> HttpResponse:
    geography.delete_area(request.user, Area.fetch(request.user, area_id))
    return HttpResponseClientRefresh()


@change
def rename_place(request: SignedInRequest, place_id: UUID) -> HttpResponse:
    geography.rename_place(
        request.user, place := Place.fetch(request.user, place_id), request.POST.get("name", "")
    )
    if request.headers.get("HX-Request"):
        return HttpResponseClientRefresh()
    return JsonResponse({"message": f"Saved {place}."})
