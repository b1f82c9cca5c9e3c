"""A dataset's geography: the areas that people saved, and the places where its routes start and end."""

from typing import Any

import shapely
from django.db import models

from clustering.models.access import NAME_LENGTH, Owned
from clustering.models.datasets import Dataset


class Area(Owned):
    """Filters go by its name, so neither that nor its outline ever changes."""

    members_path = "dataset__project__members"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="areas")
    name = models.CharField(max_length=NAME_LENGTH)
    # A MultiPolygon as WKB. Its longitudes may run on past ±180°.
    outline = models.BinaryField()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["dataset", "name"], name="one_area_a_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def shape(self) -> Any:
        return shapely.from_wkb(bytes(self.outline))


class Place(Owned):
    members_path = "dataset__project__members"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="places")
    name = models.CharField(max_length=NAME_LENGTH)
    lat = models.FloatField()
    lon = models.FloatField()

    class Meta:
        ordering = ["name", "pk"]

    def __str__(self) -> str:
        return self.name
