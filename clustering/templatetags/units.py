"""Figures in a dataset's units: `{{ metres|distance:units }}`. A missing one is a dash."""

from django import template
from django.utils.timezone import get_current_timezone

from clustering.models import Event
from clustering.units import Units, duration_in_words, rate_in_words

register = template.Library()
register.filter("rate", rate_in_words)


@register.filter
def distance(metres: float | None, units: Units) -> str:
    return "–" if metres is None else units.distance(metres)


@register.filter
def duration(seconds: float | None) -> str:
    return "–" if seconds is None else duration_in_words(seconds)


@register.filter
def sentence(event: Event, units: Units) -> str:
    return event.sentence(units, get_current_timezone())
