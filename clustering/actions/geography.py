"""Saving areas, renaming places, and choosing a dataset's units and time zone."""

from pathlib import Path
from shutil import copyfileobj
from tempfile import NamedTemporaryFile
from typing import IO, Any

from django.db import transaction
from django.db.models import Q

from clustering.actions.base import require_editor, valid_name
from clustering.actions.revisions import revising_dataset
from clustering.errors import InputError
from clustering.models import Area, Cluster, Dataset, Place, Run, User
from clustering.models.access import NAME_LENGTH
from clustering.services.runs.naming import name_new_clusters
from clustering.time_zones import zone_named
from clustering.tracks.regions import Circle
from clustering.units import UNITS


def save_area(user: User, dataset: Dataset, name: str, shape: Any) -> Area:
    """`shape` is a MultiPolygon."""
    with revising_dataset(user, dataset) as entry:
        if Circle.is_meant_by(name := valid_name(name)):
            raise InputError("An area's name cannot begin with two numbers, as a circle does.")
        area, is_new = dataset.areas.get_or_create(name=name, defaults={"outline": shape.wkb})
        if not is_new and area.shape != shape:
            raise InputError(f"There is already an area named {name}. Choose another name.")
        entry.summary = f"Saved the area {name}" * is_new
        return area


def upload_area(user: User, dataset: Dataset, name: str, file_name: str, file: IO[bytes]) -> Area:
    """With no name, it takes the file's."""
    # Imported here, because GDAL takes a while to load.
    from clustering.formats.areas import read_area

    require_editor(user, dataset.project)
    with NamedTemporaryFile(prefix="trajsite-") as local:
        copyfileobj(file, local)
        local.flush()
        shape = read_area(Path(local.name), file_name)
    return save_area(user, dataset, name or Path(file_name).stem[:NAME_LENGTH], shape)


def delete_area(user: User, area: Area) -> None:
    with revising_dataset(user, dataset := area.dataset) as entry:
        filters = [
            *(each.filter for each in dataset.series.all()),
            *(each.config.filter for each in dataset.schedules.all()),
        ]
        if any(each.within == area.name for each in filters):
            raise InputError(f"Runs or schedules use {area}. Delete them first.")
        entry.summary = f"Deleted the area {area}"
        area.delete()


def rename_place(user: User, place: Place, name: str) -> None:
    """Its routes follow, except those that a person has named."""
    with revising_dataset(user, place.dataset) as entry:
        place.refresh_from_db()
        if place.dataset.places.filter(name=(name := valid_name(name))).exclude(pk=place.pk).exists():
            raise InputError(f"Another place is named {name}.")
        entry.summary = f"Renamed {place} to {name}" * (name != place.name)
        place.name = name
        place.save(update_fields=["name"])
        routes = list(Cluster.objects.filter(Q(origin_place=place) | Q(destination_place=place)))
        for route in routes:
            ends = {
                end: name
                for end in ("origin", "destination")
                if getattr(route, f"{end}_place_id") == place.pk
            }
            route.rename_from(route.name_parts._replace(**ends), route.is_two_way)
        Cluster.objects.bulk_update(routes, Cluster.NAMING_FIELDS, 200)


@transaction.atomic
def set_display(user: User, dataset: Dataset, units: str | None, time_zone: str | None) -> None:
    """What is None stays."""
    # An import takes the dataset's lock before its series', so this does too.
    Dataset.objects.select_for_update(no_key=True).get(pk=dataset.pk)
    with revising_dataset(user, dataset) as entry:
        if units not in (None, *UNITS):
            raise InputError(f"The units are one of {', '.join(UNITS)}.")
        if (
            not (zone := dataset.time_zone if time_zone is None else zone_named(time_zone))
            and time_zone is not None
        ):
            raise InputError("That is no time zone. Write one such as Denver, Europe/Paris or UTC-6.")
        before, dataset.units, dataset.time_zone = dataset.shown_units, units or dataset.units, zone or ""
        dataset.save(update_fields=["units", "time_zone"])
        entry.summary = f"Set {dataset} to {dataset.shown_units.title.lower()} units and {dataset.zone}"
        if dataset.shown_units != before:
            # A behaviour is named by its speed.
            for run in Run.objects.filter(pk__in=dataset.series.filter(by="behaviour").values("current_run")):
                name_new_clusters(run, again=True)
