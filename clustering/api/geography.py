"""A dataset's areas and places, and the units and time zone of its pages."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from ninja import File, Form, Router, Schema, Status, UploadedFile
from ninja.pagination import paginate
from pydantic import BaseModel

from clustering.actions import geography
from clustering.api.schemas import Named, NameIn, TokenRequest
from clustering.models import Area, Dataset, Place
from clustering.units import UnitSystem

router = Router()


class PlaceOut(Named):
    lat: float
    lon: float


class DisplayIn(BaseModel, extra="forbid"):
    units: UnitSystem | None = None
    time_zone: str | None = None


class DisplayOut(Schema):
    units: UnitSystem
    time_zone: str


def _display(dataset: Dataset) -> dict[str, Any]:
    return {"units": dataset.units or "metric", "time_zone": dataset.time_zone or "UTC"}


@router.get("/datasets/{uuid:dataset_id}/display", response=DisplayOut)
def get_display(request: TokenRequest, dataset_id: UUID) -> dict[str, Any]:
    return _display(Dataset.fetch(request.user, dataset_id))


@router.patch("/datasets/{uuid:dataset_id}/display", response=DisplayOut)
def set_display(request: TokenRequest, dataset_id: UUID, body: DisplayIn) -> dict[str, Any]:
    geography.set_display(
        request.user, dataset := Dataset.fetch(request.user, dataset_id), body.units, body.time_zone
    )
    return _display(dataset)


@router.get("/datasets/{uuid:dataset_id}/areas", response=list[Named])
@paginate
def list_areas(request: TokenRequest, dataset_id: UUID) -> QuerySet[Area]:
    return Dataset.fetch(request.user, dataset_id).areas.defer("outline")


@router.post("/datasets/{uuid:dataset_id}/areas", response=Named)
def add_area(request: TokenRequest, dataset_id: UUID, file: File[UploadedFile], name: Form[str] = "") -> Area:
    """From a file of polygons. A run's `filter.within` takes its name."""
    return geography.upload_area(
        request.user, Dataset.fetch(request.user, dataset_id), name, str(file.name), file
    )


@router.delete("/areas/{uuid:area_id}", response={204: None})
def delete_area(request: TokenRequest, area_id: UUID) -> Status[None]:
    geography.delete_area(request.user, Area.fetch(request.user, area_id))
    return Status(204, None)


@router.get("/datasets/{uuid:dataset_id}/places", response=list[PlaceOut])
@paginate
def list_places(request: TokenRequest, dataset_id: UUID) -> QuerySet[Place]:
    return Dataset.fetch(request.user, dataset_id).places.all()


@router.patch("/places/{uuid:place_id}", response=PlaceOut)
def rename_place(request: TokenRequest, place_id: UUID, body: NameIn) -> Place:
    geography.rename_place(request.user, place := Place.fetch(request.user, place_id), body.name)
    return place
