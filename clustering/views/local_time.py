"""A dataset's pages show and read times in its own zone."""

from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from clustering.models import Dataset, User
from trajsite.pooling import View


def shown_dataset(user: User, key: UUID) -> Dataset:
    """Also sets the zone for the rest of the request."""
    timezone.activate((dataset := Dataset.fetch(user, key)).zone)
    return dataset


def forget_zone(get_response: View) -> View:
    def respond(request: HttpRequest) -> HttpResponseBase:
        with timezone.override(None):
            return get_response(request)

    return respond
